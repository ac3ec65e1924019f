// Makes tasks of the rows of a table.

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "dovetail/model/internal/number_marks.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "files/tables/decimal_mark.hpp"
#include "files/tables/table_totals.hpp"
#include "files/task_expansion.hpp"
#include "files/workload_formats.hpp"

namespace dovetail::detail {
namespace {

/// Such as `#DIV/0!`, `#NAME?` and `#N/A`.
bool is_spreadsheet_error(std::string_view cell) {
  return cell.starts_with('#') &&
         cell.find_first_of(" abcdefghijklmnopqrstuvwxyz") == std::string_view::npos &&
         (cell.ends_with('!') || cell.ends_with('?') || cell == "#N/A" || cell == "#NV");
}

std::size_t first_filled(const csv_row& row) {
  return static_cast<std::size_t>(std::ranges::find_if_not(row.cells, &std::string::empty) -
                                  row.cells.begin());
}

/// Whether two neighbouring cells could be the halves of 1,5 or 1,250.
bool may_be_one_number(const std::string& left, const std::string& right) {
  return !left.empty() && left.find_first_not_of("0123456789") == std::string::npos &&
         starts_with_number(right);
}

class task_table_reader {
public:
  task_table_reader(const std::string& origin, task_table& table, const kernel_catalog& kernels,
                    std::vector<std::string>& notes)
      : file_(printable(origin)),
        table_(&table),
        columns_(table.columns),
        kernels_(&kernels),
        notes_(&notes),
        tasks_(origin, static_cast<std::size_t>(std::ranges::count(table.text, '\n'))) {}

  workload read() && try {
    row_ = table_->header;
    assign_keys(columns_);
    for (const table_column& each : columns_) {
      if (each.key.empty() && !each.title.empty())
        note(fmt::format("the column {} is not used", quote(each.title)));
    }
    for (std::size_t at = 0; at < columns_.size(); ++at) {
      if (std::ranges::count(ambiguous_task_keys, columns_[at].key) > 0) pass_over_if_remarks(at);
    }
    for (csv_reader above(table_->text, table_->separator);
         above.next(row_) && row_.line < table_->header.line;)
      refuse_task_above_header();
    find_usual_width();
    std::uint32_t last_line = table_->header.line;
    for (csv_reader rows = table_->rows; rows.next(row_);) {
      if (is_decoration() || is_summary()) continue;
      task_entry entry = read_task();
      totals_.add(entry);
      tasks_.add(std::move(entry));
      last_line = row_.line;
    }
    row_.line = last_line;
    if (tasks_.empty()) throw value_error("there are no tasks under the header");
    if (totals_.ends_in_total())
      note("this task is the sum of those above it; remove it if it is their total");
    return std::move(tasks_).finish();
  } catch (const value_error& error) {
    throw input_error(fmt::format("{}:{}: {}", file_, row_.line, error.what()));
  }

private:
  void note(std::string_view text) {
    constexpr int max_row_notes = 20;
    if (row_.line > table_->header.line && ++row_notes_ > max_row_notes) return;
    notes_->push_back(fmt::format("{}:{}: {}{}", file_, row_.line, text,
                                  row_notes_ == max_row_notes ? "; later rows get no notes" : ""));
  }

  /// A column such as `graph` or `thread` is the user's own if it holds anything that its key does not take.
  void pass_over_if_remarks(std::size_t at) try {
    csv_row row;
    for (csv_reader rows = table_->rows; rows.next(row);) {
      if (task_entry unused; at < row.cells.size() && row.cells != table_->header.cells)
        read_cell(unused, columns_[at],
                  row.cells[at].find_first_not_of("-=:+ ") == std::string::npos ? "" : row.cells[at]);
    }
  } catch (const value_error& error) {
    note(fmt::format("{}; so that column is not used", error.what()));
    columns_[at].key = "";
  }

  void find_usual_width() {
    csv_reader rows = table_->rows;
    for (int count = 0; count < 20 && rows.next(row_); ++count) {
      if (!row_.is_blank() && row_.cells.size() >= columns_.size())
        usual_width_ = std::min(usual_width_.value_or(row_.cells.size()), row_.cells.size());
    }
  }

