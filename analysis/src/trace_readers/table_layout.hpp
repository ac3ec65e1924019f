#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "dovetail/model/internal/csv.hpp"

namespace dovetail::detail {

enum class column : std::uint8_t {
  start,
  length,
  name,
  stream,
  device,
  size,
  migrated,
  source,
  target,
  id,
  process,
  grid_x,
  grid_y,
  grid_z
};

/// Where the columns of a GPU trace's table are, and their units. `nsys stats` has those in its header, and
/// nvprof in a row below that. Its functions throw `value_error`.
class table_layout {
public:
  /// None unless the line is the header of a GPU trace.
  [[nodiscard]] static std::optional<table_layout> headed_by(std::string_view line);

  [[nodiscard]] char separator() const { return separator_; }
  [[nodiscard]] std::size_t width() const { return width_; }
  [[nodiscard]] bool is_nvprof() const { return is_nvprof_; }

  /// From the header, or for nvprof from this first row below it. The numbers below need them.
  void settle_units(const csv_row& first);
  [[nodiscard]] bool has_units() const { return start_ns_ > 0; }

  [[nodiscard]] std::int64_t unit_ns(column start_or_length) const {
    return start_or_length == column::start ? start_ns_ : length_ns_;
  }
  /// As counts, nanoseconds and bytes are.
  [[nodiscard]] bool holds_whole_numbers(column wanted) const;

  /// Empty if it is missing or unused.
  [[nodiscard]] std::string_view cell(const csv_row& row, column wanted) const;
  /// 0 if it is empty.
  [[nodiscard]] double amount(const csv_row& row, column wanted) const;
  [[nodiscard]] std::int64_t nanoseconds(const csv_row& row, column start_or_length) const;
  [[nodiscard]] double bytes(const csv_row& row, column size_or_migrated) const;

private:
  struct placed_column {
    std::optional<std::size_t> place;
    std::string unit;
  };

  table_layout(const csv_row& header, char separator);

  [[nodiscard]] const placed_column& operator[](column wanted) const {
    return columns_.at(static_cast<std::size_t>(wanted));
  }
  [[nodiscard]] std::string number(const csv_row& row, column wanted) const;

  std::array<placed_column, static_cast<std::size_t>(column::grid_z) + 1> columns_;
  char separator_;
  std::size_t width_;
  bool is_nvprof_ = false;
  std::int64_t start_ns_ = 0;
  std::int64_t length_ns_ = 0;
};

}  // namespace dovetail::detail
