#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "dovetail/analysis/internal/trace.hpp"
#include "dovetail/model/internal/csv.hpp"

namespace dovetail::detail {

// clang-format off
enum class column : std::uint8_t {
  start, length, name, stream, device, size, migrated, source, target, id, process, grid_x, grid_y, grid_z
};
// clang-format on

/// One table of a GPU trace, and the row of it that was read last. `nsys stats` has the units in its header,
/// and nvprof in a row below that. Its functions throw `value_error`.
class trace_table {
public:
  /// None unless the line is the header of a GPU trace.
  [[nodiscard]] static std::optional<trace_table> headed_by(std::string_view line);

  [[nodiscard]] std::size_t width() const { return width_; }
  [[nodiscard]] bool is_nvprof() const { return is_nvprof_; }

  /// Makes the line the current row. False if it is blank, or gives the units.
  bool read(std::string_view line);
  [[nodiscard]] const csv_row& row() const { return row_; }

  /// Refuses numbers that a spreadsheet has rewritten so that they would be misread: with marks between
  /// thousands, or rounded to a few digits and an exponent.
  void check_numbers();

  /// Empty if the cell is missing or unused.
  [[nodiscard]] std::string_view operator[](column wanted) const;
  [[nodiscard]] bool has(column wanted) const { return !(*this)[wanted].empty(); }
  /// Whether the cell holds a number of any spelling but one with spaces or apostrophes.
  [[nodiscard]] bool has_number(column wanted) const;
  /// 0 if the cell is empty.
  [[nodiscard]] double amount(column wanted) const;
  [[nodiscard]] std::int64_t nanoseconds(column start_or_length) const;
  [[nodiscard]] byte_count bytes() const;

private:
  struct placed_column {
    std::size_t place = SIZE_MAX;
    std::string unit;
    std::int64_t unit_ns = 0;  ///< Of a time, once the units are known.
  };

  trace_table(std::string_view header, char separator);

  [[nodiscard]] const placed_column& about(column wanted) const {
    return columns_.at(static_cast<std::size_t>(wanted));
  }
  [[nodiscard]] std::string number(column wanted) const;
  void check_marks(column wanted);

  std::array<placed_column, static_cast<std::size_t>(column::grid_z) + 1> columns_;
  csv_row row_;
  char separator_;
  std::size_t width_ = 0;
  bool is_nvprof_ = false;
  std::string with_point_;  ///< The first number that has a point.
  std::string with_comma_;  ///< The first number that has a comma.
  char decimal_mark_ = 0;   ///< The mark that a whole number has shown not to stand between thousands.
};

/// A stream runs one command at a time. Throws `value_error` if a table's times say otherwise, because they
/// were rounded or because its rows come from several processes.
void check_table_times(const trace& table);

}  // namespace dovetail::detail
