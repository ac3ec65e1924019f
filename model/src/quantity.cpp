#include "dovetail/model/internal/quantity.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include <fmt/core.h>

#include "dovetail/model/internal/number_marks.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {
namespace {

// Micro comes as the micro sign, as the Greek mu, and as the capital that is made of either.
// clang-format off
constexpr auto time_units = std::to_array<unit_scale>({
    {"us", 1e6}, {"ms", 1e9}, {"ns", 1e3}, {"ps", 1}, {"s", 1e12}, {"min", 60e12},
    {"\u00b5s", 1e6}, {"\u03bcs", 1e6}, {"\u039cs", 1e6},
    {"\u00b5sec", 1e6}, {"\u03bcsec", 1e6}, {"\u039csec", 1e6},
    {"nsec", 1e3}, {"usec", 1e6}, {"msec", 1e9}, {"sec", 1e12},
    {"nanosecond", 1e3}, {"microsecond", 1e6}, {"millisecond", 1e9}, {"second", 1e12}, {"minute", 60e12}});

constexpr auto size_units = std::to_array<unit_scale>({
    {"b", 1}, {"mb", 1e6}, {"mib", 0x1p20}, {"kb", 1e3}, {"kib", 0x1p10},
    {"gb", 1e9}, {"gib", 0x1p30}, {"tb", 1e12}, {"tib", 0x1p40}, {"pb", 1e15},
    {"byte", 1}, {"kbyte", 1e3}, {"mbyte", 1e6}, {"gbyte", 1e9},
    {"kilobyte", 1e3}, {"megabyte", 1e6}, {"gigabyte", 1e9},
    {"kibibyte", 0x1p10}, {"mebibyte", 0x1p20}, {"gibibyte", 0x1p30}});
// clang-format on

constexpr std::string_view time_hint = "ns, us, ms or s";
constexpr std::string_view size_hint = "B, KB, MB, GB, TB, KiB, MiB, GiB or TiB";

/// In any letter case. A unit that is spelt out may be plural.
std::optional<double> scale_of(std::span<const unit_scale> units, std::string_view name) {
  const auto small = [](char letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; };
  if (name.size() > 3 && small(name.back()) == 's' &&
      std::string_view("cdeCDE").find(name.end()[-2]) != std::string_view::npos)
    name.remove_suffix(1);
  for (const unit_scale& each : units) {
    if (std::ranges::equal(name, each.name, {}, small)) return each.scale;
  }
  return std::nullopt;
}

struct quantity {
  double number = 0;
  std::string_view unit;
};

/// Gives what follows the number untrimmed.
std::optional<quantity> scan_plain(std::string_view text) {
  double number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  if (error == std::errc::invalid_argument) return std::nullopt;
  return quantity{error == std::errc{} ? number : HUGE_VAL, {rest, text.end()}};
}

/// A lone point is a decimal point. A lone comma is a decimal comma, unless it could as well mark thousands.
std::optional<quantity> scan_marked(std::string_view text, bool refuses_doubt) {
  const number_readings readings = readings_of(text);
  if (refuses_doubt && readings.is_ambiguous()) throw value_error(describe_ambiguity(text));
  const std::optional<std::string>& plain = readings.with_point ? readings.with_point : readings.with_comma;
  const auto value = plain ? scan_plain(*plain) : std::nullopt;
  if (!value) return std::nullopt;
  return quantity{value->number, text.substr(text.size() - value->unit.size())};
}

std::optional<quantity> scan(std::string_view text, bool refuses_doubt) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  auto value = scan_plain(text);
  if (!value || continues_number(value->unit)) value = scan_marked(text, refuses_doubt);
  if (value) value->unit = trim(value->unit);
  return value;
}

[[noreturn]] void refuse_value(std::string_view text, std::string_view cause) {
  throw value_error(fmt::format("{} {}", quote(text), cause));
}

quantity scan_finite(std::string_view text) {
  const auto value = scan(text, true);
  if (!value) refuse_value(text, "is not a number such as 1500 or 1.5");
  if (std::isnan(value->number)) refuse_value(text, "is not a number (NaN)");
  if (std::isinf(value->number)) refuse_value(text, "is not a finite number");
  return *value;
}

quantity scan_amount(std::string_view text) {
  const quantity value = scan_finite(text);
  if (value.number < 0) refuse_value(text, "is negative");
  return value;
}

double bytes_in(std::string_view name, std::string_view text) {
  const auto scale = scale_of(size_units, name);
  if (!scale)
    refuse_value(text, fmt::format("has the unknown unit {}; sizes are in {}", quote(name), size_hint));
  if (name.size() > 1 && name.back() == 'b' && name.front() < 'a')
    refuse_value(text, "could mean bits; write bytes with a capital B");
  return *scale;
}

}  // namespace

duration from_seconds(double seconds) {
  if (!(seconds * 1e6 <= to_us(max_time)))
    throw value_error("the work would take more than 10 days, which is the limit");
  return from_us(seconds * 1e6);
}

std::span<const unit_scale> time_unit_scales() { return time_units; }

