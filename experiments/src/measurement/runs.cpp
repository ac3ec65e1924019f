#include <array>
#include <numeric>

#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/experiments/measurement.hpp"
#include "dovetail/model/internal/emulator.hpp"
#include "dovetail/scheduler/internal/plugin_checks.hpp"
#include "dovetail/scheduler/internal/prediction.hpp"
#include "experiments/src/gpu/link_probe.hpp"

namespace dovetail::experiments {

gpu_list usual_gpus_for(const machine& target) {
  if (target.is_one_card) return {.parts = static_cast<unsigned>(target.device_count())};
  gpu_list first{.cards = std::vector<int>(target.device_count())};
  std::iota(first.cards.begin(), first.cards.end(), 0);
  return first;
}

double predicted_spread_percent(const schedule& planned, const machine& target) {
  constexpr std::size_t samples = 24;  // Each order of queues comes up equally often.
  return detail::spread_percent(
      detail::sample_makespans({}, planned, with_queue_orders(target, {}), samples, 0));
}

schedule plan_run(workload resolved, const machine& target, const policy_choice& chosen,
                  const plan_options& options) {
  const auto strict =
      options.emulated ? std::optional(detail::with_queues_of(*options.emulated, target)) : std::nullopt;
  schedule planned = make_schedule(std::move(resolved), strict ? *strict : target, chosen);
  planned.emulated = strict;
  if (!options.replay) return planned;
  const timeline decided = predict(planned, target);
  return freeze(std::move(planned), decided);
}

schedule plan_under(std::string_view policy, const workload& resolved, const machine& target) {
  return make_schedule(resolved, target, built_in_policies().choose(policy));
}

gpu_run measure(const workload& resolved, const machine& target, const policy_choice& chosen,
                const gpu_opener& open, const measure_options& options, const plan_options& planning) {
  const std::array draft{plan_run(resolved, target, chosen, planning)};
  detail::check_lower_bound(chosen, draft.front().work, target, predict(draft.front(), target),
                            lower_bound(resolved, target));
  const auto gpu = open();
  meter instrument(*gpu, target, options);
  instrument.refresh_cpu(draft);
  gpu_run run{plan_run(resolved, instrument.current_machine(), chosen, planning)};
  run.measured = std::move(instrument.measure(std::span(&run.planned, 1)).front());
  return run;
}

}  // namespace dovetail::experiments
