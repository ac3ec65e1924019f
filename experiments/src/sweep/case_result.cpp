#include <fmt/core.h>

#include "dovetail/analysis/validity.hpp"
#include "dovetail/experiments/sweep.hpp"
#include "dovetail/model/costs.hpp"
#include "dovetail/model/internal/run_figure.hpp"
#include "dovetail/scheduler/internal/plugin_checks.hpp"
#include "dovetail/scheduler/internal/prediction.hpp"

namespace dovetail::experiments {
namespace {

case_result result_of(const detail::service_figures& service, duration bound, duration planning) {
  case_result result;
  const auto set = [&](std::string_view name, double value) {
    result.figures.at(figure_number(name)) = value;
  };
  set("lower_bound_us", to_us(bound));
  set("planning_us", to_us(planning));
  for (const auto& each : detail::whole_run_figures()) set(each.name, each.value(service));
  for (const auto& each : detail::task_figures()) {
    set(each.name, each.value(service));
    for (const auto& [name, own] : service.classes)
      result.class_figures[fmt::format("{}.{}", name, each.name)] = each.value(own);
  }
  return result;
}

}  // namespace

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
  return result_of(detail::service_of(run, planned.work, detail::terms_of(work)), bound, planning);
}

}  // namespace dovetail::experiments