bool is_time_unit(std::string_view unit) { return scale_of(time_units, unit).has_value(); }
bool is_size_unit(std::string_view unit) { return scale_of(size_units, unit).has_value(); }

std::string_view unit_of(std::string_view text) { return scan(text, false).value_or(quantity{}).unit; }

duration parse_time(std::string_view text) {
  const auto [number, name] = scan_amount(text);
  if (name.empty()) {
    if (number == 0) return {};
    throw value_error(
        fmt::format("the time {} needs a unit: {}, as in \"{} us\"", quote(text), time_hint, number));
  }
  const auto scale = scale_of(time_units, name);
  if (!scale)
    refuse_value(text, fmt::format("has the unknown unit {}; times are in {}", quote(name), time_hint));
  if (number * *scale > static_cast<double>(max_time.count()))
    refuse_value(text, "is longer than 10 days, which is the limit");
  return duration{std::llround(number * *scale)};
}

byte_count parse_size(std::string_view text) {
  const auto [number, name] = scan_amount(text);
  const double scale = name.empty() ? 1 : bytes_in(name, text);
  if (scale == 1 && number != std::floor(number))
    refuse_value(text, "is not a whole number of bytes; is its unit missing?");
  if (number * scale > static_cast<double>(max_size.count))
    refuse_value(text, "is larger than 1 PB, which is the limit");
  return {static_cast<std::uint64_t>(std::llround(number * scale))};
}

bandwidth parse_bandwidth(std::string_view text) {
  const auto [number, name] = scan_amount(text);
  if (!lower(name).ends_with("/s")) {
    throw value_error(fmt::format("the rate {} needs a unit such as GB/s or GiB/s", quote(text)));
  }
  const double rate = std::round(number * bytes_in(trim(name.substr(0, name.size() - 2)), text));
  if (rate < 1 || rate > 1e18) refuse_value(text, "is not from 1 B/s to 1000 PB/s");
  return {rate};
}

double parse_flop_rate(std::string_view text) {
  static constexpr auto units = std::to_array<unit_scale>(
      {{"flop", 1}, {"kflop", 1e3}, {"mflop", 1e6}, {"gflop", 1e9}, {"tflop", 1e12}, {"pflop", 1e15}});
  auto [number, name] = scan_amount(text);
  if (lower(name).ends_with("/s")) name.remove_suffix(2);
  if (lower(name).ends_with('s')) name.remove_suffix(1);
  const auto scale = scale_of(units, name);
  if (!scale)
    throw value_error(fmt::format("the rate {} needs a unit such as GFLOPS or TFLOPS", quote(text)));
  if (number * *scale < 1) refuse_value(text, "is less than 1 FLOPS");
  return number * *scale;
}

double parse_number(std::string_view text, double least, double most) {
  const auto [number, name] = scan_finite(text);
  if (!name.empty() || number < least || number > most)
    refuse_value(text, fmt::format("is not a number from {} to {}", least, most));
  return number;
}

std::int64_t parse_integer(std::string_view text, std::int64_t least, std::int64_t most) {
  const auto [number, name] = scan_finite(text);
  if (!name.empty() || number != std::floor(number) || number < static_cast<double>(least) ||
      number > static_cast<double>(most))
    refuse_value(text, fmt::format("is not a whole number from {} to {}", least, most));
  return static_cast<std::int64_t>(number);
}

bool parse_flag(std::string_view text) {
  static constexpr std::array<std::string_view, 6> words{"false", "true", "no", "yes", "0", "1"};
  // As spreadsheets in other languages save them, and as people tick a column.
  static constexpr auto more = std::to_array<std::string_view>(
      {"falsch", "wahr", "faux", "vrai", "falso", "verdadero", "n", "y", "off", "on", "0.0", "1.0"});
  const std::string word = lower(trim(text));
  if (const auto* found = std::ranges::find(more, word); found != more.end())
    return (found - more.begin()) % 2 == 1;
  return word == "x" || choose("value", text, words) % 2 == 1;
}

std::string exact(duration time) { return fmt::format("{} us", to_us(time)); }
std::string exact(byte_count size) { return fmt::format("{} B", size.count); }

std::string exact(bandwidth rate) { return fmt::format("{} GB/s", rate.bytes_per_second / 1e9); }

std::string pretty(duration time) {
  const double us = to_us(time);
  if (std::abs(us) >= 1e7) return fmt::format("{:.3f} s", us / 1e6);
  if (std::abs(us) >= 1e5) return fmt::format("{:.2f} ms", us / 1e3);
  return fmt::format("{:.1f} us", us);
}

std::string pretty(byte_count size) {
  static constexpr std::array<std::string_view, 5> names{"B", "KiB", "MiB", "GiB", "TiB"};
  auto number = static_cast<double>(size.count);
  std::size_t step = 0;
  for (; number >= 1024 && step + 1 < names.size(); ++step) number /= 1024;
  return fmt::format("{:.4g} {}", number, names.at(step));
}

std::string pretty(bandwidth rate) { return fmt::format("{:.1f} GB/s", rate.bytes_per_second / 1e9); }

}  // namespace dovetail::detail
