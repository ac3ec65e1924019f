#pragma once

#include <string>
#include <string_view>

#include "trace_readers/table_layout.hpp"

namespace dovetail::detail {

/// Finds numbers that a spreadsheet has rewritten so that they would be misread: with marks between
/// thousands, or rounded to a few digits and an exponent.
class number_check {
public:
  /// For each row of a table in turn. Throws `value_error`.
  void check(const table_layout& layout, const csv_row& row);

private:
  void check_marks(std::string_view cell, bool is_whole_number);

  std::string with_point_;  // The first number that has one,
  std::string with_comma_;
  char decimal_mark_ = 0;  // and the mark that a number has shown not to stand between thousands.
};

/// Whether a cell holds a number of any spelling but one with spaces or apostrophes.
[[nodiscard]] bool is_numeric(std::string_view cell);

}  // namespace dovetail::detail
