#include "trace_readers/trace_table.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include <fmt/core.h>

#include "dovetail/model/internal/number_marks.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "trace_readers/trace_words.hpp"

namespace dovetail::detail {
namespace {

using heading_list = std::array<std::string_view, static_cast<std::size_t>(column::grid_z) + 1>;

// By column.
constexpr heading_list nsys_headings{"start", "duration",       "name",     "strm",     "device",
                                     "bytes", "unified memory", "srcmemkd", "dstmemkd", "corrid",
                                     "pid",   "grdx",           "grdy",     "grdz"};
constexpr heading_list nvprof_headings{
    "start",      "duration",   "name",           "stream",     "device", "size",   "unified memory",
    "srcmemtype", "dstmemtype", "correlation_id", "process id", "grid x", "grid y", "grid z"};

constexpr std::string_view decimal_digits = "0123456789";

std::int64_t nanoseconds_per(std::string unit) {
  if (unit.ends_with("sec")) unit.resize(unit.size() - 2);
  const std::int64_t nanoseconds =
      is_time_unit(unit) ? parse_time("1" + unit) / std::chrono::nanoseconds{1} : 0;
  if (nanoseconds == 0 || nanoseconds > 1'000'000'000)
    throw value_error(fmt::format(
        "Start and Duration need a unit from ns to s, in the header or below it, not {}", quote(unit)));
  return nanoseconds;
}

/// What the last digit of a number such as 1.23457E+11 is worth. It is 0 without an exponent, and for one as
/// short as 1.5e6, which programs write for round numbers.
double last_digit_of(std::string_view cell) {
  const std::size_t letter = cell.find_first_of("eE");
  if (letter == std::string_view::npos) return 0;
  const std::size_t mark = cell.find_first_of(".,");
  const int decimals = mark < letter ? static_cast<int>(letter - mark - 1) : 0;
  std::string_view digits = cell.substr(letter + 1);
  if (digits.starts_with('+')) digits.remove_prefix(1);
  int exponent = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), exponent);
  return decimals < 2 ? 0 : std::pow(10.0, static_cast<double>(exponent) - decimals);
}

[[noreturn]] void refuse_marks(std::string_view numbers) {
  throw value_error(fmt::format(
      "{} has marks between thousands; save the table without them, or use the profiler's own file",
      numbers));
}

}  // namespace

trace_table::trace_table(std::string_view header, char separator) : separator_(separator) {
  csv_reader(header, separator).next(row_);
  width_ = row_.cells.size();
  for (std::size_t place = width_; place-- > 0;) {  // Of two columns with one heading, the first counts.
    const auto [name, unit] = split_title(row_.cells[place]);
    const std::string heading = lower(name);
    for (std::size_t each = 0; each < columns_.size(); ++each) {
      if (heading == nsys_headings.at(each) || heading == nvprof_headings.at(each))
        columns_.at(each) = {place, unit};
    }
  }
  is_nvprof_ = about(column::start).unit.empty();
}

std::optional<trace_table> trace_table::headed_by(std::string_view line) {
  if (lower(line).find("duration") == std::string::npos) return std::nullopt;
  for (const char separator : csv_separators) {
    trace_table table(line, separator);
    if (table.has(column::start) && table.has(column::length) && table.has(column::name) &&
        table.has(column::stream))
      return table;
  }
  return std::nullopt;
}

bool trace_table::read(std::string_view line) {
  if (!csv_reader(line, separator_).next(row_) || row_.is_blank()) return false;
  if (about(column::start).unit_ns > 0) return true;
  for (std::size_t at = 0; at < columns_.size(); ++at) {
    const auto each = static_cast<column>(at);
    placed_column& placed = columns_.at(at);
    if (is_nvprof_) placed.unit = (*this)[each];
    if (each == column::start || each == column::length) placed.unit_ns = nanoseconds_per(placed.unit);
  }
  return !is_nvprof_;
}

