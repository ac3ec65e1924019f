#include "charts/value_axis.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

namespace dovetail::detail {

double round_step(double rough) {
  const double power = std::pow(10, std::floor(std::log10(rough)));
  for (const double factor : {1, 2, 5}) {
    if (rough <= factor * power) return factor * power;
  }
  return 10 * power;
}

std::string value_label(double value) {
  const double size = std::abs(value);
  if (size < 1e-9) return "0";
  const int decimals = std::max(0, 3 - static_cast<int>(std::floor(std::log10(size))));
  std::string digits = fmt::format("{:.{}f}", size, decimals);
  if (decimals > 0) digits.erase(digits.find_last_not_of('0') + 1);
  if (digits.ends_with('.')) digits.pop_back();
  for (std::size_t end = digits.size(); decimals == 0 && end > 3; end -= 3) digits.insert(end - 3, ",");
  return (value < 0 ? "-" : "") + digits;
}

std::string tick_label(double value) {
  const double size = std::abs(value);
  if (size >= 1e9) return value_label(value / 1e9) + 'G';
  return size >= 1e6 ? value_label(value / 1e6) + 'M' : value_label(value);
}

value_axis::value_axis(double least, double most)
    : step_(round_step(std::max({most - least, std::abs(most) / 100, most == 0 ? 5.0 : 0.0}) / 5)),
      least_(step_ * std::floor(least / step_)),
      most_(std::max(least_ + step_, step_ * std::ceil(most / step_))) {}

value_axis value_axis::logarithmic(double least, double most) {
  value_axis axis(0, 0);
  axis.step_ = 1;
  axis.least_ = std::floor(std::log10(least));
  axis.most_ = std::max(axis.least_ + 1, std::ceil(std::log10(most)));
  axis.is_logarithmic_ = true;
  return axis;
}

double value_axis::fraction_of(double value) const {
  return ((is_logarithmic_ ? std::log10(value) : value) - least_) / (most_ - least_);
}

std::vector<double> value_axis::ticks() const {
  std::vector<double> all;
  for (long count = 0; count <= std::lround((most_ - least_) / step_); ++count) {
    const double tick = step_ * (std::round(least_ / step_) + static_cast<double>(count));
    all.push_back(is_logarithmic_ ? std::pow(10, tick) : tick);
  }
  return all;
}

}  // namespace dovetail::detail
