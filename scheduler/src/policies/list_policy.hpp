#pragma once

#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "dovetail/model/internal/engines.hpp"
#include "dovetail/scheduler/registry.hpp"

namespace dovetail::detail {

/// The latest possible time for a task without a deadline.
[[nodiscard]] inline duration due_time(const task& work) {
  return work.deadline ? work.arrival + *work.deadline : duration::max();
}

/// List scheduling without preemption: an engine that comes free gets the most urgent command whose inputs
/// have finished. So a task that has just arrived passes all that have not started.
class list_policy : public policy {
public:
  explicit list_policy(const arguments& given);
  list_policy() = default;

  [[nodiscard]] static parameter ahead_parameter();

  void dispatch(dispatch_view& view) final;

protected:
  /// The least goes first, and ties go in the plan's order.
  [[nodiscard]] virtual duration urgency(const task& work, const machine& target) const;

  /// Called with the command whose turn it is. It must issue at least that one, or reject its task.
  virtual void take_turn(dispatch_view& view, const ready_command& next);

private:
  struct listed {
    duration key{};
    std::size_t checked = 0;      ///< So many of the tasks that it runs after have been issued whole.
    std::vector<task_id> parked;  ///< Tasks that stay off the lists until this one has been.
  };

  void enlist(const dispatch_view& view, task_id id);
  void issue(dispatch_view& view, const ready_command& next);
  [[nodiscard]] bool has_room(const dispatch_view& view, engine_id id, device_id on) const;
  [[nodiscard]] std::optional<ready_command> most_urgent(const dispatch_view& view, std::size_t list) const;

  std::size_t ahead_ = 0;
  std::optional<engine_table> engine_of_;
  std::unordered_map<task_id, listed> tasks_;
  std::vector<std::set<std::pair<duration, task_id>>> lists_;  // By `engine_table::on`.
};

}  // namespace dovetail::detail
