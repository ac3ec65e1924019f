#include "trace_readers/table_layout.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "trace_readers/trace_words.hpp"

namespace dovetail::detail {
namespace {

/// By column, as nsys and as nvprof head it.
constexpr auto headings =
    std::to_array<std::array<std::string_view, 2>>({{"start", "start"},
                                                    {"duration", "duration"},
                                                    {"name", "name"},
                                                    {"strm", "stream"},
                                                    {"device", "device"},
                                                    {"bytes", "size"},
                                                    {"unified memory", "unified memory"},
                                                    {"srcmemkd", "srcmemtype"},
                                                    {"dstmemkd", "dstmemtype"},
                                                    {"corrid", "correlation_id"},
                                                    {"pid", "process id"},
                                                    {"grdx", "grid x"},
                                                    {"grdy", "grid y"},
                                                    {"grdz", "grid z"}});

std::int64_t nanoseconds_per(std::string unit) {
  if (unit.ends_with("sec")) unit.resize(unit.size() - 2);
  const std::int64_t nanoseconds =
      is_time_unit(unit) ? parse_time("1" + unit) / std::chrono::nanoseconds{1} : 0;
  if (nanoseconds == 0 || nanoseconds > 1'000'000'000)
    throw value_error(fmt::format(
        "Start and Duration need a unit from ns to s, in the header or below it, not {}", quote(unit)));
  return nanoseconds;
}

}  // namespace

table_layout::table_layout(const csv_row& header, char separator)
    : separator_(separator), width_(header.cells.size()) {
  for (std::size_t place = 0; place < width_; ++place) {
    const std::string_view text = header.cells[place];
    const std::size_t bracket = std::min(text.find('('), text.size());
    const std::string heading = lower(trim(text.substr(0, bracket)));
    for (std::size_t each = 0; each < columns_.size(); ++each) {
      placed_column& found = columns_.at(each);
      if (found.place || std::ranges::count(headings.at(each), heading) == 0) continue;
      found.place = place;
      if (text.ends_with(')') && bracket < text.size())
        found.unit = trim(text.substr(bracket + 1, text.size() - bracket - 2));
    }
  }
  is_nvprof_ = (*this)[column::start].unit.empty();
}

std::optional<table_layout> table_layout::headed_by(std::string_view line) {
  if (lower(line).find("duration") == std::string::npos) return std::nullopt;
  for (const char separator : std::string_view(",;\t|")) {
    csv_row row;
    csv_reader(line, separator).next(row);
    table_layout layout(row, separator);
    const auto is_there = [&](column wanted) { return layout[wanted].place.has_value(); };
    if (std::ranges::all_of(std::array{column::start, column::length, column::name, column::stream},
                            is_there))
      return layout;
  }
  return std::nullopt;
}

void table_layout::settle_units(const csv_row& first) {
  for (std::size_t each = 0; is_nvprof_ && each < columns_.size(); ++each)
    columns_.at(each).unit = cell(first, static_cast<column>(each));
  start_ns_ = nanoseconds_per((*this)[column::start].unit);
  length_ns_ = nanoseconds_per((*this)[column::length].unit);
}

bool table_layout::holds_whole_numbers(column wanted) const {
  // nvprof writes decimals in every unit.
  if (wanted == column::start || wanted == column::length) return !is_nvprof_ && unit_ns(wanted) == 1;
  return wanted != column::size || (!is_nvprof_ && (*this)[wanted].unit == "B");
}

std::string_view table_layout::cell(const csv_row& row, column wanted) const {
  const std::size_t place = (*this)[wanted].place.value_or(row.cells.size());
  if (place >= row.cells.size() || row.cells[place] == "None" || row.cells[place] == "-") return {};
  return row.cells[place];
}

std::string table_layout::number(const csv_row& row, column wanted) const {
  std::string text(cell(row, wanted));
  if (separator_ != ',' && std::ranges::count(text, ',') == 1) std::ranges::replace(text, ',', '.');
  return text;
}

double table_layout::amount(const csv_row& row, column wanted) const {
  return cell(row, wanted).empty() ? 0 : parse_number(number(row, wanted), 0, 1e15);
}

std::int64_t table_layout::nanoseconds(const csv_row& row, column start_or_length) const {
  return nanoseconds_in(number(row, start_or_length), unit_ns(start_or_length));
}

double table_layout::bytes(const csv_row& row, column size_or_migrated) const {
  const std::string text = number(row, size_or_migrated);
  if (text.empty()) return 0;
  // The column of unified memory holds other things than sizes too, so a cell may have a unit of its own.
  const std::size_t digits = text.ends_with('B') ? text.find_last_of("0123456789.") + 1 : text.size();
  std::string unit =
      digits < text.size() ? std::string(trim(text.substr(digits))) : (*this)[size_or_migrated].unit;
  if (is_nvprof_ && unit.size() == 2) unit.insert(1, "i");  // Its MB is 2^20.
  const double each = unit.empty() ? 1 : static_cast<double>(parse_size("1" + unit).count);
  return each * parse_number(text.substr(0, digits), 0, 1e15);
}

}  // namespace dovetail::detail
