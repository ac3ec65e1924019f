#pragma once

#include <memory>
#include <vector>

#include "dovetail/model/internal/lane_simulator.hpp"
#include "dovetail/model/internal/simulator.hpp"
#include "dovetail/scheduler/internal/dispatcher.hpp"
#include "search/candidate.hpp"
#include "search/search_budget.hpp"

namespace dovetail::detail {

/// Gives the makespan that `predict` would, without a timeline and in memory that it keeps.
class evaluator {
public:
  /// All three must outlive it.
  evaluator(const machine& target, std::string_view policy_name, const search_budget& budget);

  /// Throws `out_of_time`. A candidate that does not fit into device memory never ends.
  void evaluate(candidate& trial);

private:
  /// The pieces in a candidate's order, as `feed` takes them.
  struct sequence {
    [[nodiscard]] std::size_t size() const { return tasks.size(); }
    const task& operator[](std::size_t position) const { return *tasks[position]; }

    std::vector<const task*> tasks;
  };

  [[nodiscard]] bool try_on_lanes(candidate& trial);
  void arrange(const candidate& trial);
  [[nodiscard]] duration run(candidate& trial, std::uint32_t history);

  const machine* machine_;
  const search_budget* budget_;
  dispatcher fresh_dispatcher_;
  dispatcher work_;
  simulator model_;
  lane_simulator lanes_;
  sequence sequence_;
  std::size_t commands_ = 0;

  std::shared_ptr<const workload> copied_from_;
  std::vector<task>
      waiters_;  // Copies of the pieces that wait for others, whose numbers depend on the order.
  std::vector<task_id> position_of_;
};

}  // namespace dovetail::detail
