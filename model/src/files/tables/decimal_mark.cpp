#include "files/tables/decimal_mark.hpp"

#include <utility>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "files/number_marks.hpp"
#include "files/take_match.hpp"

namespace dovetail::detail {

decimal_mark::decimal_mark(const task_table& table, std::function<void(std::string_view)> note)
    : table_(&table), note_(std::move(note)) {
  // Most tables have no room for a decimal comma or for 1.000.000, and need no second pass.
  const auto sign_of_comma = '"' | ('.' >> x3::repeat(3)[x3::char_('0', '9')] >> '.');
  points_are_decimal_ = table.separator == ',' && !starts_with_match(table.text, x3::seek[sign_of_comma]);
}

void decimal_mark::find_examples() {
  csv_reader rows = table_->rows;
  for (csv_row row; rows.next(row);) {
    for (std::size_t at = 0; at < std::min(row.cells.size(), table_->columns.size()); ++at) {
      const std::string& cell = row.cells[at];
      const bool may_add = cell.find(',') != std::string::npos || cell.find('.') != cell.rfind('.') ||
                           (point_example_.empty() && cell.find('.') != std::string::npos);
      if (!may_add || !table_->columns[at].holds_numbers()) continue;
      const number_readings readings = readings_of(cell);
      std::string& example = readings.with_point ? point_example_ : comma_example_;
      if (readings.with_point.has_value() != readings.with_comma.has_value() && example.empty())
        example = fmt::format("{} on line {}", quote(cell), row.line);
    }
  }
  // A spreadsheet with decimal commas seldom separates its cells with commas or bars.
  points_are_decimal_ = comma_example_.empty() &&
                        (!point_example_.empty() || table_->separator == ',' || table_->separator == '|');
}

std::string decimal_mark::apply_to(const std::string& cell) {
  const bool has_comma = cell.find(',') != std::string::npos;
  if (!has_comma && (points_are_decimal_ || cell.find('.') == std::string::npos)) return cell;
  const number_readings readings = readings_of(cell);
  if (!readings.is_ambiguous()) return cell;
  if (!std::exchange(has_searched_, true)) find_examples();
  if (!has_comma && points_are_decimal_) return cell;
  if (point_example_.empty() == comma_example_.empty()) throw value_error(describe_ambiguity(cell));

  const bool is_point = comma_example_.empty();
  const std::string& reading = is_point ? *readings.with_point : *readings.with_comma;
  if (const auto note = std::exchange(note_, nullptr)) {
    note(fmt::format("{} is read as {}, since {} shows that decimals follow a {}", quote(cell),
                     printable(reading), is_point ? point_example_ : comma_example_,
                     is_point ? "point" : "comma"));
  }
  return reading;
}

}  // namespace dovetail::detail
