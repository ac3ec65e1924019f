#pragma once

#include <span>
#include <vector>

namespace dovetail::detail {

struct sample {
  std::vector<double> factors;
  double value = 0;
  double scale = 1;  ///< How large its noise is beside that of the others. Must not depend on `value`.
};

/// The coefficients for which `value` is the sum of coefficient times factor. Wild samples get no weight at
/// all. Throws `run_error` if the samples cannot tell the coefficients apart.
[[nodiscard]] std::vector<double> robust_fit(std::span<const sample> samples);

}  // namespace dovetail::detail
