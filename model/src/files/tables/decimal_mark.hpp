#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include <fmt/core.h>

#include "dovetail/model/internal/number_marks.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "files/tables/task_table.hpp"

namespace dovetail::detail {

/// Reads 1,250 and 1.250 by the decimal mark that the table's other numbers show, as 0,5 and 1.234,5 do.
class decimal_mark {
public:
  explicit decimal_mark(const task_table& table) : table_(&table) {}

  /// Rewrites an ambiguous number. For the first, it returns a note that says how it was read. Throws
  /// `value_error` if the table does not decide it.
  [[nodiscard]] std::optional<std::string> settle(std::string& cell) {
    const auto is_doubtful = [&](char each) { return each == ',' || (each == '.' && !points_are_decimal_); };
    if (std::ranges::none_of(cell, is_doubtful)) return std::nullopt;
    if (!std::exchange(has_searched_, true)) find_examples();
    const number_readings readings = readings_of(cell);
    if (!readings.is_ambiguous() || std::ranges::none_of(cell, is_doubtful)) return std::nullopt;
    if (point_example_.empty() == comma_example_.empty()) throw value_error(describe_ambiguity(cell));

    const bool is_point = comma_example_.empty();
    const std::string given = std::exchange(cell, is_point ? *readings.with_point : *readings.with_comma);
    if (std::exchange(is_noted_, true)) return std::nullopt;
    return fmt::format("{} is read as {}, since {} shows that decimals follow a {}", quote(given),
                       printable(cell), is_point ? point_example_ : comma_example_,
                       is_point ? "point" : "comma");
  }

private:
  /// Most tables have no room for a decimal comma or for 1.000.000, and need no second pass.
  [[nodiscard]] bool may_show_comma() const {
    const std::string_view text = table_->text;
    for (std::size_t at = text.find('.'); at != std::string_view::npos; at = text.find('.', at + 1)) {
      if (at >= 4 && text[at - 4] == '.' && text.find_first_not_of("0123456789", at - 3) == at) return true;
    }
    return table_->separator != ',' || text.find('"') != std::string_view::npos;
  }

  void find_examples() {
    csv_row row;
    for (csv_reader rows = may_show_comma() ? table_->rows : csv_reader("", ','); rows.next(row);) {
      for (std::size_t at = 0; at < std::min(row.cells.size(), table_->columns.size()); ++at) {
        if (table_->columns[at].holds_numbers()) consider(row.cells[at], row.line);
      }
    }
    // A spreadsheet with decimal commas seldom separates its cells with commas or bars.
    points_are_decimal_ = comma_example_.empty() &&
                          (!point_example_.empty() || table_->separator == ',' || table_->separator == '|');
  }

  void consider(std::string_view cell, std::uint32_t line) {
    const auto points = std::ranges::count(cell, '.');
    if (cell.find(',') == std::string_view::npos && points <= (point_example_.empty() ? 0 : 1)) return;
    const number_readings readings = readings_of(cell);
    std::string& example = readings.with_point ? point_example_ : comma_example_;
    if (readings.with_point.has_value() != readings.with_comma.has_value() && example.empty())
      example = fmt::format("{} on line {}", quote(cell), line);
  }

  const task_table* table_;
  bool points_are_decimal_ = false;  ///< A cell without a comma can be taken as it is.
  bool has_searched_ = false;
  bool is_noted_ = false;
  std::string point_example_;  ///< Such as `"0.5" on line 3`; empty if there is none.
  std::string comma_example_;
};

}  // namespace dovetail::detail
