#include "experiments/whatif/whatif.hpp"

#include <ranges>

#include <fmt/format.h>

#include "dovetail/model/costs.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/scheduler/internal/specs.hpp"
#include "experiments/whatif/untraced.hpp"

namespace dovetail::experiments {
namespace {

using detail::guess_set;

untraced_pace pace_for(detail::traced_job job, const program_changes& wanted, guess_set view) {
  return wanted.untraced ? fit_untraced(job, view, *wanted.untraced) : untraced_pace{};
}

void apply_changes(detail::traced_program& program, const program_changes& wanted, guess_set view,
                   untraced_pace pace) {
  if (wanted.untraced) {
    program.assumptions.push_back(
        fmt::format("To take {} untraced, the host's work and pageable copies take {:.2f} times as long as "
                    "that leaves, and all else {:.2f} times",
                    detail::pretty(*wanted.untraced), pace.host, pace.device));
  }
  if (wanted.target) detail::take_link_and_engines(program, *wanted.target);
  if (wanted.pins) detail::pin_memory(program, view);
  if (wanted.link_speed) detail::speed_up_link(program, *wanted.link_speed);
  if (wanted.kernel_speed) detail::speed_up_kernels(program, *wanted.kernel_speed);
  if (wanted.batches_copies) detail::batch_copies(program);
  const bool frees_iterations = wanted.streams || wanted.is_independent;
  if (wanted.uses_graphs) {
    if (wanted.drops_syncs) detail::drop_syncs(program);  // First, so that no graph ends at one.
    detail::launch_as_graphs(program, view);
  }
  if (wanted.prefetches && !frees_iterations) detail::prefetch_inputs(program);
  if (wanted.prefetches && frees_iterations)
    program.assumptions.emplace_back(
        "Independent iterations overlap their inputs anyway, so --prefetch adds nothing");
  if (frees_iterations) {
    detail::free_iterations(program);
  } else if (wanted.policy) {
    program.assumptions.emplace_back(
        "The traced order is kept, so a policy has little to choose; --independent frees the iterations");
  }
  if (wanted.streams && wanted.policy && detail::name_in_spec(wanted.policy->name) != "in-order") {
    program.assumptions.push_back(
        fmt::format("{} chooses streams itself, so --streams only says that the iterations are independent",
                    wanted.policy->name));
  }
  if (wanted.drops_syncs && !wanted.uses_graphs) detail::drop_syncs(program);
}

simulated_program simulate_changed(detail::traced_job job, const program_changes& wanted, guess_set view,
                                   untraced_pace pace) {
  std::vector<detail::traced_program> programs =
      without_profiler(job, view, pace, view == guess_set::optimistic ? 1 : wanted.kernel_speed.value_or(1));
  for (detail::traced_program& each : programs) apply_changes(each, wanted, view, pace);
  return simulate_program(std::move(programs), {.streams = wanted.streams}, wanted.policy);
}

// Of the span. To be wrong about more could make the answer 1.5 times what it should be.
constexpr double most_unknown_part = 1.0 / 3;
constexpr double most_guessed_part = 0.5;

/// The part of the program's time that is taken out on the guess of what the profiler's events cost.
double part_guessed_away(detail::traced_job job, const predicted_change& answer) {
  const duration baseline = answer.as_it_is.run.makespan;
  const auto part_of = [&](duration whole) {
    return whole - baseline > detail::longest_pause ? to_us(whole - baseline) / to_us(whole) : 0;
  };
  // That includes what the profiler recorded, so only a large part needs another simulation.
  if (const double most = part_of(baseline + answer.profiler_cost); most <= most_guessed_part) return most;
  std::vector<detail::traced_program> programs = detail::programs_of(job);
  for (detail::traced_program& each : programs) detail::take_out_profiler(each, std::nullopt);
  return part_of(simulate_program(std::move(programs)).run.makespan);
}

/// The part of the span in copies that may be pageable for all the trace says. One that left the host free or
/// ran beside a kernel shows no sign of that.
double part_maybe_pageable(const detail::device_work& work) {
  const detail::interval_set computing =
      work.time_of([](const detail::gpu_operation& each) { return each.kind == command_kind::kernel; });
  std::vector<detail::interval> copies;
  for (const detail::traced_launch& each : work.launches) {
    if (is_copy(each->kind) && each->memory == detail::host_memory::unknown &&
        (each.call == nullptr || each.holds_host) && computing.within(*each.operation) <= detail::clock_slack)
      copies.push_back(*each.operation);
  }
  return to_us(detail::interval_set(std::move(copies)).total()) / std::max(to_us(work.span.length()), 1.0);
}

std::string cure_for_guesses(const detail::device_work& work, const detail::traced_program& changed,
                             bool knows_untraced) {
  if (work.count_of(detail::operation_role::migration) > 0)
    return "A trace does not show how long kernels wait for page faults; prefetch the unified memory, and "
           "record again";
  const std::string_view recording =
      !work.has_calls() ? "the host's calls too"
      : !work.guessed_waits.empty()
          ? "which events are waited for, and fewer host events (no stacks or shapes)"
      : knows_untraced
          ? "a run that has some of the change already, such as pinned memory or copies both ways at once"
          : "with fewer host events (no stacks, shapes or CPU activities), or give --untraced";
  const bool is_link_unknown = changed.pinned_rate_guess && changed.pinned_rate_guess->link.empty() &&
                               std::ranges::any_of(changed.steps, [](const detail::program_step& step) {
                                 return is_copy(step.what.kind);
                               });
  return fmt::format("{} {}", is_link_unknown ? "Give the link with --machine, or else record" : "Record",
                     recording);
}

std::vector<std::string> distortions_of(detail::traced_job job, const program_changes& wanted,
                                        const predicted_change& answer) {
  constexpr double widest_range = 1.5;
  std::vector<std::string> reasons;
  if (const auto misfit = answer.check.misfit()) reasons.push_back(*misfit);
  if (const double part = wanted.untraced ? 0 : part_guessed_away(job, answer); part > most_guessed_part) {
    reasons.push_back(fmt::format(
        "{:.0f}% of the span would be taken out as the profiler's, on a guess. Give the time without it as "
        "--untraced, or record without stacks, shapes or CPU activities",
        100 * part));
  }
  if (const double part =
          wanted.pins ? std::ranges::max(job | std::views::transform(part_maybe_pageable)) : 0;
      part > most_unknown_part) {
    reasons.push_back(fmt::format(
        "it does not say whether the copies that take {:.0f}% of its span are pageable", 100 * part));
  }
  if (to_us(answer.range.end) > widest_range * to_us(answer.range.start)) {
    reasons.push_back(fmt::format(
        "the answer rests on guesses, and lies anywhere from {} to {}. {}",
        detail::pretty(answer.range.start), detail::pretty(answer.range.end),
        cure_for_guesses(job.front(), answer.changed.programs.front(), wanted.untraced.has_value())));
  }
  return reasons;
}

}  // namespace

duration predict_makespan(detail::traced_job job, const program_changes& wanted) {
  return simulate_changed(job, wanted, guess_set::usual, pace_for(job, wanted, guess_set::usual))
      .run.makespan;
}

predicted_change predict_change(detail::traced_job job, const program_changes& wanted) {
  const untraced_pace pace = pace_for(job, wanted, guess_set::usual);
  predicted_change answer{.changed = simulate_changed(job, wanted, guess_set::usual, pace)};
  answer.range = {answer.changed.run.makespan, answer.changed.run.makespan};
  const auto cover = [&](guess_set view, untraced_pace other_pace) {
    const duration other = simulate_changed(job, wanted, view, other_pace).run.makespan;
    answer.range = {std::min(answer.range.start, other), std::max(answer.range.end, other)};
  };
  const untraced_pace optimistic = pace_for(job, wanted, guess_set::optimistic);
  const untraced_pace pessimistic = pace_for(job, wanted, guess_set::pessimistic);
  cover(guess_set::optimistic, optimistic);
  cover(guess_set::pessimistic, pessimistic);
  const timeline profiled = simulate_program(detail::programs_of(job)).run;
  answer.check = check_replay(job, profiled);
  answer.as_it_is = simulate_program(without_profiler(job, guess_set::usual, pace));
  answer.profiler_cost = profiled.makespan - answer.as_it_is.run.makespan;
  answer.distortions = distortions_of(job, wanted, answer);
  // Beside what is guessed, each side's speed drifts between one run of a program and the next.
  constexpr untraced_pace drift{.host = 1.07, .device = 1.025};
  cover(guess_set::optimistic, {optimistic.host / drift.host, optimistic.device / drift.device});
  cover(guess_set::pessimistic, {pessimistic.host * drift.host, pessimistic.device * drift.device});

  const simulated_program& changed = answer.changed;
  answer.work = detail::to_workload(changed.programs, {.streams = wanted.streams}).work;
  answer.bound = lower_bound(resolve(answer.work, changed.target), changed.target);
  return answer;
}

}  // namespace dovetail::experiments
