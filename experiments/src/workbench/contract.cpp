#include "experiments/src/workbench/contract.hpp"

#include <fmt/core.h>

#include "dovetail/analysis/validity.hpp"
#include "dovetail/model/costs.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/scheduler/internal/pieces.hpp"
#include "dovetail/scheduler/internal/plugin_checks.hpp"
#include "dovetail/scheduler/internal/prediction.hpp"

namespace dovetail::experiments {
namespace {

using finding = std::optional<std::string>;

finding first_of(const std::vector<std::string>& violations) {
  return violations.empty() ? std::nullopt : finding(violations.front());
}

bool can_run(const workload& resolved, const machine& target, const policy_choice& chosen) try {
  static_cast<void>(predict(make_schedule(resolved, target, chosen), target));
  return true;
} catch (const input_error&) {
  return false;
}

/// Whether the policy's own plan is what does not fit.
bool overruns_memory(const workload& resolved, const machine& target, const policy_choice& chosen) {
  return target.memory && can_run(resolved, without_memory_limit(target), chosen) &&
         can_run(resolved, target, {"plain", [] { return std::make_unique<policy>(); }});
}

}  // namespace

machine with_noise(machine target) {
  target.noise = {.link = 0.3, .host = 0.3, .kernel = 0.3, .cpu = 0.3};
  return target;
}

std::optional<broken_rule> find_broken_rule(const workload& given, const machine& target,
                                            const policy_choice& chosen) {
  const workload work = resolve(given, target);
  schedule planned;
  timeline run;
  const std::vector<std::pair<std::string_view, std::function<finding()>>> rules{
      {"plans only what the workload permits",
       [&] {
         planned = make_schedule(work, target, chosen);
         return detail::flaw_in_plan(work, planned.work, target);
       }},
      {"issues every command once, after all that it depends on",
       [&] {
         run = predict(planned, target);
         return first_of(find_violations(run, planned.work, target));
       }},
      {"is no faster than the lower bound",
       [&] {
         const duration bound = lower_bound(work, target);
         return run.makespan + std::chrono::nanoseconds{1} >= bound || !run.rejected.empty()
                    ? std::nullopt
                    : finding(fmt::format("{} is less than {}", detail::pretty(run.makespan),
                                          detail::pretty(bound)));
       }},
      {"decides the same every time",
       [&] {
         return predict(make_schedule(work, target, chosen), target) == run
                    ? std::nullopt
                    : finding(
                          "two runs differ; look for a clock, unseeded chance, or state that outlives a run");
       }},
      {rule_about_noise,
       [&] {
         return first_of(find_violations(detail::sample_run(planned, with_noise(target), 0), planned.work,
                                         target, {.engine_limits = false}));
       }},
      {"can be replayed", [&] {
         const schedule frozen = freeze(planned, run);
         return first_of(find_violations(predict(frozen, target), frozen.work, target));
       }}};
  for (const auto& [rule, check] : rules) {
    try {
      if (finding cause = check()) return broken_rule{std::string(rule), std::move(*cause)};
    } catch (const input_error& error) {
      if (!overruns_memory(work, target, chosen)) throw;
      return broken_rule{"keeps its plan within memory", error.what()};
    } catch (const detail::plugin_exception& error) {
      return broken_rule{"throws nothing but input_error", error.what()};
    } catch (const run_error& error) {
      return broken_rule{std::string(rule), error.what()};
    } catch (const std::exception& error) {
      return broken_rule{"throws nothing but input_error", fmt::format("it threw: {}", error.what())};
    }
  }
  return std::nullopt;
}

}  // namespace dovetail::experiments
