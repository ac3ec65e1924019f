#include "dovetail/scheduler/internal/prediction.hpp"

#include <algorithm>
#include <numeric>

#include "dovetail/scheduler/internal/execution.hpp"
#include "with_simulator.hpp"

namespace dovetail {

std::size_t detail::median_position(std::span<const duration> makespans) {
  if (makespans.size() == 1) return 0;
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
  std::vector<timeline> runs;
  for (bool is_contested = true; is_contested && runs.size() < histories;) {
    with_simulator(source, target, static_cast<std::uint32_t>(runs.size()), [&](auto& model) {
      execution once(planned, target);
      model.reserve(once.commands());
      runs.push_back(std::move(once).run(model));
      if (runs.size() == 1)
        is_contested = model.was_contested() && runs.front().entries.size() <= most_commands_for_histories;
    });
  }
  std::vector<duration> makespans(runs.size());
  std::ranges::transform(runs, makespans.begin(), &timeline::makespan);
  return std::move(runs[median_position(makespans)]);
}

timeline predict(const schedule& planned, const machine& target) {
  return detail::predict_on({}, planned, target);
}

}  // namespace dovetail
