#include <array>

#include "dovetail/experiments/measurement.hpp"
#include "dovetail/experiments/records.hpp"
#include "dovetail/experiments/shipped.hpp"
#include "dovetail/model/internal/emulator.hpp"
#include "dovetail/scheduler/internal/plugin_checks.hpp"

namespace dovetail::experiments {

schedule plan_run(const workload& resolved, const machine& target, const policy_choice& chosen,
                  const plan_options& options) {
  const auto strict =
      options.emulated ? std::optional(detail::with_queues_of(*options.emulated, target)) : std::nullopt;
  schedule planned = make_schedule(resolved, strict ? *strict : target, chosen);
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
  detail::check_lower_bound(chosen, draft.front().work, target, predict(draft.front(), target).makespan,
                            lower_bound(resolved, target));
  const auto gpu = open();
  meter instrument(*gpu, target, options);
  instrument.refresh_cpu(draft);
  gpu_run run{plan_run(resolved, instrument.current_machine(), chosen, planning)};
  run.measured = std::move(instrument.measure(std::span(&run.planned, 1)).front());
  return run;
}

run_record record_of(const workload& given, const machine& target, std::string policy, std::uint64_t seed,
                     timeline predicted) {
  return {.source = "native",
          .version = std::string(version()),
          .policy = std::move(policy),
          .seed = seed,
          .workload_json = to_json(given),
          .machine_json = to_json(target),
          .makespan = predicted.makespan,
          .commands = std::move(predicted)};
}

run_record record_of(const workload& given, std::string policy, std::uint64_t seed,
                     const measurement& measured) {
  run_record run = record_of(given, measured.predicted_on, std::move(policy), seed, measured.traced);
  run.source = "cuda";
  run.makespan = measured.makespan;
  run.gpu = measured.record;
  return run;
}

}  // namespace dovetail::experiments
