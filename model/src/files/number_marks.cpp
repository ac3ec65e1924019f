#include "files/number_marks.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {
namespace {

bool starts_with_digit(std::string_view text) { return !text.empty() && text[0] >= '0' && text[0] <= '9'; }

std::string_view take_digits(std::string_view& text) {
  const std::string_view whole = text;
  while (starts_with_digit(text)) text.remove_prefix(1);
  return whole.substr(0, whole.size() - text.size());
}

/// Empty unless a digit follows it.
std::string_view leading_mark(std::string_view text) {
  static constexpr auto marks =
      std::to_array<std::string_view>({".", ",", " ", "'", "\u00a0", "\u202f", "\u2009", "\u2019"});
  for (const std::string_view mark : marks) {
    if (text.starts_with(mark)) return starts_with_digit(text.substr(mark.size())) ? mark : "";
  }
  return "";
}

bool starts_with_exponent(std::string_view text) {
  return (text.starts_with('e') || text.starts_with('E')) && starts_with_number(text.substr(1));
}

/// The last group has three digits. Those before it may have two, as in India.
bool take_groups(std::string_view& text, std::string_view mark, std::string& plain) {
  std::size_t length = 3;
  while (leading_mark(text) == mark) {
    text.remove_prefix(mark.size());
    const std::string_view group = take_digits(text);
    length = group.size();
    if (length != 2 && length != 3) return false;
    plain += group;
  }
  return length == 3;
}

std::optional<std::string> reading_with(std::string_view decimal_mark, std::string_view text) {
  std::string plain = text.starts_with('-') ? "-" : "";
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const std::string_view first = take_digits(text);
  plain += first;
  const std::string_view mark = leading_mark(text);
  const bool is_grouped = !mark.empty() && mark != decimal_mark;
  if (is_grouped && (first.empty() || first.size() > 3 || first[0] == '0' || !take_groups(text, mark, plain)))
    return std::nullopt;
  if (leading_mark(text) == decimal_mark) {
    text.remove_prefix(1);
    plain.append(".").append(take_digits(text));
  } else if (first.empty()) {
    return std::nullopt;
  }
  if (continues_number(text) || (is_grouped && starts_with_exponent(text))) return std::nullopt;
  return plain.append(text);
}

}  // namespace

number_readings readings_of(std::string_view text) {
  return {reading_with(".", text), reading_with(",", text)};
}

bool continues_number(std::string_view rest) { return !leading_mark(rest).empty(); }

bool starts_with_number(std::string_view text) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  if (text.starts_with('.') || text.starts_with(',')) text.remove_prefix(1);
  return starts_with_digit(text);
}

std::string describe_ambiguity(std::string_view text) {
  const std::size_t mark = text.find_first_of(".,");
  return fmt::format(
      "{0} could mean decimals or thousands; write {1}.{2}0 for the one or {1}{2} for the other", quote(text),
      trim(text.substr(0, mark)), text.substr(mark + 1, 3));
}

}  // namespace dovetail::detail
