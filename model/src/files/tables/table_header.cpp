// Finds the header of a task table, and any row of units under it.

#include <algorithm>
#include <tuple>

#include "dovetail/model/internal/number_marks.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "files/tables/task_table.hpp"

namespace dovetail::detail {
namespace {

/// How many cells are keys, if one of them is work. Failing that, how many are keys or misspelt ones, so that
/// the message can name the mistake. A row that cannot be a header scores {0, 0}.
std::pair<int, int> score_as_header(const csv_row& row) {
  std::vector<table_column> columns;
  for (const std::string& cell : row.cells) {
    if (!cell.empty() && !starts_with_number(cell)) columns.push_back(parse_column(cell));
  }
  const auto count_keys = [&] {
    const auto keys = std::ranges::count_if(columns, [](const auto& each) { return !each.key.empty(); });
    return std::ranges::any_of(columns, &table_column::is_work) ? static_cast<int>(keys) : 0;
  };
  if (const int keys = count_keys(); keys > 0) return {keys, 0};
  for (table_column& each : columns) {
    if (each.key.empty()) each.key = intended_key(each, {});
  }
  return {0, count_keys() > 1 ? count_keys() : 0};
}

/// False if the row is not one of units, which may stand in brackets.
bool read_units(const csv_row& row, std::span<table_column> columns) {
  std::vector<std::string> cells = row.cells;
  cells.resize(columns.size());
  bool has_unit = false;
  for (std::size_t at = 0; at < cells.size(); ++at) {
    std::string& cell = cells[at];
    if (cell.size() > 1 && (cell.ends_with(')') || cell.ends_with(']')))
      cell = std::string(trim(std::string_view(cell).substr(1, cell.size() - 2)));
    if (!columns[at].holds_numbers() || cell.empty() || cell == "-") continue;
    if (starts_with_number(cell) || (!columns[at].unit.empty() && cell != columns[at].unit)) return false;
    has_unit = has_unit || is_time_unit(cell) || is_size_unit(cell);
  }
  for (std::size_t at = 0; has_unit && at < cells.size(); ++at) {
    if (columns[at].title.empty()) {  // A header of two rows may title a column in the lower one.
      columns[at] = parse_column(cells[at]);
    } else if (columns[at].unit.empty()) {
      columns[at].set_unit(cells[at]);
    }
  }
  return has_unit;
}

/// The separator under which a row looks most like a header, and how many rows stand above that one. The
/// separator is 0 if no row does.
std::pair<char, int> find_header(std::string_view head) {
  const std::string start = lower(head.substr(head.starts_with('"') ? 1 : 0, 5));
  const std::string_view separators =
      start.size() == 5 && start.starts_with("sep=") ? std::string_view(start).substr(4) : csv_separators;

  std::pair<int, int> best_score;
  char separator = 0;
  int rows_above = 0;
  int rows_searched = 200;
  csv_row row;
  for (const char candidate : separators) {
    csv_reader rows(head, candidate);
    for (int count = 0; count < rows_searched && rows.next(row); ++count) {
      const bool is_below_best = separator == candidate && best_score.first > 1;
      if (is_below_best && std::ranges::any_of(row.cells, starts_with_number)) {
        rows_searched = count;  // The tasks have begun.
        break;
      }
      // Of two neighbouring rows that score the same, the upper one names groups of columns.
      const std::pair<int, int> score = score_as_header(row);
      if (score > best_score || (is_below_best && score == best_score && count == rows_above + 1))
        std::tie(best_score, separator, rows_above) = std::tuple(score, candidate, count);
    }
  }
  return {separator, rows_above};
}

}  // namespace

std::optional<task_table> find_task_table(std::string_view text) {
  constexpr std::size_t head_size = 65'536;  // Too small for a row to pass the limit on cells.
  const std::string_view head =
      text.size() <= head_size ? text : text.substr(0, text.find_last_of("\r\n", head_size) + 1);
  const auto [separator, rows_above] = find_header(head);
  if (separator == 0) return std::nullopt;

  task_table table{.text = text, .separator = separator, .rows = {text, separator}};
  csv_reader ahead(head, separator);
  csv_row row;
  for (int count = 0; count <= rows_above; ++count) {
    table.rows.next(table.header);
    ahead.next(row);
  }
  std::ranges::transform(table.header.cells, std::back_inserter(table.columns), parse_column);
  int skipped = 1;
  while (ahead.next(row) && (row.is_blank() || row.cells.front().starts_with("# "))) ++skipped;
  if (read_units(row, table.columns)) {
    while (skipped-- > 0) table.rows.next(row);
  }
  return table;
}

}  // namespace dovetail::detail
