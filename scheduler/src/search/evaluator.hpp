#pragma once

#include <memory>
#include <vector>

#include "search/candidate.hpp"
#include "search/search_budget.hpp"
#include "simulation.hpp"

namespace dovetail::detail {

/// Gives the makespan that `predict` would, without a timeline and in memory that it keeps.
class evaluator {
public:
  /// Both must outlive it.
  evaluator(const machine& target, const search_budget& budget) : graph_(target), budget_(&budget) {}

  /// Throws `out_of_time`. A candidate that does not fit into device memory never ends, and one that takes
  /// longer than `cutoff` may be treated alike.
  void evaluate(candidate& trial, duration cutoff);

private:
  [[nodiscard]] bool try_on_lanes(candidate& trial);
  void arrange(const candidate& trial);
  void stage(candidate& trial);
  [[nodiscard]] history_outcome run(candidate& trial, std::uint32_t history);

  machine_graph graph_;
  const search_budget* budget_;
  std::vector<simulation> unstarted_;  // By history, as far as they have been needed.
  std::optional<simulation> running_;
  std::vector<const task*> sequence_;  // The pieces in a candidate's order.

  std::vector<task> staged_;  // With the copies of buffers.

  // Copies of the pieces that wait for others, whose numbers depend on the order.
  std::shared_ptr<const workload> copied_from_;
  std::vector<task> waiters_;
  std::vector<task_id> position_of_;
};

}  // namespace dovetail::detail
