// Iteratively reweighted least squares in two stages. Least absolute deviations find the bulk of the samples
// from any start; Tukey's biweight, which needs a good start, then drops the wild ones altogether.

#include "dovetail/analysis/internal/robust_fit.hpp"

#include <Eigen/Cholesky>

#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/model/errors.hpp"

namespace dovetail::detail {
namespace {

using Eigen::ArrayXd;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr int absolute_rounds = 60;
constexpr int biweight_rounds = 20;
constexpr double biweight_cutoff =
    4.685 * 1.4826;  // In median absolute deviations; 95% efficient on normal noise.

double median_of(const ArrayXd& values) { return median(std::vector<double>(values.begin(), values.end())); }

}  // namespace

std::vector<double> robust_fit(std::span<const sample> samples) {
  if (samples.empty()) throw run_error("there are no samples to fit");
  MatrixXd factors(std::ssize(samples), std::ssize(samples.front().factors));
  VectorXd values(factors.rows());
  for (Eigen::Index row = 0; row < factors.rows(); ++row) {
    const sample& each = samples[static_cast<std::size_t>(row)];
    factors.row(row) = Eigen::Map<const VectorXd>(each.factors.data(), factors.cols()) / each.scale;
    values(row) = each.value / each.scale;
  }
  // Bytes beside microseconds would ruin the normal equations, so each column is brought to length 1.
  const VectorXd lengths = factors.colwise().norm();
  factors = factors * lengths.cwiseInverse().asDiagonal();
  const MatrixXd plain = factors.transpose() * factors;
  if (!plain.allFinite() || plain.ldlt().vectorD().minCoeff() < 1e-10) {
    throw run_error("the samples do not tell the coefficients apart");
  }

  VectorXd fit;
  const auto solve = [&](const ArrayXd& weights) -> ArrayXd {
    const MatrixXd weighted = factors.transpose() * weights.matrix().asDiagonal();
    fit = MatrixXd(weighted * factors).ldlt().solve(weighted * values);
    return (values - factors * fit).array().abs();
  };
  const double resolution = 1e-7 * median_of(values.array().abs()) + 1e-30;
  ArrayXd misses = solve(ArrayXd::Ones(values.size()));
  for (int round = 0; round < absolute_rounds; ++round) misses = solve(misses.max(resolution).inverse());

  // The anchor keeps the system solvable even if every sample that bears on one coefficient drifts out.
  const double cutoff = biweight_cutoff * std::max(median_of(misses), resolution);
  const ArrayXd anchor = (misses <= cutoff).cast<double>() * 1e-6;
  for (int round = 0; round < biweight_rounds; ++round) {
    misses = solve((1 - (misses / cutoff).min(1).square()).square() + anchor);
  }
  fit = fit.cwiseQuotient(lengths);
  return {fit.begin(), fit.end()};
}

}  // namespace dovetail::detail
