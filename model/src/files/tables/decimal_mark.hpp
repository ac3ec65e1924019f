#pragma once

#include <functional>
#include <string>

#include "files/tables/table_header.hpp"

namespace dovetail::detail {

/// Reads 1,250 and 1.250 by the decimal mark that the table's other numbers show, as 0,5 and 1.234,5 do.
class decimal_mark {
public:
  /// `note` is told how the first such number was read.
  decimal_mark(const task_table& table, std::function<void(std::string_view)> note);

  /// The cell, with an ambiguous number rewritten. Throws `value_error` if the table does not decide it.
  [[nodiscard]] std::string apply_to(const std::string& cell);

private:
  void find_examples();

  const task_table* table_;
  std::function<void(std::string_view)> note_;
  bool points_are_decimal_ = false;  ///< A cell without a comma can be taken as it is.
  bool has_searched_ = false;
  std::string point_example_;  ///< Such as `"0.5" on line 3`; empty if there is none.
  std::string comma_example_;
};

}  // namespace dovetail::detail
