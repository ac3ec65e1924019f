#include "dovetail/model/internal/number_marks.hpp"

#include <fmt/core.h>

#include "dovetail/model/internal/text.hpp"
#include "files/take_match.hpp"

namespace dovetail::detail {
namespace {

constexpr auto mark_in_number = (one_of("., '") | "\u00a0" | "\u202f" | "\u2009" | "\u2019") >> &any_digit;
constexpr auto start_of_number = -one_of("+-") >> -one_of(".,") >> any_digit;

std::optional<std::string> reading_with(char decimal_mark, std::string_view text) {
  std::string plain = take_match(text, one_of("+-")) == "-" ? "-" : "";
  std::string_view ahead = text;
  skip_match(ahead, +any_digit);
  const std::string group_mark(take_match(ahead, mark_in_number - decimal_mark));

  // The last group has three digits. Those before it may have two, as in India.
  const auto group = x3::lit(group_mark.c_str()) >> any_digit >> any_digit;
  const auto groups = *(group >> -any_digit >> &group) >> group >> any_digit >> !any_digit;
  const auto grouped = !x3::lit('0') >> x3::repeat(1, 3)[any_digit] >> groups;
  const auto fraction = x3::lit(decimal_mark) >> +any_digit;
  const std::string_view number =
      group_mark.empty() ? take_match(text, *any_digit >> -fraction)
                         : take_match(text, grouped >> -fraction >> !(one_of("eE") >> start_of_number));
  if (number.empty() || continues_number(text)) return std::nullopt;
  for (const char each : number) {
    if (each == decimal_mark) plain += '.';
    if (each >= '0' && each <= '9') plain += each;
  }
  return plain.append(text);
}

}  // namespace

number_readings readings_of(std::string_view text) {
  return {reading_with('.', text), reading_with(',', text)};
}

bool continues_number(std::string_view rest) { return starts_with_match(rest, mark_in_number); }
bool starts_with_number(std::string_view text) { return starts_with_match(text, start_of_number); }

std::string describe_ambiguity(std::string_view text) {
  const std::size_t mark = text.find_first_of(".,");
  return fmt::format(
      "{0} could mean decimals or thousands; write {1}.{2}0 for the one or {1}{2} for the other", quote(text),
      trim(text.substr(0, mark)), text.substr(mark + 1, 3));
}

}  // namespace dovetail::detail
