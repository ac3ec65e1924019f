#pragma once

// Simulations that planners and the search run many times over, and of which they need only a few figures.

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "dovetail/model/internal/simulator.hpp"
#include "dovetail/scheduler/internal/dispatcher.hpp"
#include "dovetail/scheduler/internal/prediction.hpp"

namespace dovetail::detail {

/// A dispatcher and the simulator under it. A copy goes on from the same moment, and an assignment allocates
/// nothing once it has grown.
struct simulation {
  /// The first two must outlive it.
  simulation(const machine& target, std::string_view policy_name, std::uint32_t history = 0)
      : work(target, policy_name), model(target, history) {}

  /// Runs all that it has been given and the rest of `tasks`, and passes each completion to `finished`. It
  /// cannot go on afterwards. Throws `memory_error`.
  template <typename Finished>
  void run_to_end(task_feed tasks, policy& rules, Finished finished) {
    const auto is_decided = [&] { return work.has_issued_all() && work.submitted() >= tasks.size(); };
    work.run(tasks, rules, model, std::nullopt, is_decided, finished);
    // With nothing left to issue, neither the policy nor the dispatcher can change the outcome.
    for (std::size_t left = work.in_flight(); left > 0; left -= completions.size()) {
      completions.clear();
      model.wait(std::nullopt, completions);
      for (const completion& done : completions) finished(done);
    }
  }

  dispatcher work;
  simulator model;
  std::vector<completion> completions;  // Scratch.
};

struct history_outcome {
  std::uint32_t history = 0;
  duration makespan{};
  bool is_contested = false;  ///< Another history could have given another timeline.
};

/// Calls `simulate` with each of the driver's queue histories that can matter to a run of so many commands,
/// and gives the outcome with the median makespan. That is `duration::max()` once it is sure to be above
/// `cutoff`.
template <typename Simulate>
[[nodiscard]] history_outcome median_history(std::size_t commands, Simulate simulate,
                                             duration cutoff = duration::max()) {
  constexpr std::size_t most_commands = 2'000;  // In a longer run they hardly differ.
  const history_outcome first = simulate(0U);
  if (!first.is_contested || commands > most_commands) return first;
  std::array<duration, histories> makespans{first.makespan};
  for (std::uint32_t history = 1; history < histories; ++history) {
    if (std::ranges::count_if(makespans, [&](duration each) { return each > cutoff; }) > histories / 2)
      return {0, duration::max(), true};
    makespans.at(history) = simulate(history).makespan;
  }
  const std::size_t median = median_position(makespans);
  return {static_cast<std::uint32_t>(median), makespans.at(median), true};
}

}  // namespace dovetail::detail
