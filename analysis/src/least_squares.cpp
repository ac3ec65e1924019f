// Levenberg and Marquardt's method, projected onto its bounds. Eigen's own takes no bounds, and takes slopes
// over steps that vanish in a simulator's whole picoseconds.

#include "dovetail/analysis/internal/least_squares.hpp"

#include <Eigen/Cholesky>

namespace dovetail::detail {

std::vector<double> least_squares(const residual_function& residuals, std::vector<double> start,
                                  double step) {
  using Eigen::MatrixXd;
  using Eigen::VectorXd;
  constexpr int most_rounds = 40;
  constexpr double most_damping = 1e4;
  const auto residuals_at = [&](const VectorXd& point) -> VectorXd {
    const std::vector<double> values = residuals({point.data(), start.size()});
    return Eigen::Map<const VectorXd>(values.data(), std::ssize(values));
  };

  VectorXd best = Eigen::Map<const VectorXd>(start.data(), std::ssize(start));
  VectorXd misses = residuals_at(best);
  double damping = 1e-2;
  for (int round = 0; round < most_rounds && damping < most_damping; ++round) {
    MatrixXd slopes(misses.size(), best.size());
    for (Eigen::Index at = 0; at < best.size(); ++at) {
      slopes.col(at) = (residuals_at(best + step * VectorXd::Unit(best.size(), at)) - misses) / step;
      if (best(at) == 0 && slopes.col(at).dot(misses) > 0) slopes.col(at).setZero();  // Held at its bound.
    }
    const MatrixXd normal = slopes.transpose() * slopes;
    const MatrixXd brake = MatrixXd::Identity(best.size(), best.size()) * (normal.diagonal().mean() + 1e-30);
    for (; damping < most_damping; damping *= 8) {
      const VectorXd next =
          (best - MatrixXd(normal + damping * brake).ldlt().solve(slopes.transpose() * misses)).cwiseMax(0);
      const VectorXd next_misses = residuals_at(next);
      if (next_misses.squaredNorm() >= misses.squaredNorm() * (1 - 1e-6)) continue;
      best = next;
      misses = next_misses;
      damping /= 8;
      break;
    }
  }
  return {best.begin(), best.end()};
}

}  // namespace dovetail::detail
