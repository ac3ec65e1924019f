#pragma once

#include <optional>
#include <span>
#include <vector>

#include "dovetail/model/units.hpp"

namespace dovetail::detail {

// All of these need at least one value.

/// Interpolates between neighbours.
[[nodiscard]] double quantile(std::vector<double> values, double fraction);
[[nodiscard]] double median(std::vector<double> values);
[[nodiscard]] duration median(std::span<const duration> times);

/// The interquartile range, in percent of the median.
[[nodiscard]] double spread_percent(std::span<const duration> times);

[[nodiscard]] double geometric_mean(std::span<const double> values);

struct estimate {
  double mean = 0;
  std::optional<double>
      margin;  ///< Half of the mean's 95% confidence interval, by Student's t. None from one value.
};

[[nodiscard]] estimate estimate_mean(std::span<const double> values);

/// Spearman's. Ties share their ranks; there is none if all values of one side tie.
[[nodiscard]] std::optional<double> rank_correlation(std::span<const double> one,
                                                     std::span<const double> other);

}  // namespace dovetail::detail
