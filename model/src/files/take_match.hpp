#pragma once

// The readers describe their tokens as Boost.Spirit grammars, and cut them off the text with this.

#include <algorithm>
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

}  // namespace dovetail::detail
