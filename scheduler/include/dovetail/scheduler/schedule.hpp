#pragma once

// From a resolved workload to a timeline.

#include <optional>

#include "dovetail/model/device.hpp"
#include "dovetail/model/timeline.hpp"
#include "dovetail/model/workload.hpp"
#include "dovetail/scheduler/registry.hpp"

namespace dovetail {

/// How a policy that searches came to its schedule.
struct search_report {
  duration planning{};
  std::uint64_t evaluations = 0;
  duration predicted = duration::max();  ///< Stays so if there was no time to simulate anything.
  std::string best_start;                ///< The best of the other policies, if any was tried,
  duration best_start_predicted{};       ///< and its makespan.
  std::vector<std::string> left_out;     ///< Policies for which the budget had no time.
  std::string dispatch;                  ///< In words.
};

/// Planned tasks in their order, and the policy that dispatches them.
struct schedule {
  workload work;
  policy_choice dispatch;
  /// If set, the policy sees this machine, and whatever runs the schedule is made to obey its strict queues.
  std::optional<machine> emulated;
  std::optional<search_report> searched;  ///< Set by a policy that searches, such as `auto`.
};

/// Lets the policy search, or else plan each batch of arrivals. Throws `input_error` if a task does not fit
/// into device memory. A workload that is passed with `std::move` becomes the schedule's without a copy.
[[nodiscard]] schedule make_schedule(workload resolved, const machine& target, const policy_choice& chosen,
                                     search_scope scope = search_scope::everything);

/// Runs it on the simulator. Where the driver's hidden choice of queues matters, this is the median outcome.
[[nodiscard]] timeline predict(const schedule& planned, const machine& target);

/// The schedule that repeats a timeline's decisions: each engine's order, frozen into lanes.
[[nodiscard]] schedule freeze(schedule planned, const timeline& decided);

/// No policy finishes a resolved workload sooner, whatever it tiles or offloads.
[[nodiscard]] duration lower_bound(const workload& resolved, const machine& target);

}  // namespace dovetail