  /// A blank row, a rule, a comment, a code fence, or the header once more.
  bool is_decoration() {
    if (row_.quote_left_open) throw value_error("a quote is never closed; within a cell, write it twice");
    const auto is_rule = [](const std::string& cell) {
      return cell.find_first_not_of("-=:+ ") == std::string::npos;
    };
    if (std::ranges::all_of(row_.cells, is_rule) || row_.cells == table_->header.cells) return true;
    const std::size_t at = first_filled(row_);
    const std::string_view first = row_.cells[at];
    if (!first.starts_with("```") && (!first.starts_with('#') || is_spreadsheet_error(first))) return false;
    if (std::ranges::all_of(std::span(row_.cells).subspan(at + 1), &std::string::empty)) return true;
    // `#1` is a name, and a column that is passed over may hold anything.
    if (at > 0 || starts_with_number(first.substr(1)) ||
        (columns_[0].key.empty() && !first.starts_with("# ")))
      return false;
    note(fmt::format("the row {} starts with #, so it is a comment", quote(first)));
    return true;
  }

  bool is_summary() {
    const table_totals::label_kind kind = totals_.kind_of(label());
    if (kind == table_totals::label_kind::task) return false;
    if (const auto stages = read_stages(); stages && totals_.take_summary(kind, *stages)) {
      note("this row sums up those above it, so it is not a task");
      return true;
    }
    if (kind != table_totals::label_kind::total) return false;
    throw value_error(fmt::format(
        "{} looks like a row of sums, but the rows above do not add up to it; remove it, or rename the task",
        quote(label())));
  }

  /// Sorting a sheet can move its header down, and what is above a header is otherwise taken for a title.
  void refuse_task_above_header() {
    if (row_.is_blank() || row_.cells.size() < columns_.size() || row_.cells.front().starts_with('#')) return;
    const auto found = read_stages();
    if (!found || totals_.kind_of(label()) == table_totals::label_kind::total) return;
    if (std::ranges::count_if(found->stages, [](const auto& stage) { return stage.has_value(); }) < 2) return;
    throw value_error(
        fmt::format("this looks like a task, but the header is on line {}; move it above the tasks",
                    table_->header.line));
  }

  /// The row's name, or else a word that stands first in it.
  [[nodiscard]] std::string_view label() const {
    for (std::size_t at = 0; at < std::min(row_.cells.size(), columns_.size()); ++at) {
      if (columns_[at].key == "name" && !row_.cells[at].empty()) return row_.cells[at];
    }
    const std::string_view first = row_.cells.at(first_filled(row_));
    return starts_with_number(first) ? "" : first;
  }

  /// Only the row's copies and its kernel, if those can be read.
  std::optional<task_entry> read_stages() try {
    task_entry entry;
    for (std::size_t at = 0; at < std::min(row_.cells.size(), columns_.size()); ++at) {
      if (columns_[at].is_stage() && row_.cells[at] != label())
        read_cell(entry, columns_[at], row_.cells[at]);
    }
    return entry;
  } catch (const value_error&) {
    return std::nullopt;
  }

  task_entry read_task() {
    const std::size_t width = row_.cells.size();
    if (std::ranges::any_of(columns_.subspan(std::min(columns_.size(), width)), &table_column::is_work))
      refuse_width("is it cut off? An empty cell keeps its separator, and a comment starts with #");
    if (width > usual_width_.value_or(columns_.size()) && may_have_split_number()) refuse_long_row();
    task_entry entry;
    entry.fields.line = row_.line;
    for (std::size_t at = 0; at < width; ++at) {
      if (row_.cells[at].empty()) continue;
      if (at >= columns_.size() || columns_[at].title.empty()) {
        pass_over_untitled(at);
      } else if (!columns_[at].key.empty()) {
        read_cell(entry, columns_[at], row_.cells[at]);
      }
    }
    complete(entry);
    return entry;
  }