void trace_table::check_numbers() {
  using enum column;
  for (const column each : {start, length, size, stream, id, grid_x, grid_y, grid_z}) check_marks(each);
  for (const column each : {start, length}) {
    constexpr double too_coarse_ns = 2'000;
    const std::string_view cell = (*this)[each];
    if (last_digit_of(cell) * static_cast<double>(about(each).unit_ns) < too_coarse_ns || !has_number(each))
      continue;
    throw value_error(
        fmt::format("the {} {} is rounded, as a spreadsheet rounds long numbers; use the profiler's own file",
                    each == start ? "start" : "duration", quote(cell)));
  }
}

void trace_table::check_marks(column wanted) {
  const std::string_view cell = (*this)[wanted];
  const std::size_t at = cell.find_first_not_of(decimal_digits);
  if (at == 0 || at == std::string_view::npos || decimal_digits.find(cell.back()) == std::string_view::npos ||
      cell.find_first_not_of("0123456789.,_ '\u00a0\u202f\u2009\u2019") != std::string_view::npos)
    return;
  const char mark = cell[at];
  if ((mark != '.' && mark != ',') || at != cell.find_last_not_of(decimal_digits)) refuse_marks(quote(cell));

  // Counts, nanoseconds and bytes are whole numbers, but nvprof writes decimals in every unit.
  const bool has_unit = wanted == column::start || wanted == column::length || wanted == column::size;
  const bool is_whole =
      !has_unit || (!is_nvprof_ && (about(wanted).unit_ns == 1 || about(wanted).unit == "B"));
  const bool is_doubtful = mark == separator_ || (is_whole && mark != decimal_mark_);
  if (is_doubtful && readings_of(cell).is_ambiguous()) refuse_marks(quote(cell));
  if (is_whole) decimal_mark_ = mark;
  if (std::string& first = mark == '.' ? with_point_ : with_comma_; first.empty()) first = cell;
  if (!with_point_.empty() && !with_comma_.empty())
    refuse_marks(fmt::format("either {} or {}", quote(with_point_), quote(with_comma_)));
}

std::string_view trace_table::operator[](column wanted) const {
  const std::size_t place = about(wanted).place;
  if (place >= row_.cells.size() || row_.cells[place] == "None" || row_.cells[place] == "-") return {};
  return row_.cells[place];
}

bool trace_table::has_number(column wanted) const {
  const std::string_view cell = (*this)[wanted];
  return cell.find_first_of(decimal_digits) != std::string_view::npos &&
         cell.find_first_not_of("0123456789.,eE+-") == std::string_view::npos;
}

std::string trace_table::number(column wanted) const {
  std::string text((*this)[wanted]);
  if (separator_ != ',' && std::ranges::count(text, ',') == 1) std::ranges::replace(text, ',', '.');
  return text;
}

double trace_table::amount(column wanted) const {
  return has(wanted) ? parse_number(number(wanted), 0, 1e15) : 0;
}

std::int64_t trace_table::nanoseconds(column start_or_length) const {
  return nanoseconds_in(number(start_or_length), about(start_or_length).unit_ns);
}

byte_count trace_table::bytes() const {
  const column given = has(column::size) ? column::size : column::migrated;
  if (!has(given)) return {};
  // The column of unified memory holds other things than sizes too, so a cell may have a unit of its own.
  const std::string text = number(given);
  const std::string_view own_unit = text.ends_with('B') ? unit_of(text) : "";
  std::string unit(own_unit.empty() ? about(given).unit : own_unit);
  if (is_nvprof_ && unit.size() == 2) unit.insert(1, "i");  // Its MB is 2^20.
  const double count = static_cast<double>(parse_size("1" + unit).count) *
                       parse_number(text.substr(0, text.size() - own_unit.size()), 0, 1e15);
  return {static_cast<std::uint64_t>(std::min(std::round(count), 1e18))};
}

}  // namespace dovetail::detail
