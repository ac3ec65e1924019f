#include "cli/commands/contest.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "dovetail/analysis/validity.hpp"
#include "dovetail/experiments/internal/isolation.hpp"
#include "dovetail/model/detail/quantity.hpp"
#include "dovetail/model/detail/text.hpp"
#include "dovetail/scheduler/detail/plugin_checks.hpp"
#include "dovetail/scheduler/detail/specs.hpp"

namespace dovetail::experiments {
namespace {

struct candidate {
  std::string spec;
  bool is_asked_for = false;  ///< By `--policy`, so a bad value in it is the user's to correct.
};

std::vector<candidate> candidates_for(const invocation& call, const problem& posed) {
  std::vector<candidate> all;
  for (const policy_info& each : call.policies().all()) all.push_back({each.name});
  for (const std::string& spec : call.given().policies) all.push_back({spec, true});
  if (std::ranges::any_of(posed.work.tasks, [](const task& each) { return each.cpu_time.has_value(); }))
    all.push_back(
        {fmt::format("split:way=4,threads={}", cpu_threads(posed.target))});  // It uses no CPU unasked.
  return all;
}

void disqualify(contest& all, const std::string& policy, const std::string& fault) {
  all.refusals.emplace_back(policy, fault);
  all.faults.push_back(fault);
}

/// Adds the policy to the entrants or to the refusals.
void enter(contest& all, const invocation& call, const problem& posed, const policy_choice& chosen,
           duration bound) {
  try {
    const auto start = std::chrono::steady_clock::now();
    schedule planned = make_schedule(posed.work, posed.target, chosen);
    const duration planning = std::chrono::steady_clock::now() - start;
    timeline predicted = predict(planned, posed.target);
    if (const auto violations = find_violations(predicted, planned.work, posed.target); !violations.empty())
      throw run_error(fmt::format("under policy {}, {}", detail::quote(chosen.name), violations.front()));
    detail::check_lower_bound(chosen, planned.work, posed.target, predicted.makespan, bound);
    all.entrants.push_back(
        {std::move(planned), call.record(posed, chosen.name, std::move(predicted)), planning});
  } catch (const input_error& error) {
    all.refusals.emplace_back(chosen.name, error.what());
  } catch (const run_error& error) {
    disqualify(all, chosen.name, error.what());
  } catch (const std::exception& error) {
    disqualify(
        all, chosen.name,
        fmt::format("policy {} threw: {}", detail::quote(chosen.name), detail::printable(error.what())));
  }
}

/// Lets a plug-in's policy do all its work in a process of its own, where it can harm no other. Gives its
/// fault, or an empty text.
std::string fault_in_trial(const invocation& call, const problem& posed, const std::string& spec,
                           duration bound) {
  const isolated_result trial = run_isolated(detail::max_time, [&]() -> std::string {
    try {
      contest alone{posed.target};
      enter(alone, call, posed, call.choose(spec), bound);
      return alone.faults.empty() ? "" : alone.faults.front();
    } catch (const input_error&) {
      return "";  // A bad parameter is no fault of the policy.
    } catch (const run_error& error) {
      return error.what();
    }
  });
  if (trial.how == isolated_result::ending::returned) return trial.text;
  return fmt::format("{}, {}", trial.blame, trial.text);
}

/// Gives the policies that may run in this process, and adds the others to the refusals.
std::vector<policy_choice> admit(contest& all, const invocation& call, const problem& posed, duration bound) {
  for (const auto& [path, crash] : call.crashed_plugins()) disqualify(all, path, crash);
  std::vector<policy_choice> choices;
  for (const auto& [spec, is_asked_for] : candidates_for(call, posed)) {
    const std::string_view name = detail::name_in_spec(spec);
    if (std::ranges::count(all.refusals, spec, &std::pair<std::string, std::string>::first) > 0) continue;
    if (!call.crashed_plugins().empty() &&
        std::ranges::count(call.policies().all(), name, &policy_info::name) == 0) {
      all.refusals.emplace_back(spec, "no plug-in that could be loaded has it");
      continue;
    }
    const std::string fault = call.plugins().contains(name) ? fault_in_trial(call, posed, spec, bound) : "";
    if (!fault.empty()) {
      disqualify(all, spec, fault);
      continue;
    }
    try {
      policy_choice chosen = call.choose(spec);
      if (std::ranges::count(choices, chosen.name, &policy_choice::name) == 0)
        choices.push_back(std::move(chosen));
    } catch (const input_error& error) {
      if (is_asked_for) throw;
      // It has a parameter without a default, which a variant may supply.
      if (std::ranges::count(call.given().policies, name, detail::name_in_spec) == 0)
        all.refusals.emplace_back(spec, error.what());
    }
  }
  return choices;
}

/// Goes on from what `admit` left in `all`.
contest predict_each(contest all, std::span<const policy_choice> choices, const invocation& call,
                     const problem& posed, duration bound) {
  all.target = posed.target;
  const std::size_t not_admitted = all.refusals.size();
  for (const policy_choice& chosen : choices) enter(all, call, posed, chosen, bound);
  if (all.entrants.empty()) throw input_error(all.refusals.at(not_admitted).second);
  return all;
}

std::vector<schedule> schedules_in(const contest& all) {
  std::vector<schedule> schedules(all.entrants.size());
  std::ranges::transform(all.entrants, schedules.begin(), &entrant::planned);
  return schedules;
}

}  // namespace

contest predict_all(const invocation& call, const problem& posed) {
  const duration bound = lower_bound(posed.work, posed.target);
  contest admitted;
  const std::vector<policy_choice> choices = admit(admitted, call, posed, bound);
  return predict_each(std::move(admitted), choices, call, posed, bound);
}

contest measure_all(const invocation& call, const problem& posed) {
  const duration bound = lower_bound(posed.work, posed.target);
  contest admitted;
  const std::vector<policy_choice> choices = admit(admitted, call, posed, bound);
  // Planned before the GPU is opened, so that bad input is reported as that, with or without one.
  const std::vector<schedule> drafts = schedules_in(predict_each(admitted, choices, call, posed, bound));
  const auto gpu = call.open_testbed(posed.target);
  meter instrument(*gpu, posed.target, call.given().measuring);
  instrument.refresh_cpu(drafts);
  const problem current{posed.work, instrument.current_machine(), {}};
  contest all =
      predict_each(std::move(admitted), choices, call, current, lower_bound(current.work, current.target));
  const std::vector<measurement> results = instrument.measure(schedules_in(all));
  for (std::size_t at = 0; at < results.size(); ++at) {
    run_record& run = all.entrants[at].run;
    run = call.record(posed, run.policy, results[at]);
    for (const std::string& fault : results[at].faults)
      all.faults.push_back(fmt::format("{}: {}", run.policy, fault));
  }
  return all;
}

}  // namespace dovetail::experiments
