#include "dovetail/experiments/policy_check.hpp"

#include <algorithm>
#include <map>

#include "dovetail/experiments/internal/isolation.hpp"
#include "dovetail/experiments/shipped.hpp"
#include "dovetail/model/errors.hpp"
#include "experiments/src/workbench/contract.hpp"
#include "experiments/src/workbench/random_work.hpp"
#include "experiments/src/workbench/shrink.hpp"

namespace dovetail::experiments {
namespace {

constexpr std::string_view declines = "declines";

/// The rule on its first line and the cause behind it, or nothing.
std::string verdict_on(const contract_case& input, const policy_choice& chosen) {
  const auto broken = find_broken_rule(input.work, input.target, chosen);
  return broken ? broken->rule + '\n' + broken->cause : "";
}

/// Its rule is empty if all went well.
broken_rule broken_rule_in(const isolated_result& result) {
  using enum isolated_result::ending;
  if (result.how == refused) return {std::string(declines), result.text};
  if (result.how == hung) return {"comes to an end", result.text};
  if (result.how != returned) return {"does not crash", result.text};
  const std::size_t end_of_rule = result.text.find('\n');
  return {result.text.substr(0, end_of_rule), result.text.substr(end_of_rule + 1)};
}

/// Each step that keeps a hang costs a timeout, so steps get a short one, and the result the full one.
void shrink_failure(failed_case& failure, const policy_choice& chosen, duration step_timeout,
                    duration timeout) {
  const auto broken_rule_on = [&](const contract_case& input, duration limit) {
    return broken_rule_in(run_isolated(limit, [&] { return verdict_on(input, chosen); }));
  };
  const auto still_fails = [&](const contract_case& input) {
    return broken_rule_on(input, step_timeout).rule == failure.broken.rule;
  };
  contract_case smallest = failure.smallest;
  const machine ideal = load_machine("ideal", shipped_machines());
  for (const machine& simpler :
       {ideal, with_devices(ideal, smallest.target.device_count()), without_memory_limit(smallest.target)}) {
    if (!still_fails({smallest.work, simpler})) continue;
    smallest.target = simpler;
    break;
  }
  smallest.work =
      shrink(smallest.work, [&](const workload& work) { return still_fails({work, smallest.target}); });
  broken_rule broken = broken_rule_on(smallest, timeout);
  if (broken.rule != failure.broken.rule) return;
  failure.smallest = std::move(smallest);
  failure.broken = std::move(broken);
}

}  // namespace

check_outcome check_policy(const policy_choice& chosen, const check_options& options,
                           const progress_callback& on_progress) {
  const auto case_number = [&](std::size_t number) {
    const std::uint64_t own_seed = options.seed + number;
    const workload work =
        own_seed % 4 == 3 ? random_workload_with_buffers(own_seed) : random_workload(own_seed);
    contract_case drawn{work, random_machine(own_seed, work)};
    if (own_seed % 5 == 4) add_random_devices(own_seed, drawn.work, drawn.target);
    return drawn;
  };
  const duration timeout = options.timeout;
  static_cast<void>(case_number(0));  // So that its static data is built once, and not in each child.
  std::map<std::size_t, broken_rule> found;
  duration slowest{};
  run_isolated(
      options.count, {usable_cores(), timeout},
      [&](std::size_t number) { return verdict_on(case_number(number), chosen); },
      [&](std::size_t number, const isolated_result& result) {
        const broken_rule& broken = found[number] = broken_rule_in(result);
        if (!result.was_cut_short()) slowest = std::max(slowest, result.took);
        if (on_progress) on_progress(found.size(), options.count);
        return broken.rule.empty() || broken.rule == declines;
      });

  check_outcome outcome;
  for (const auto& [number, broken] : found) {
    if (broken.rule.empty()) {
      ++outcome.passed;
    } else if (broken.rule == declines) {
      if (outcome.declined++ == 0) outcome.why_declined = broken.cause;
    } else {
      const contract_case input = case_number(number);
      failed_case& failure =
          outcome.failure.emplace(failed_case{options.seed + number, input.work.tasks.size(), input, broken});
      shrink_failure(failure, chosen,
                     std::min<duration>(timeout, std::chrono::milliseconds{200} + 10 * slowest), timeout);
      failure.needs_noise = failure.broken.rule == rule_about_noise;
      if (failure.needs_noise) failure.smallest.target = with_noise(failure.smallest.target);
      break;
    }
  }
  return outcome;
}

}  // namespace dovetail::experiments
