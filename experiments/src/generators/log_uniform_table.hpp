#pragma once

#include <array>
#include <cmath>
#include <cstdint>

namespace dovetail::experiments {

/// Gives the whole part of `least * pow(most / least, fraction) + offset`, several times as fast as `pow`
/// does. It estimates the power from a table and a short series, and calls `pow` only where the estimate is
/// too near a whole number to decide. That holds for `most` up to 100,000 and up to 50 times `least`.
class log_uniform_table {
public:
  log_uniform_table(double least, double most, double offset = 0)
      : least_(least), ratio_(most / least), offset_(offset) {
    for (std::size_t step = 0; step < steps; ++step)
      values_.at(step) = exact(static_cast<double>(step) / steps);
  }

  /// The fraction is at least 0, and below 1.
  [[nodiscard]] std::int64_t whole_at(double fraction) const {
    constexpr double margin = 0.002;  // The estimate is off by less than half of this.
    const auto step = static_cast<std::int64_t>(fraction * steps);
    const double rest = (fraction * steps - static_cast<double>(step)) * log_of_step_;
    const double estimate = values_[step] * (1 + rest * (1 + rest / 2)) + offset_;
    const auto whole = static_cast<std::int64_t>(estimate - margin);
    return whole == static_cast<std::int64_t>(estimate + margin)
               ? whole
               : static_cast<std::int64_t>(exact(fraction) + offset_);
  }

private:
  static constexpr std::size_t steps = 1'024;

  [[nodiscard]] double exact(double fraction) const { return least_ * std::pow(ratio_, fraction); }

  double least_;
  double ratio_;
  double offset_;
  double log_of_step_ = std::log(ratio_) / steps;
  std::array<double, steps> values_{};
};

}  // namespace dovetail::experiments
