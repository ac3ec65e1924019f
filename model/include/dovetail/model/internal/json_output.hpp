#pragma once

#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

#include "dovetail/model/files.hpp"
#include "dovetail/model/internal/file_io.hpp"

namespace dovetail::detail {

/// nlohmann's `dump`, made safe for names from any file: bytes that are not UTF-8 are replaced, and
/// characters that a terminal would obey are escaped.
[[nodiscard]] std::string dump_json(const nlohmann::ordered_json& value, int indent = -1);

/// What `to_json` gives, piece by piece. The argument must outlive the result.
[[nodiscard]] streamed_text streamed_json(const workload& work);
/// `work` stands in for the run's `workload_json` where that is empty.
[[nodiscard]] streamed_text streamed_json(const run_record& run, streamed_text work = {});

/// Writes a file's JSON object with one record on each line, so that a long timeline or list of tasks needs
/// no tree.
class json_writer {
public:
  /// The sink takes the text as it grows. Without one, all of it is kept for `finish`.
  explicit json_writer(text_sink sink = {}) : sink_(std::move(sink)) {}

  /// Adds a member to the innermost open object.
  void add(std::string_view key, const nlohmann::ordered_json& value) { add_text(key, dump_json(value)); }
  /// The same for a value that is JSON text already, such as a whole file.
  void add_text(std::string_view key, std::string_view text);
  /// Adds JSON text to the innermost open list.
  void add_row(std::string_view text);
  /// Continues the text that was added last.
  void append(std::string_view text);

  void begin_object(std::string_view key);
  void begin_list(std::string_view key);
  void end();

  /// Ends all that is open, and returns the text that no sink has taken.
  [[nodiscard]] std::string finish() &&;

private:
  void new_line() { text_.append(1, '\n').append(closers_.size(), ' '); }

  text_sink sink_;
  std::string text_ = "{";
  std::string closers_ = "}";  // Of all that is open, the innermost last.
  bool is_empty_ = true;       // Nothing has been added to the innermost yet.
  bool needs_line_ = false;    // Any further text starts a new line.
};

}  // namespace dovetail::detail
