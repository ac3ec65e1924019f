#pragma once

#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

namespace dovetail::detail {

/// nlohmann's `dump`, made safe for names from any file: bytes that are not UTF-8 are replaced, and
/// characters that a terminal would obey are escaped.
[[nodiscard]] std::string dump_json(const nlohmann::ordered_json& value, int indent = -1);

/// Streams a file's JSON object with one record on each line, so that a long timeline or list of tasks needs
/// no tree.
class json_writer {
public:
  /// Adds a member to the innermost open object.
  void add(std::string_view key, const nlohmann::ordered_json& value) { add_text(key, dump_json(value)); }
  /// The same for a value that is JSON text already, such as a whole file.
  void add_text(std::string_view key, std::string_view text);
  /// Adds JSON text to the innermost open list.
  void add_row(std::string_view text);

  void begin_object(std::string_view key);
  void begin_list(std::string_view key);
  void end();

  /// Ends all that is open, and returns the text.
  [[nodiscard]] std::string finish() &&;

private:
  void new_line() { text_.append(1, '\n').append(closers_.size(), ' '); }

  std::string text_ = "{";
  std::string closers_ = "}";  // Of all that is open, the innermost last.
  bool is_empty_ = true;       // Nothing has been added to the innermost yet.
};

}  // namespace dovetail::detail
