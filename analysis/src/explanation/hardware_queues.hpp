#pragma once

#include <vector>

#include "dovetail/analysis/internal/explanation.hpp"

namespace dovetail::detail {

class holds;

/// Which commands were ready, but stood in a hardware queue behind another stream's that was not. A timeline
/// does not record queues, so this hands them out again by the simulator's rule.
class hardware_queues {
public:
  /// It finds nothing without a machine that has the timeline's engines.
  hardware_queues(const holds& held, const machine* target);

  /// The command that blocked this one's queue, or `nobody`.
  [[nodiscard]] position blocker_of(position at) const { return blockers_.empty() ? nobody : blockers_[at]; }

  /// The engines that had more streams than queues. Their `longest` is not set.
  [[nodiscard]] const std::vector<shared_queues>& shared() const { return shared_; }

private:
  void find_blockers(const holds& held, const machine& target, engine_id engine);

  std::vector<shared_queues> shared_;
  std::vector<position> blockers_;  // By command; empty if no queue was shared.
};

}  // namespace dovetail::detail
