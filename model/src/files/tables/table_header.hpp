#pragma once

#include <optional>
#include <vector>

#include "dovetail/model/internal/csv.hpp"
#include "files/tables/table_columns.hpp"

namespace dovetail::detail {

struct task_table {
  std::string_view text;
  char separator = ',';
  csv_row header;
  std::vector<table_column> columns;
  csv_reader rows;  ///< Just past the header and any row of units.
};

/// The header is the row near the top that names most columns, under whichever separator.
[[nodiscard]] std::optional<task_table> find_task_table(std::string_view text);

}  // namespace dovetail::detail
