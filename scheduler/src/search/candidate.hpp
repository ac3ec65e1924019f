#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "dovetail/model/internal/lane_simulator.hpp"
#include "dovetail/model/internal/run_figure.hpp"
#include "dovetail/scheduler/schedule.hpp"
#include "policies/laned_policy.hpp"
#include "residency/residency.hpp"

namespace dovetail::detail {

struct plan_shape;

/// A schedule in a form that is cheap to copy and to change.
struct candidate {
  candidate() = default;
  /// Where all of the plan fits into one device's memory at once, its copies do not depend on its order.
  /// `rules` then stages it here, and the copies are pieces like any other.
  candidate(workload planned, const machine& target, policy& rules);

  std::shared_ptr<const workload> pieces;
  bool lacks_copies = false;   ///< Of buffers. Each evaluation then stages the pieces.
  std::size_t commands = 0;    ///< Of all the pieces.
  std::vector<task_id> order;  ///< Of the pieces, by arrival.
  /// By piece, where the search has chosen: the device that replaces its own. It may be empty.
  std::vector<std::optional<device_id>> devices;
  lane_rule rule;
  lookahead fetching;
  std::shared_ptr<const policy_choice> borrowed;  ///< If set, this policy stages and dispatches.
  std::shared_ptr<const plan_shape> shape;        ///< What made the pieces, if the search did.

  // Set by its evaluation.
  /// The pieces on lanes, or null if they need the whole simulator. The first evaluation finds that out.
  std::optional<std::shared_ptr<lane_simulator>> on_lanes;
  duration makespan = duration::max();
  run_figure::standing figure{};  ///< By the search's objective, unless that is the makespan.
  double mean_end_us = 0;         ///< Of its commands.
  double copies_us = 0;           ///< The time of its fetches and write-backs alone.
  bool is_contested = false;      ///< The driver's choice of queues matters.

  [[nodiscard]] const task& at(std::size_t position) const { return pieces->tasks[order[position]]; }

  /// The positions of the pieces that arrive with this one.
  [[nodiscard]] std::pair<std::size_t, std::size_t> batch_around(std::size_t position) const;

  [[nodiscard]] std::function<std::unique_ptr<policy>()> dispatcher() const;

  /// The pieces in their order.
  [[nodiscard]] std::vector<task> arranged() const;

  /// The pieces in their order, with the copies of buffers. Throws `input_error` if a task does not fit into
  /// the memory.
  [[nodiscard]] staged_plan staged(const machine& target) const;

  /// Throws as `staged` does.
  [[nodiscard]] schedule to_schedule(const machine& target) const;
};

/// Whether every device could hold all of its buffers and tasks.
[[nodiscard]] bool fits_at_once(const workload& planned, const machine& target);

/// Makes `to` wait for the pieces that `from` waits for, by their positions.
void renumber(const task& from, task& to, const std::vector<task_id>& position_of);

/// Turns an order into each piece's position.
void invert(const std::vector<task_id>& order, std::vector<task_id>& position_of);

}  // namespace dovetail::detail
