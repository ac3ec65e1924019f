// The built-in kernels on arrays of 1 GiB, against a device-to-device copy.

#include <fmt/core.h>

#include "dovetail/kernels/internal/studies.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "experiments/benchmarks/benchmarks.hpp"

namespace dovetail::experiments {

void benchmark_kernels(const benchmark& /*bench*/) {
  constexpr std::uint64_t side = 4096;
  const auto results = detail::time_real_kernels(std::uint64_t{1} << 28U, side, 21);
  for (const detail::timed_variant& each : results) {
    const std::string rate =
        each.name == "matmul"
            ? fmt::format("{:.1f} T multiply-adds/s at a side of {}",
                          side * side * side / to_us(each.time) / 1e6, side)
            : fmt::format("{}, {:.1f}% of the copy's", detail::pretty(each.rate()),
                          100 * each.rate().bytes_per_second / results.front().rate().bytes_per_second);
    fmt::print("{:22} {:>10}  {}\n", each.name, detail::pretty(each.time), rate);
  }
}

}  // namespace dovetail::experiments
