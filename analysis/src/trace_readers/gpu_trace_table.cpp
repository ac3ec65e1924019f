// Finds the CSV of `nsys stats --report cuda_gpu_trace` or of `nvprof --print-gpu-trace --csv` in a text. The
// program's own output and other reports may stand before, within and after it, with any quotes in them.

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "trace_readers/formats.hpp"
#include "trace_readers/trace_builder.hpp"
#include "trace_readers/trace_table.hpp"

namespace dovetail::detail {
namespace {

struct text_lines {
  std::string_view rest;
  std::size_t number = 0;  ///< Of the last line that was taken.

  std::string_view take() {
    const std::string_view line(
        rest.begin(), std::ranges::find_if(rest, [](char each) { return each == '\r' || each == '\n'; }));
    rest.remove_prefix(line.size());
    rest.remove_prefix(rest.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, rest.size()));
    ++number;
    return line;
  }

  /// Takes lines up to and with the first header of a GPU trace.
  std::optional<trace_table> take_header() {
    std::optional<trace_table> table;
    while (!table && !rest.empty()) table = trace_table::headed_by(take());
    return table;
  }
};

struct numbered_name {
  std::string_view name;
  std::optional<std::int64_t> number;
};

/// Such as `Tesla V100 (0)` or `add(int) [17]`, by its pair of brackets.
numbered_name split_number(std::string_view text, std::string_view brackets) {
  const std::size_t open = text.rfind(brackets.front());
  if (open == std::string_view::npos || !text.ends_with(brackets.back())) return {text};
  const std::string_view digits = text.substr(open + 1, text.size() - open - 2);
  if (digits.empty() || digits.find_first_not_of("0123456789") != std::string_view::npos) return {text};
  return {trim(text.substr(0, open)), parse_integer(digits, 0, UINT32_MAX)};
}

/// nvprof numbers a kernel as `add(int) [17]`, and its call as `cudaLaunch (add(int) [17])`.
numbered_name split_launch_number(std::string_view text) {
  return split_number(text.ends_with("])") ? text.substr(0, text.size() - 1) : text, "[]");
}

class table_reader {
public:
  table_reader(trace_table table, trace_builder& builder) : table_(std::move(table)), builder_(&builder) {}

  /// False for a line that belongs to something else. The file may end within one that `is_open`.
  bool read(std::string_view line, bool is_open) {
    if (line.starts_with("==") || !table_.read(line)) return true;
    const csv_row& row = table_.row();
    const bool is_whole = row.cells.size() >= table_.width() && !row.quote_left_open;
    const bool is_surely_own = is_whole && other_width_ == 0;
    if (is_surely_own) table_.check_numbers();
    if (!table_.has_number(column::start) && !(is_surely_own && table_.has_number(column::length)))
      return start_other(line);
    if (other_width_ > 0 && (!is_whole || row.cells.size() == other_width_)) return false;
    if (!is_whole) {
      throw value_error(fmt::format("the row has {} of {} cells{}; is the file cut short?", row.cells.size(),
                                    table_.width(), row.quote_left_open ? ", and an open quote" : ""));
    }
    if (is_open) refuse_cut_name();
    if (!is_surely_own) table_.check_numbers();
    refuse_shifted_cells();
    other_width_ = 0;
    add_row();
    return true;
  }

private:
  void refuse_cut_name() const {
    const std::string_view name = table_[column::name];
    if (name.empty()) throw value_error("the last row has no name; is the file cut short?");
    if (table_.row().cells.size() == table_.width() &&
        std::ranges::count(name, '(') > std::ranges::count(name, ')'))
      throw value_error(
          fmt::format("the last row's name {} breaks off; is the file cut short?", quote(name)));
  }

  /// Commas in a kernel's name only add cells at the end. Those in a number move all that follow.
  void refuse_shifted_cells() const {
    const std::span cells(table_.row().cells);
    if (std::ranges::all_of(cells.subspan(table_.width()), &std::string::empty)) return;
    if (table_.has(column::name) && !table_.has_number(column::name) && table_.has_number(column::stream))
      return;
    throw value_error(fmt::format(
        "the row has {} cells under a header of {}; if its numbers have marks between thousands, save the "
        "table without them",
        cells.size(), table_.width()));
  }

  /// True if it is the next GPU trace: nvprof prints one for each process.
  bool start_other(std::string_view line) {
    if (std::optional<trace_table> next = trace_table::headed_by(line)) {
      other_width_ = 0;
      table_ = std::move(*next);
      ++process_;
      return true;
    }
    // A header names every column. A row of this table's width that does not is a remark or a sum in it.
    const std::span cells(table_.row().cells);
    if (cells.size() != table_.width() || std::ranges::none_of(cells, &std::string::empty))
      other_width_ = cells.size();
    return false;
  }

