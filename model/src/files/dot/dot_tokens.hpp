#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace dovetail::detail {

struct dot_token {
  enum class form : std::uint8_t { word, quoted, punctuation, end };

  form kind = form::end;
  std::string text;
  std::uint32_t line = 1;

  [[nodiscard]] bool is_text() const { return kind == form::word || kind == form::quoted; }
  [[nodiscard]] bool is(std::string_view symbol) const { return kind == form::punctuation && text == symbol; }

  /// Keywords take any letter case, and are names once they are quoted.
  [[nodiscard]] bool is_keyword(std::string_view keyword) const;

  /// Whether Graphviz takes this for one name. It does not for an unquoted `a-1`, `2x` or `node`.
  [[nodiscard]] bool is_valid_name() const;
};

/// Cuts DOT into tokens. A word may be more than DOT allows without quotes, so that `size=1e9` is read.
class dot_tokens {
public:
  explicit dot_tokens(std::string_view text) : rest_(text) {}

  /// Throws `value_error` for a string or a comment that never ends.
  [[nodiscard]] dot_token next();

  /// Where the last token began.
  [[nodiscard]] std::uint32_t line() const { return token_line_; }

private:
  void count_lines(std::string_view taken);
  std::string take_string();
  std::string take_html();

  std::string_view rest_;
  std::uint32_t line_ = 1;
  std::uint32_t token_line_ = 1;
};

}  // namespace dovetail::detail
