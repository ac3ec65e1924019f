#pragma once

// The readers describe their tokens as Boost.Spirit grammars, and cut them off the text with this.

#include <algorithm>
#include <cstdint>
#include <string_view>

#include <boost/spirit/home/x3.hpp>

namespace dovetail::detail {

namespace x3 = boost::spirit::x3;

/// Matches any one of some characters. Unlike the set that `x3::char_` makes of them, it can be a constant.
struct one_of : x3::char_parser<one_of> {
  using attribute_type = x3::unused_type;
  static constexpr bool has_attribute = false;

  explicit constexpr one_of(std::string_view all) : characters(all) {}

  [[nodiscard]] bool test(char given, const auto& /*context*/) const {
    return std::ranges::find(characters, given) != characters.end();
  }

  std::string_view characters;
};

inline constexpr auto any_digit = x3::char_('0', '9');
inline constexpr auto rest_of_line = *(x3::char_ - x3::eol);

/// Removes what `grammar` matches at the start of `text` and returns it. That is empty if nothing matches.
template <typename Grammar>
std::string_view take_match(std::string_view& text, const Grammar& grammar) {
  const auto* end = text.begin();
  if (!x3::parse(end, text.end(), grammar)) return {};
  const std::string_view match(text.begin(), end);
  text.remove_prefix(match.size());
  return match;
}

/// As `take_match`, but only says whether anything was removed.
template <typename Grammar>
bool skip_match(std::string_view& text, const Grammar& grammar) {
  return !take_match(text, grammar).empty();
}

template <typename Grammar>
[[nodiscard]] bool starts_with_match(std::string_view text, const Grammar& grammar) {
  return skip_match(text, grammar);
}

/// Numbers the lines of a text, whether they end in LF, CRLF or CR.
class line_counter {
public:
  explicit line_counter(std::string_view text) : rest_(text) {}

  /// The line of a place in the text, which must not lie before the last one.
  std::uint32_t line_at(std::string_view::iterator place) {
    const std::string_view passed(rest_.begin(), place);
    line_ += static_cast<std::uint32_t>(std::ranges::count(passed, '\n'));
    for (auto at = passed.find('\r'); at != std::string_view::npos; at = passed.find('\r', at + 1))
      line_ += rest_.substr(at).starts_with("\r\n") ? 0 : 1;
    rest_.remove_prefix(passed.size());
    return line_;
  }

private:
  std::string_view rest_;
  std::uint32_t line_ = 1;
};

}  // namespace dovetail::detail