  [[noreturn]] void refuse_width(std::string_view fix) const {
    throw value_error(fmt::format("the row has {} cells, but the header has {}; {}", row_.cells.size(),
                                  columns_.size(), fix));
  }

  [[nodiscard]] bool may_have_split_number() const {
    return table_->separator == ',' &&
           std::ranges::adjacent_find(row_.cells, may_be_one_number) != row_.cells.end();
  }

  [[noreturn]] void refuse_long_row() const {
    refuse_width(table_->separator == ','
                     ? "write numbers without commas, and put other cells that have one in quotes"
                     : "give each column a title");
  }

  /// Row numbers before the table and words beside it do no harm, but a number may belong in a column.
  void pass_over_untitled(std::size_t at) {
    const bool is_number = at > first_filled(table_->header) && starts_with_number(row_.cells[at]);
    if (at >= columns_.size() && (is_number || may_have_split_number())) refuse_long_row();
    if (is_number &&
        (may_have_split_number() || std::ranges::count_if(columns_, &table_column::is_stage) < 3))
      throw value_error(fmt::format("{} stands in a column without a title; give it one, or clear it",
                                    quote(row_.cells[at])));
    if (untitled_.insert(at).second) note(fmt::format("column {} has no title, so it is not used", at + 1));
  }

  void read_cell(task_entry& entry, const table_column& column, const std::string& cell) try {
    // A dash is how the accounting format shows zero.
    if (column.key != "name" && (cell.empty() || cell == "-" || cell == "\u2013" || cell == "\u2014")) return;
    if (column.key != "after")
      return set_field(entry, column.key, column.holds_numbers() ? number_with_unit(column, cell) : cell,
                       *kernels_);
    std::string names = cell;
    std::ranges::replace_if(names, [](char letter) { return letter == ';' || letter == '\n'; }, ',');
    for (const std::string_view name : split(names, ',')) {
      if (!trim(name).empty()) entry.references.push_back({.name = std::string(name)});
    }
  } catch (const value_error& error) {
    throw value_error(fmt::format("column {}: {}", quote(column.title), error.what()));
  }

  const std::string& number_with_unit(const table_column& column, const std::string& cell) {
    if (!starts_with_number(cell)) {
      throw value_error(fmt::format("{} is {}; write a number, or leave the cell empty", quote(cell),
                                    is_spreadsheet_error(cell) ? "a formula's error" : "not a number"));
    }
    if (const auto reading = decimal_mark_.settle(number_ = cell)) note(*reading);
    const bool has_unit = (cell.back() < '0' || cell.back() > '9') && !unit_of(number_).empty();
    if (has_unit || (column.unit.empty() && !column.says_time)) return number_;
    if (column.unit.empty()) static_cast<void>(parse_time(number_));  // Asks for the unit, unless it is 0.
    return (number_ += ' ') += column.unit;
  }

  std::string file_;
  const task_table* table_;
  std::span<table_column> columns_;
  const kernel_catalog* kernels_;
  std::vector<std::string>* notes_;
  task_expansion tasks_;
  csv_row row_;                             ///< The one that notes and errors are about.
  std::optional<std::size_t> usual_width_;  ///< More than the header's where rows end in a separator.
  decimal_mark decimal_mark_{*table_};
  std::string number_;  ///< The last that was read, with its unit.
  table_totals totals_;
  std::set<std::size_t> untitled_;
  int row_notes_ = 0;
};

}  // namespace

workload read_task_table(const source_text& source, const kernel_catalog& kernels,
                         std::vector<std::string>& notes) {
  if (trim(source.text).empty())
    throw input_error(fmt::format("{}: the file is empty", printable(source.origin)));
  auto table = find_task_table(source.text);
  if (table) return task_table_reader(source.origin, *table, kernels, notes).read();
  throw input_error(
      fmt::format("{}:1: no header found; a task table starts with name,h2d,kernel,d2h, with commas, "
                  "semicolons or tabs between",
                  printable(source.origin)));
}

}  // namespace dovetail::detail