  /// A row that names none is on the GPU of the row before.
  gpu_number device_of_row() {
    if (!table_.has(column::device)) return last_device_;
    const auto [known, is_new] = devices_.try_emplace(std::string(table_[column::device]), devices_.size());
    if (is_new) {
      const numbered_name device = split_number(known->first, "()");
      known->second = static_cast<gpu_number>(device.number.value_or(known->second));
      builder_->device(known->second).name = device.name;
    }
    return last_device_ = known->second;
  }

  [[nodiscard]] std::int64_t number_or(column wanted, std::int64_t otherwise) const {
    return table_.has(wanted) ? static_cast<std::int64_t>(table_.amount(wanted)) : otherwise;
  }

  void add_row() {
    using enum column;
    const std::string_view text = table_[name];
    const bool is_labelled = text.starts_with('[');
    const std::string label = is_labelled ? lower(text) : "";
    const bool copies = label.find("memcpy") != std::string::npos;
    const bool fills = label.find("memset") != std::string::npos;
    if (is_labelled && text.find(']') == std::string_view::npos)
      throw value_error(fmt::format("the row's name {} breaks off; is the file cut short?", quote(text)));
    const bool is_graph = label.starts_with("[cuda graph") && !copies && !fills;
    if (is_labelled && !copies && !fills && !is_graph) return;  // Page faults, ranges and the like.

    const clock_span when{table_.nanoseconds(start), table_.nanoseconds(length)};
    const numbered_name named = table_.is_nvprof() ? split_launch_number(text) : numbered_name{text};
    const correlation cause{static_cast<std::uint32_t>(number_or(process, process_)),
                            number_or(id, named.number.value_or(0))};
    if (!is_labelled && !table_.has(device) && !table_.has(stream)) {
      if (text.starts_with("cu"))
        builder_->add_call(when, text.substr(0, text.find(' ')), cause, cause.process);
      return;
    }
    if (text.empty() && table_.has(size))
      throw value_error("the row has a size but no name, which says what kind of copy or fill it is");
    gpu_operation operation{.kind = fills ? command_kind::memset : command_kind::kernel,
                            .role = is_graph ? operation_role::whole_graph : operation_role::plain,
                            .name = builder_->name(named.name),
                            .device = device_of_row(),
                            .stream = number_or(stream, no_stream),
                            .bytes = table_.bytes(),
                            .blocks = table_.amount(grid_x) * table_.amount(grid_y) * table_.amount(grid_z),
                            .id = cause};
    if (!is_labelled && operation.bytes.count > 0)
      throw value_error(
          fmt::format("the row has a size, but {} is no name of a copy or a fill", quote(text)));
    if (!copies) return builder_->add_operation(when, operation);
    builder_->add_copy(when, operation, table_[source], table_[target]);
  }

  trace_table table_;
  trace_builder* builder_;
  std::map<std::string, gpu_number> devices_;
  gpu_number last_device_ = 0;
  std::uint32_t process_ = 0;
  std::size_t other_width_ = 0;  // Of a line since the last record that may head another table; or 0.
};

}  // namespace

bool has_gpu_trace_header(std::string_view text) { return text_lines{text}.take_header().has_value(); }

trace read_gpu_trace_table(const std::string& origin, std::string_view text) {
  text_lines lines{text};
  const std::optional<trace_table> first = lines.take_header();
  if (!first) {
    refuse_known_format(text);
    throw value_error(
        "this is no GPU trace: it does not start as a profiler's JSON does, and no header has the columns "
        "Start, Duration, Stream and Name. These write such a table: "
        "`nsys stats --report cuda_gpu_trace --format csv` and `nvprof --print-gpu-trace --csv`");
  }
  trace_builder builder(origin, {.name = first->is_nvprof() ? "nvprof CSV" : "nsys stats CSV"});
  table_reader table(*first, builder);
  std::size_t passed_over = 0;
  std::size_t first_passed_over = 0;
  try {
    while (!lines.rest.empty()) {
      const std::string_view line = lines.take();
      if (!table.read(line, line.end() == text.end()) && passed_over++ == 0) first_passed_over = lines.number;
    }
  } catch (const value_error& error) {
    throw input_error(fmt::format("{}:{}: {}", printable(origin), lines.number, error.what()));
  }
  if (passed_over > 0) {
    builder.note(fmt::format("lines that are no rows of the GPU trace are passed over: {}, from line {} on",
                             passed_over, first_passed_over));
  }
  constexpr std::size_t rows_of_a_sheet = 1U << 20U;
  if (lines.number == rows_of_a_sheet)
    throw value_error(
        "it has just as many rows as a spreadsheet holds, so it is cut short; use the profiler's own file");
  trace result = std::move(builder).finish();
  check_table_times(result);
  return result;
}

}  // namespace dovetail::detail
