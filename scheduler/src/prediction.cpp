#include "dovetail/scheduler/internal/prediction.hpp"

#include <algorithm>
#include <numeric>

#include "dovetail/scheduler/internal/execution.hpp"
#include "simulation.hpp"

namespace dovetail {

std::size_t detail::median_position(std::span<const duration> makespans) {
  std::vector<std::size_t> sorted(makespans.size());
  std::iota(sorted.begin(), sorted.end(), std::size_t{0});
  std::ranges::stable_sort(sorted, {}, [&](std::size_t at) { return makespans[at]; });
  double mean = 0;
  for (const duration each : makespans) mean += to_us(each) / static_cast<double>(makespans.size());
  const std::size_t lower = sorted[(sorted.size() - 1) / 2];
  const std::size_t upper = sorted[sorted.size() / 2];
  return to_us(makespans[upper]) - mean < mean - to_us(makespans[lower]) - 1e-3 ? upper : lower;
}

timeline detail::predict_on(const clock_source& source, const schedule& planned, const machine& target) {
  std::size_t commands = 0;
  for (const task& each : planned.work.tasks) commands += each.commands.size();
  std::vector<execution> runs;
  const history_outcome median = median_history(commands, [&](std::uint32_t history) {
    simulator model(target, history, source);
    model.reserve(commands);
    runs.emplace_back(planned, target).run_on(model);
    return history_outcome{history, model.now(), model.was_contested()};
  });
  return std::move(runs[median.history]).finish();
}

timeline predict(const schedule& planned, const machine& target) {
  return detail::predict_on({}, planned, target);
}

}  // namespace dovetail
