#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <compare>
#include <cstdint>

namespace dovetail {

/// Whole picoseconds, so that simultaneous events tie exactly. Also a point in time, counted from a run's
/// start.
using duration = std::chrono::duration<std::int64_t, std::pico>;

/// In microseconds.
constexpr double to_us(duration time) { return static_cast<double>(time.count()) / 1e6; }
/// Rounds to the nearest picosecond.
inline duration from_us(double microseconds) { return duration{std::llround(microseconds * 1e6)}; }

/// A size. It is a type of its own, so that it cannot be taken for a count of elements.
struct byte_count {
  std::uint64_t count = 0;

  constexpr byte_count& operator+=(byte_count other) {
    count += other.count;
    return *this;
  }
  constexpr byte_count& operator-=(byte_count other) {
    count -= other.count;
    return *this;
  }
  friend constexpr byte_count operator+(byte_count a, byte_count b) { return a += b; }
  friend constexpr byte_count operator-(byte_count a, byte_count b) { return a -= b; }
  friend constexpr auto operator<=>(byte_count, byte_count) = default;
};

constexpr byte_count kibibytes(std::uint64_t count) { return {count << 10U}; }
constexpr byte_count mebibytes(std::uint64_t count) { return {count << 20U}; }

/// A rate of moving bytes.
struct bandwidth {
  double bytes_per_second = 0;

  /// How long so many take. The rate must be above 0.
  [[nodiscard]] duration time_for(byte_count bytes) const {
    // It rounds as `std::llround` does, which is a slow call.
    const double picoseconds = static_cast<double>(bytes.count) * 1e12 / bytes_per_second;
    const auto whole = static_cast<std::int64_t>(std::min(picoseconds, 0x1p62));
    return duration{picoseconds - static_cast<double>(whole) >= 0.5 ? whole + 1 : whole};
  }
  friend constexpr auto operator<=>(bandwidth, bandwidth) = default;
};

}  // namespace dovetail
