#include "experiments/src/workbench/contract.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "dovetail/analysis/validity.hpp"
#include "dovetail/model/costs.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "dovetail/scheduler/internal/pieces.hpp"
#include "dovetail/scheduler/internal/plugin_checks.hpp"
#include "dovetail/scheduler/internal/prediction.hpp"

namespace dovetail::experiments {
namespace {

using finding = std::optional<std::string>;

/// Bytes, time or elements: whatever the pieces of a task must add up to.
std::vector<std::uint64_t> amounts_in(const task& work) {
  if (work.use) return {work.use->step == kernel_step::range ? work.use->count : 0};
  std::vector<std::uint64_t> amounts(command_kind_names.size());
  for (const command& each : work.commands)
    amounts[static_cast<std::size_t>(each.kind)] += each.bytes.count + each.time.count();
  return amounts;
}

finding flaw_in_pieces(task_id source, const task& whole, const workload& planned,
                       const std::vector<std::vector<task_id>>& pieces) {
  if (pieces[source].empty()) return "is not in the plan";
  if (pieces[source].size() > 1 && !whole.divisible) return "was divided, which it does not permit";
  std::vector<std::uint64_t> sum(amounts_in(whole).size());
  bool was_moved = false;
  for (const task_id id : pieces[source]) {
    const task& piece = planned.tasks[id];
    const auto job = std::ranges::find(piece.members, source, &task::source);
    if (!piece.members.empty() && !whole.mergeable) return "was merged, which it does not permit";
    std::ranges::transform(sum, amounts_in(piece.members.empty() ? piece : *job), sum.begin(), std::plus<>());
    was_moved |= whole.cpu_time && !whole.use && piece.commands.front().kind == command_kind::cpu;
    if (piece.arrival < whole.arrival) return "is planned before it arrives";
    const auto is_kept = [&](task_id earlier) { return std::ranges::includes(piece.after, pieces[earlier]); };
    if (piece.waits.size() < whole.waits.size() || !std::ranges::all_of(whole.after, is_kept))
      return "has lost a dependency";
  }
  return was_moved || sum == amounts_in(whole) ? std::nullopt
                                               : finding("has pieces that do not add up to it");
}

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
  machine roomy = target;
  roomy.memory.reset();
  return target.memory && can_run(resolved, roomy, chosen) &&
         can_run(resolved, target, {"plain", [] { return std::make_unique<policy>(); }});
}

}  // namespace

machine with_noise(machine target) {
  target.noise = {.link = 0.3, .host = 0.3, .kernel = 0.3, .cpu = 0.3};
  return target;
}

finding flaw_in_plan(const workload& resolved, const workload& planned) {
  const auto pieces = detail::pieces_by_source(planned, resolved.tasks.size());
  for (task_id source = 0; source < pieces.size(); ++source) {
    if (const finding flaw = flaw_in_pieces(source, resolved.tasks[source], planned, pieces))
      return fmt::format("task {} {}", detail::quote(resolved.tasks[source].name), *flaw);
  }
  return std::nullopt;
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
         return flaw_in_plan(work, planned.work);
       }},
      {"issues every command once, after all that it depends on",
       [&] {
         run = predict(planned, target);
         return first_of(find_violations(run, planned.work, target));
       }},
      {"is no faster than the lower bound",
       [&] {
         const duration bound = lower_bound(work, target);
         return run.makespan + std::chrono::nanoseconds{1} >= bound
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
