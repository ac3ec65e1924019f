// A rejected task keeps its place among the dependencies, since a plan may count on it to hand memory on. So
// it waits for its inputs as usual, and each of its commands then goes by as a `host` command that does
// nothing.

#include <fmt/core.h>

#include "dovetail/model/internal/text.hpp"
#include "dovetail/scheduler/internal/dispatcher.hpp"
#include "dovetail/scheduler/internal/plugin_checks.hpp"

namespace dovetail::detail {

void dispatcher::reject(task_id id) {
  tasks_[id].is_rejected = true;
  refresh(id);
  if (!tasks_[id].holds_memory) memory_->forgo(id);
  rejected_.push_back(id);
  rejected_in_waiting_.push_back(id);
}

void dispatcher::refuse_rejection(task_id id) {
  const task* work = find(id);
  if (work == nullptr || tasks_[id].issued > 0 || tasks_[id].is_rejected)
    refuse_policy(policy_name_, fmt::format("rejected task {}, which is not waiting to begin", id));
  refuse_policy(policy_name_, fmt::format("rejected {}, which must run", quote(work->name)));
}

void dispatcher::pass_rejected_tasks(device& target) {
  std::erase_if(rejected_in_waiting_, [&](task_id id) {
    if (state_of({id, 0}).unfinished_inputs > 0) return false;
    if (!tasks_[id].holds_memory) reserve_memory(id);
    for (command_ref ref{id, 0}; ref.index < tasks_[id].size; ++ref.index)
      pass_to_device({.ref = ref, .what = {.kind = command_kind::host}, .on_device = tasks_[id].device},
                     target);
    return true;
  });
}

}  // namespace dovetail::detail
