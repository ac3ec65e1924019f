#pragma once

// The header of a task table: where it is, and what its titles mean.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dovetail/model/internal/csv.hpp"

namespace dovetail::detail {

struct table_column {
  std::string title;
  std::string name;      ///< The title without its unit.
  std::string_view key;  ///< One of `task_keys`; empty for a column that is passed over.
  std::string unit;
  bool says_time = false;  ///< Such as `upload time`, under which a bare number is no size.

  [[nodiscard]] bool is_stage() const { return key == "h2d" || key == "kernel" || key == "d2h"; }
  [[nodiscard]] bool is_work() const { return is_stage() || key == "use"; }
  [[nodiscard]] bool holds_numbers() const;

  /// Ignores a remark, such as `(optional)`, and a unit on a column that holds no numbers.
  void set_unit(std::string_view text);
};

[[nodiscard]] table_column parse_column(const std::string& title);

/// The key that an unknown column was probably meant to be, among those that `others` lack. May be empty.
[[nodiscard]] std::string_view intended_key(const table_column& column, std::span<const table_column> others);

/// Leaves each key to one column. Throws `value_error` where that, or passing over a column, would be a
/// guess.
void assign_keys(std::span<table_column> columns);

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
