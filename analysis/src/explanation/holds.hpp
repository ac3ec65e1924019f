#pragma once

#include <vector>

#include "explanation/delays.hpp"

namespace dovetail::detail {

enum class moment : std::uint8_t { issue, start, end };

/// The last thing that had to happen before a command could be issued, or could start.
struct hold {
  wait_cause cause = wait_cause::host_issuing;
  position by = nobody;  ///< `nobody` for the run's beginning, or for an arrival.
  moment after = moment::issue;
  duration until{};
};

/// Infers from a timeline what each command waited for last.
class holds {
public:
  /// The entries must be in the order of issue.
  holds(const timeline& run, explanation_context context);

  [[nodiscard]] const precedence& order() const { return order_; }
  /// Null unless the context's plan has every command of the timeline.
  [[nodiscard]] const workload* planned() const { return planned_; }
  [[nodiscard]] const usual_delays& usual() const { return usual_; }

  /// The engines that had more streams than hardware queues. Their `longest` is not set.
  [[nodiscard]] const std::vector<shared_queues>& shared() const { return shared_; }
  /// The command that blocked this one's hardware queue, or `nobody`.
  [[nodiscard]] position blocker_of(position at) const { return blockers_.empty() ? nobody : blockers_[at]; }

  [[nodiscard]] hold of_issue(position at) const;
  [[nodiscard]] hold of_start(position at) const;
  /// How the call before this command's kept the host.
  [[nodiscard]] hold behind_previous_issue(position at) const;

  [[nodiscard]] duration arrival(position at) const;
  /// The host's time for a pageable or a batched copy, before the GPU hears of it; 0 where that is not known.
  [[nodiscard]] duration staging(position at) const;
  [[nodiscard]] wait_cause cause_of_staging(position at) const {
    return if_pageable(at) != nullptr ? wait_cause::pageable_copy : wait_cause::host_issuing;
  }
  /// When it had been issued and had its inputs.
  [[nodiscard]] duration supplied(position at) const {
    const duration called = order_[at].issued + (has_staging_ ? staging(at) : duration{});
    return std::max(called + usual_.launch(order_[at].kind), order_.end_of(order_.input(at)));
  }
  /// When only its engine could still keep it waiting.
  [[nodiscard]] duration ready(position at) const { return std::max(supplied(at), order_.unblocked(at)); }
  /// Whether it started beside the command that had blocked its hardware queue, as soon as that did.
  [[nodiscard]] bool started_with_blocker(position at) const;

private:
  [[nodiscard]] const command* if_pageable(position at) const;
  [[nodiscard]] hold ended(wait_cause cause, position by, duration latest) const;
  [[nodiscard]] bool blocked_the_queue(position head, position at) const;
  [[nodiscard]] hold hidden_hold(position at, const hold& known) const;
  void find_blockers(const engine& rules, engine_id id);

  bool has_staging_ = false;
  const workload* planned_;
  const machine* machine_;
  precedence order_;
  usual_delays usual_;
  std::vector<shared_queues> shared_;
  std::vector<position> blockers_;         // By command; empty if no queue was shared.
  std::vector<position> released_memory_;  // By command; empty where memory is not known to be limited.
};

/// The cause of the time from the end of a hold on the host until the issue.
constexpr wait_cause cause_after(wait_cause cause) {
  using enum wait_cause;
  return cause == input || cause == memory || cause == held_back || cause == arrival ? host_reacting : cause;
}

}  // namespace dovetail::detail
