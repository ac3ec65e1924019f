#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "files/take_match.hpp"

namespace dovetail::detail {

namespace dot_grammar {
inline constexpr auto blank = one_of(" \t\r\n\f\v") | "\u00a0";
inline constexpr auto line_comment = (x3::lit("//") | '#') >> rest_of_line;
inline constexpr auto block_comment = "/*" >> *(x3::char_ - "*/") >> "*/";
inline constexpr auto spacing = *(blank | line_comment | block_comment);
inline constexpr auto punctuation = one_of("{}[]=;,:") | "->" | "--";
inline constexpr auto quoted = '"' >> *(('\\' >> x3::char_) | ~x3::char_('"')) >> '"';
inline constexpr auto word = x3::char_ >> *(~one_of("\"/<") - blank - punctuation);

inline constexpr auto letter = x3::char_('a', 'z') | x3::char_('A', 'Z') | '_' | ~x3::char_('\0', '\x7F');
inline constexpr auto numeral = -x3::lit('-') >> (('.' >> +any_digit) | (+any_digit >> -('.' >> *any_digit)));
inline constexpr auto unquoted_name = ((letter >> *(letter | any_digit)) | numeral) >> x3::eoi;
}  // namespace dot_grammar

struct dot_token {
  enum class form : std::uint8_t { word, quoted, punctuation, end };

  form kind = form::end;
  std::string text;
  std::uint32_t line = 1;

  [[nodiscard]] bool is_text() const { return kind == form::word || kind == form::quoted; }

  /// Whether it is this punctuation or keyword. Keywords take any letter case, and are names once they are
  /// quoted.
  [[nodiscard]] bool is(std::string_view symbol) const {
    return kind != form::quoted && text.size() == symbol.size() && lower(text) == symbol;
  }

  /// Whether Graphviz takes this for one name. It does not for an unquoted `a-1`, `2x` or `node`.
  [[nodiscard]] bool is_valid_name() const {
    const bool is_keyword =
        is("node") || is("edge") || is("graph") || is("digraph") || is("subgraph") || is("strict");
    return kind == form::quoted || (!is_keyword && starts_with_match(text, dot_grammar::unquoted_name));
  }
};

/// Cuts DOT into tokens. A word may be more than DOT allows without quotes, so that `size=1e9` is read.
class dot_tokens {
public:
  explicit dot_tokens(std::string_view text) : rest_(text), lines_(text) {}

  /// Where the last token began.
  [[nodiscard]] std::uint32_t line() const { return line_; }

  /// Throws `value_error` for a string or a comment that never ends.
  [[nodiscard]] dot_token next() {
    using enum dot_token::form;
    skip_match(rest_, dot_grammar::spacing);
    line_ = lines_.line_at(rest_.begin());
    if (rest_.empty()) return {end, "", line_};
    if (rest_.starts_with("/*")) throw value_error("this comment never ends");
    if (const std::string_view symbol = take_match(rest_, dot_grammar::punctuation); !symbol.empty())
      return {punctuation, std::string(symbol), line_};
    if (!rest_.starts_with('"') && !rest_.starts_with('<'))
      return {word, std::string(take_match(rest_, dot_grammar::word)), line_};
    std::string text = take_string();
    while (skip_match(rest_, dot_grammar::spacing >> '+' >> dot_grammar::spacing)) text += take_string();
    return {quoted, std::move(text), line_};
  }

private:
  std::string take_string() {
    if (rest_.starts_with('<')) return take_html();
    const std::string_view quoted = take_match(rest_, dot_grammar::quoted);
    if (quoted.empty())
      throw value_error(rest_.starts_with('"') ? "this quote is never closed"
                                               : "+ joins only text in quotes");
    // A backslash escapes a quote or joins two lines. Any other one stays.
    std::string text;
    for (std::string_view inside = quoted.substr(1, quoted.size() - 2); !inside.empty();) {
      text += take_match(inside, *("\\\\" | ~x3::char_('\\')));
      if (!skip_match(inside, '\\' >> (x3::eol | &x3::lit('"')))) text += take_match(inside, x3::char_);
    }
    return text;
  }

  std::string take_html() {
    std::size_t open = 0;
    for (std::size_t at = 0; at < rest_.size(); ++at) {
      if (rest_[at] == '<') ++open;
      if (rest_[at] == '>' && --open == 0)
        return std::string(std::exchange(rest_, rest_.substr(at + 1)).substr(1, at - 1));
    }
    throw value_error("this < is never closed");
  }

  std::string_view rest_;
  line_counter lines_;
  std::uint32_t line_ = 1;
};

}  // namespace dovetail::detail
