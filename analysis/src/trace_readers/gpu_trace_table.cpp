// Finds the CSV of `nsys stats --report cuda_gpu_trace` or of `nvprof --print-gpu-trace --csv` in a text. The
// program's own output and other reports may stand before, within and after it, with any quotes in them.

#include <algorithm>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "trace_readers/foreign_formats.hpp"
#include "trace_readers/formats.hpp"
#include "trace_readers/table_numbers.hpp"
#include "trace_readers/table_records.hpp"
#include "trace_readers/table_times.hpp"

namespace dovetail::detail {
namespace {

class text_lines {
public:
  explicit text_lines(std::string_view text) : rest_(text) {}

  std::optional<std::string_view> next() {
    if (rest_.empty()) return std::nullopt;
    const std::string_view line = rest_.substr(0, rest_.find_first_of("\r\n"));
    rest_.remove_prefix(line.size());
    is_open_ = rest_.empty();
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, rest_.size()));
    ++number_;
    return line;
  }

  /// Goes on to the line after it.
  std::optional<table_layout> next_header() {
    while (const auto line = next()) {
      if (auto layout = table_layout::headed_by(*line)) return layout;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::size_t number() const { return number_; }
  /// Whether the text ends within the last line that was given.
  [[nodiscard]] bool is_open() const { return is_open_; }

private:
  std::string_view rest_;
  std::size_t number_ = 0;
  bool is_open_ = false;
};

class table_reader {
public:
  table_reader(table_layout layout, trace_builder& builder) : layout_(std::move(layout)), records_(builder) {}

  /// False for a line that belongs to something else. The file may end within one that `is_open`.
  bool read(std::string_view line, bool is_open) {
    csv_row row;
    if (!csv_reader(line, layout_.separator()).next(row) || row.is_blank() || line.starts_with("=="))
      return true;
    const bool is_whole = row.cells.size() >= layout_.width() && !row.quote_left_open;
    const bool has_times = is_numeric(layout_.cell(row, column::start)) ||
                           (is_whole && other_width_ == 0 && is_numeric(layout_.cell(row, column::length)));
    if (!layout_.has_units()) {
      layout_.settle_units(row);
      if (layout_.is_nvprof()) return true;
    }
    if (is_whole && other_width_ == 0) numbers_.check(layout_, row);
    if (!has_times) return start_other(line, row);
    if (other_width_ > 0 && (!is_whole || row.cells.size() == other_width_)) return false;
    if (!is_whole) {
      throw value_error(fmt::format("the row has {} of {} cells{}; is the file cut short?", row.cells.size(),
                                    layout_.width(), row.quote_left_open ? ", and an open quote" : ""));
    }
    if (is_open && layout_.cell(row, column::name).empty())
      throw value_error("the last row has no name; is the file cut short?");
    if (const std::string_view name = layout_.cell(row, column::name);
        is_open && row.cells.size() == layout_.width() &&
        std::ranges::count(name, '(') > std::ranges::count(name, ')'))
      throw value_error(
          fmt::format("the last row's name {} breaks off; is the file cut short?", quote(name)));
    if (other_width_ > 0) numbers_.check(layout_, row);
    refuse_shifted_cells(row);
    other_width_ = 0;
    records_.add(layout_, row, process_);
    return true;
  }

private:
  /// Commas in a kernel's name only add cells at the end. Those in a number move all that follow.
  void refuse_shifted_cells(const csv_row& row) const {
    const auto extra = std::span(row.cells).subspan(layout_.width());
    if (std::ranges::all_of(extra, &std::string::empty)) return;
    const std::string_view name = layout_.cell(row, column::name);
    if (!name.empty() && !is_numeric(name) && is_numeric(layout_.cell(row, column::stream))) return;
    throw value_error(fmt::format(
        "the row has {} cells under a header of {}; if its numbers have marks between thousands, save the "
        "table without them",
        row.cells.size(), layout_.width()));
  }

  /// True if it is the next GPU trace: nvprof prints one for each process.
  bool start_other(std::string_view line, const csv_row& row) {
    std::optional<table_layout> next = table_layout::headed_by(line);
    if (!next) {
      // A header names every column. A row of this table's width that does not is a remark or a sum in it.
      const bool is_remark =
          row.cells.size() == layout_.width() && std::ranges::any_of(row.cells, &std::string::empty);
      if (!is_remark) other_width_ = row.cells.size();
      return false;
    }
    other_width_ = 0;
    layout_ = std::move(*next);
    numbers_ = {};
    ++process_;
    return true;
  }

  table_layout layout_;
  table_records records_;
  number_check numbers_;
  std::uint32_t process_ = 0;
  std::size_t other_width_ = 0;  // Of a line since the last record that may head another table; or 0.
};

}  // namespace

bool has_gpu_trace_header(std::string_view text) { return text_lines(text).next_header().has_value(); }

trace read_gpu_trace_table(const std::string& origin, std::string_view text) {
  text_lines lines(text);
  const std::optional<table_layout> layout = lines.next_header();
  if (!layout) {
    refuse_known_format(text);
    throw value_error(
        "this is no GPU trace: it does not start as a profiler's JSON does, and no header has the columns "
        "Start, Duration, Stream and Name. These write such a table: "
        "`nsys stats --report cuda_gpu_trace --format csv` and `nvprof --print-gpu-trace --csv`");
  }
  trace_builder builder(origin, {.name = layout->is_nvprof() ? "nvprof CSV" : "nsys stats CSV"});
  table_reader table(*layout, builder);
  std::size_t passed_over = 0;
  std::size_t first_passed_over = 0;
  try {
    while (const auto line = lines.next()) {
      if (table.read(*line, lines.is_open())) continue;
      if (passed_over == 0) first_passed_over = lines.number();
      ++passed_over;
    }
  } catch (const value_error& error) {
    throw input_error(fmt::format("{}:{}: {}", printable(origin), lines.number(), error.what()));
  }
  if (passed_over > 0) {
    builder.note(fmt::format("lines that are no rows of the GPU trace are passed over: {}, from line {} on",
                             passed_over, first_passed_over));
  }
  constexpr std::size_t rows_of_a_sheet = 1U << 20U;
  if (lines.number() == rows_of_a_sheet)
    throw value_error(
        "it has just as many rows as a spreadsheet holds, so it is cut short; use the profiler's own file");
  trace result = std::move(builder).finish();
  check_table_times(result);
  return result;
}

}  // namespace dovetail::detail
