#include "trace_readers/table_numbers.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {
namespace {

constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

[[noreturn]] void refuse_marks(std::string_view numbers) {
  throw value_error(fmt::format(
      "{} has marks between thousands; save the table without them, or use the profiler's own file",
      numbers));
}

/// The place of the one point or comma in a number such as 12.5; or `npos`.
std::size_t lone_mark_in(std::string_view cell) {
  const std::size_t mark = cell.find_first_not_of("0123456789");
  const bool is_alone = mark != std::string_view::npos && (cell[mark] == '.' || cell[mark] == ',') &&
                        mark == cell.find_last_not_of("0123456789");
  return is_alone ? mark : std::string_view::npos;
}

/// As 1.234 could, but not 0.234, 1.23 or 1234.567.
bool could_group_thousands(std::string_view cell, std::size_t mark) {
  return mark >= 1 && mark <= 3 && cell.front() != '0' && cell.size() == mark + 4;
}

/// As a spreadsheet shows 1234567.
bool has_grouped_digits(std::string_view cell) {
  if (cell.empty() || !is_digit(cell.front()) || !is_digit(cell.back()) ||
      cell.find_first_not_of("0123456789.,_ '\u00a0\u202f\u2009\u2019") != std::string_view::npos)
    return false;
  return cell.size() - static_cast<std::size_t>(std::ranges::count_if(cell, is_digit)) > 1 ||
         !is_numeric(cell);
}

/// What the last digit of a number such as 1.23457E+11 is worth. It is 0 without an exponent, and for one as
/// short as 1.5e6, which programs write for round numbers.
double last_digit_of(std::string_view cell) {
  const std::size_t letter = cell.find_first_of("eE");
  if (letter == std::string_view::npos || !is_numeric(cell)) return 0;
  const std::size_t mark = cell.find_first_of(".,");
  const int decimals = mark < letter ? static_cast<int>(letter - mark - 1) : 0;
  std::string_view digits = cell.substr(letter + 1);
  if (digits.starts_with('+')) digits.remove_prefix(1);
  int exponent = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), exponent);
  return decimals < 2 ? 0 : std::pow(10.0, static_cast<double>(exponent) - decimals);
}

}  // namespace

bool is_numeric(std::string_view cell) {
  return cell.find_first_of("0123456789") != std::string_view::npos &&
         cell.find_first_not_of("0123456789.,eE+-") == std::string_view::npos;
}

void number_check::check(const table_layout& layout, const csv_row& row) {
  for (const column each : {column::start, column::length, column::size, column::stream, column::id,
                            column::grid_x, column::grid_y, column::grid_z}) {
    const std::string_view cell = layout.cell(row, each);
    const bool has_stray_comma = layout.separator() == ',' && could_group_thousands(cell, cell.find(','));
    if (has_grouped_digits(cell) || (has_stray_comma && is_numeric(cell))) refuse_marks(quote(cell));
    check_marks(cell, layout.holds_whole_numbers(each));
  }
  for (const column each : {column::start, column::length}) {
    constexpr double too_coarse_ns = 2'000;
    const std::string_view cell = layout.cell(row, each);
    if (last_digit_of(cell) * static_cast<double>(layout.unit_ns(each)) < too_coarse_ns) continue;
    throw value_error(
        fmt::format("the {} {} is rounded, as a spreadsheet rounds long numbers; use the profiler's own file",
                    each == column::start ? "start" : "duration", quote(cell)));
  }
}

void number_check::check_marks(std::string_view cell, bool is_whole_number) {
  const std::size_t mark = lone_mark_in(cell);
  if (mark == std::string_view::npos) return;
  if (!could_group_thousands(cell, mark)) {
    if (is_whole_number) decimal_mark_ = cell[mark];
  } else if (is_whole_number && cell[mark] != decimal_mark_) {
    refuse_marks(quote(cell));
  }
  std::string& first = cell[mark] == '.' ? with_point_ : with_comma_;
  if (first.empty()) first = cell;
  if (!with_point_.empty() && !with_comma_.empty())
    refuse_marks(fmt::format("either {} or {}", quote(with_point_), quote(with_comma_)));
}

}  // namespace dovetail::detail
