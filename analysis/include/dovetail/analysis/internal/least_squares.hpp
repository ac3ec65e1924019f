#pragma once

#include <functional>
#include <span>
#include <vector>

namespace dovetail::detail {

using residual_function = std::function<std::vector<double>(std::span<const double> parameters)>;

/// The parameters near `start`, none negative, at which the residuals' sum of squares is least. Slopes are
/// taken over `step`. A parameter that changes no residual keeps its value.
[[nodiscard]] std::vector<double> least_squares(const residual_function& residuals, std::vector<double> start,
                                                double step);

}  // namespace dovetail::detail
