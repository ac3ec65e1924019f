#include "dovetail/analysis/internal/statistics.hpp"

#include <algorithm>
#include <cmath>

#include <boost/math/distributions/students_t.hpp>

namespace dovetail::detail {
namespace {

std::vector<double> in_us(std::span<const duration> times) {
  std::vector<double> values(times.size());
  std::ranges::transform(times, values.begin(), to_us);
  return values;
}

}  // namespace

double quantile(std::vector<double> values, double fraction) {
  std::ranges::sort(values);
  const double rank = fraction * static_cast<double>(values.size() - 1);
  const double below = std::floor(rank);
  return std::lerp(values.at(static_cast<std::size_t>(below)),
                   values.at(static_cast<std::size_t>(std::ceil(rank))), rank - below);
}

double median(std::vector<double> values) { return quantile(std::move(values), 0.5); }

duration median(std::span<const duration> times) { return from_us(median(in_us(times))); }

double spread_percent(std::span<const duration> times) {
  const std::vector<double> values = in_us(times);
  const double middle = median(values);
  return middle == 0 ? 0 : 100 * (quantile(values, 0.75) - quantile(values, 0.25)) / middle;
}

double geometric_mean(std::span<const double> values) {
  double sum = 0;
  for (const double value : values) sum += std::log(value);
  return std::exp(sum / static_cast<double>(values.size()));
}

estimate estimate_mean(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  estimate result{.mean = values.front()};
  for (const double each : values) result.mean += (each - values.front()) / count;  // Exact if all are equal.
  if (values.size() < 2) return result;
  double squares = 0;
  for (const double each : values) squares += (each - result.mean) * (each - result.mean);
  result.margin = boost::math::quantile(boost::math::students_t(count - 1), 0.975) *
                  std::sqrt(squares / (count - 1) / count);
  return result;
}

std::optional<double> rank_correlation(std::span<const double> one, std::span<const double> other) {
  // A value's rank, counted from the middle one, is half of this.
  const auto lead = [](std::span<const double> values, double value) {
    return static_cast<double>(std::ranges::count_if(values, [&](double each) { return each < value; }) -
                               std::ranges::count_if(values, [&](double each) { return each > value; }));
  };
  double product = 0;
  double one_square = 0;
  double other_square = 0;
  for (std::size_t at = 0; at < one.size(); ++at) {
    const double x = lead(one, one[at]);
    const double y = lead(other, other[at]);
    product += x * y;
    one_square += x * x;
    other_square += y * y;
  }
  if (one_square == 0 || other_square == 0) return std::nullopt;
  return product / std::sqrt(one_square * other_square);
}

}  // namespace dovetail::detail
