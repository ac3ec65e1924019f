#pragma once

#include <vector>

#include "dovetail/scheduler/planner.hpp"
#include "ordering/flow_shop.hpp"

namespace dovetail::detail {

struct depths {
  std::vector<std::vector<task_id>> levels;  ///< Each task waits only for tasks of earlier levels.
  std::vector<task_id> in_cycles;  ///< Tasks that wait for each other in mid-chain, and all behind them.
};

[[nodiscard]] depths by_depth(const planner& waiting);

/// The waiting tasks in groups that are small enough for a quadratic heuristic. Each group waits only for
/// earlier ones, as far as the tasks allow.
[[nodiscard]] std::vector<std::vector<job>> independent_groups(const planner& waiting);

}  // namespace dovetail::detail
