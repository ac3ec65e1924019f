#include "cli/traces/trace_trust.hpp"

#include <fmt/format.h>

#include "dovetail/model/internal/quantity.hpp"

namespace dovetail::cli {
namespace {

/// Of the span. To be wrong about more could make the answer 1.5 times what it should be.
constexpr double most_guessed_part = 1.0 / 3;

/// The part of the program's time that is taken out on the guess of what the profiler's events cost.
double part_guessed_away(const detail::device_work& work, const whatif_answer& answer) {
  const auto part_of = [&](duration whole) {
    return whole - answer.baseline > detail::longest_pause ? to_us(whole - answer.baseline) / to_us(whole)
                                                           : 0;
  };
  // That includes what the profiler recorded, so only a large part needs another simulation.
  if (const double most = part_of(answer.profiled); most <= most_guessed_part) return most;
  detail::traced_program program = detail::program_of(work);
  detail::take_out_profiler(program, std::nullopt);
  return part_of(replay_of(std::move(program)).run.makespan);
}

/// The part of the span in copies that may be pageable for all the trace says. One that left the host free or
/// ran beside a kernel shows no sign of that.
double part_maybe_pageable(const detail::device_work& work) {
  std::vector<detail::interval> kernels;
  for (const detail::traced_launch& each : work.launches) {
    if (each->kind == command_kind::kernel) kernels.push_back(*each.operation);
  }
  const detail::interval_set computing(std::move(kernels));
  std::vector<detail::interval> copies;
  for (const detail::traced_launch& each : work.launches) {
    if (is_copy(each->kind) && each->memory == detail::host_memory::unknown &&
        (each.call == nullptr || each.holds_host) && computing.within(*each.operation) <= detail::clock_slack)
      copies.push_back(*each.operation);
  }
  return to_us(detail::interval_set(std::move(copies)).total()) / std::max(to_us(work.span.length()), 1.0);
}

std::string cure_for_guesses(const detail::device_work& work, bool is_link_unknown) {
  if (std::ranges::any_of(work.launches, [](const detail::traced_launch& each) {
        return each->role == detail::operation_role::migration;
      }))
    return "A trace does not show how long kernels wait for page faults; prefetch the unified memory, and "
           "record again";
  const std::string_view recording =
      !work.has_calls() ? "the host's calls too"
      : !work.guessed_waits.empty()
          ? "which events are waited for, and fewer host events (no stacks or shapes)"
          : "with fewer host events (no stacks, shapes or CPU activities)";
  return fmt::format("{} {}", is_link_unknown ? "Give the link with --machine, or else record" : "Record",
                     recording);
}

}  // namespace

std::vector<std::string> distortions(const detail::device_work& work, const replay_check& check,
                                     const whatif_answer& answer) {
  constexpr double widest_range = 1.5;
  std::vector<std::string> reasons;
  if (const auto misfit = check.misfit()) reasons.push_back(*misfit);
  if (const double part = part_guessed_away(work, answer); part > most_guessed_part) {
    reasons.push_back(fmt::format(
        "{:.0f}% of the span would be taken out as the profiler's, on a guess. Record without stacks, shapes "
        "or CPU activities",
        100 * part));
  }
  if (const double part = answer.pins ? part_maybe_pageable(work) : 0; part > most_guessed_part) {
    reasons.push_back(fmt::format(
        "it does not say whether the copies that take {:.0f}% of its span are pageable", 100 * part));
  }
  if (to_us(answer.range.end) > widest_range * to_us(answer.range.start)) {
    reasons.push_back(fmt::format("the answer rests on guesses, and lies anywhere from {} to {}. {}",
                                  detail::pretty(answer.range.start), detail::pretty(answer.range.end),
                                  cure_for_guesses(work, answer.is_link_unknown)));
  }
  return reasons;
}

}  // namespace dovetail::cli
