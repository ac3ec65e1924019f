#include "experiments/whatif/untraced.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::experiments {

std::vector<detail::traced_program> without_profiler(detail::traced_job job, detail::guess_set view,
                                                     untraced_pace pace, double earlier_speed) {
  std::vector<detail::traced_program> programs = detail::programs_of(job, view, earlier_speed);
  for (detail::traced_program& each : programs) {
    detail::take_out_profiler(each, view);
    if (pace.host != 1) detail::scale_host(each, pace.host);
    if (pace.device != 1) detail::scale_device(each, pace.device);
  }
  return programs;
}

/// The difference is shared out between the two sides by least squares on the logarithms: each takes a part
/// that grows with how much it matters to the time, and with how much it is known to vary from run to run.
untraced_pace fit_untraced(detail::traced_job job, detail::guess_set view, duration untraced) {
  constexpr double host_variance = 0.25 * 0.25;
  constexpr double device_variance = 0.02 * 0.02;
  constexpr double step = 0.02;
  const auto log_time = [&](double host, double device) {
    const duration time =
        simulate_program(without_profiler(job, view, {std::exp(host), std::exp(device)})).run.makespan;
    return std::log(to_us(std::max(time, duration{1})));
  };
  double host = 0;
  double device = 0;
  double miss = std::log(to_us(untraced)) - log_time(host, device);
  for (int round = 0; round < 10 && std::abs(miss) > 0.002; ++round) {
    const double by_host =
        std::clamp((log_time(host + step, device) - std::log(to_us(untraced)) + miss) / step, 0.0, 1.0);
    const double by_device = 1 - by_host;  // To slow both sides alike slows the whole as much.
    const double gain = (miss + by_host * host + by_device * device) /
                        (by_host * by_host * host_variance + by_device * by_device * device_variance);
    host = std::clamp(gain * by_host * host_variance, -3.0, 1.2);
    device = std::clamp(gain * by_device * device_variance, -0.3, 0.3);
    miss = std::log(to_us(untraced)) - log_time(host, device);
  }
  if (std::abs(miss) > 0.02) {
    throw input_error(
        fmt::format("{}: --untraced: {} is too far from the trace's span of {}; time the same stretch of the "
                    "program that was traced",
                    detail::printable(job.front().source->origin), detail::pretty(untraced),
                    detail::pretty(detail::span_of(job).length())));
  }
  return {std::exp(host), std::exp(device)};
}

}  // namespace dovetail::experiments
