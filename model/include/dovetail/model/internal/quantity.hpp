#pragma once

// Numbers with units, as users write them and as they are shown.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "dovetail/model/errors.hpp"
#include "dovetail/model/units.hpp"

namespace dovetail::detail {

/// A cause without a place. Whoever knows the place catches it and adds that.
struct value_error : input_error {
  using input_error::input_error;
};

/// These leave room to add up without overflow.
inline constexpr duration max_time = std::chrono::hours{24 * 10};
inline constexpr byte_count max_size{1'000'000'000'000'000};

/// Throws `value_error` past `max_time`.
[[nodiscard]] duration from_seconds(double seconds);

/// That many times as long, in whole nanoseconds.
[[nodiscard]] inline duration scaled_time(duration time, double factor) {
  return std::chrono::round<std::chrono::nanoseconds>(from_us(to_us(time) * factor));
}

struct unit_scale {
  std::string_view name;
  double scale;
};

/// The units of time in small letters, with their picoseconds.
[[nodiscard]] std::span<const unit_scale> time_unit_scales();

[[nodiscard]] bool is_time_unit(std::string_view unit);
[[nodiscard]] bool is_size_unit(std::string_view unit);

/// What follows the number, if the text starts with one.
[[nodiscard]] std::string_view unit_of(std::string_view text);

[[nodiscard]] duration parse_time(std::string_view text);
[[nodiscard]] byte_count parse_size(std::string_view text);
[[nodiscard]] bandwidth parse_bandwidth(std::string_view text);
[[nodiscard]] double parse_flop_rate(std::string_view text);
[[nodiscard]] double parse_number(std::string_view text, double least, double most);
[[nodiscard]] std::int64_t parse_integer(std::string_view text, std::int64_t least, std::int64_t most);
[[nodiscard]] bool parse_flag(std::string_view text);

/// Parses back to the same value.
[[nodiscard]] std::string exact(duration time);
[[nodiscard]] std::string exact(byte_count size);
[[nodiscard]] std::string exact(bandwidth rate);

/// Rounded for reading.
[[nodiscard]] std::string pretty(duration time);
[[nodiscard]] std::string pretty(byte_count size);
[[nodiscard]] std::string pretty(bandwidth rate);

}  // namespace dovetail::detail
