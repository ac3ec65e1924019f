

#include "dovetail/analysis/validity.hpp"
#include "dovetail/experiments/sweep.hpp"
#include "dovetail/model/costs.hpp"
#include "dovetail/model/internal/service.hpp"
#include "dovetail/scheduler/internal/plugin_checks.hpp"
#include "dovetail/scheduler/internal/prediction.hpp"

namespace dovetail::experiments {

case_result run_case(const sweep_case& one, const policy_registry& policies, bool has_noise) {
  const machine& target = one.place->target;
  const workload work = resolve(one.work->source.make(one.seed, target), target);
  const policy_choice chosen = policies.choose(one.policy->spec(), one.seed);
  const auto start = std::chrono::steady_clock::now();
  const schedule planned = make_schedule(work, target, chosen);
  const duration planning = std::chrono::steady_clock::now() - start;

  const timeline run = has_noise ? detail::sample_run(planned, target, one.seed) : predict(planned, target);
  const auto violations = find_violations(run, planned.work, target, {.engine_limits = !has_noise});
  if (!violations.empty()) throw run_error(violations.front());
  const duration bound = lower_bound(work, target);
  // Noise may take a run below the bound, which is for the machine's usual rates.
  const bool is_lucky = has_noise && run.makespan < bound;
  if (is_lucky) detail::check_lower_bound(chosen, planned.work, target, predict(planned, target), bound);
  if (!has_noise) detail::check_lower_bound(chosen, planned.work, target, run, bound);
  const detail::service_figures service = detail::service_of(run, planned.work, detail::terms_of(work));
  return {.figures = {to_us(run.makespan), to_us(bound), to_us(service.mean_latency),
                      to_us(service.p99_latency), static_cast<double>(service.missed_deadlines),
                      service.tasks_per_second, static_cast<double>(service.peak_memory.count),
                      to_us(planning)}};
}

}  // namespace dovetail::experiments
