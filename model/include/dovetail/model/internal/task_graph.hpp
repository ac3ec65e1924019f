#pragma once

// What must finish before what.

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

#include "dovetail/model/timeline.hpp"
#include "dovetail/model/workload.hpp"

namespace dovetail::detail {

/// Visits the commands that have all finished once the first `count` of a chain have. As in CUDA, a command
/// of the issuing thread does not wait for the engines, so it cannot stand in for the command before it.
template <typename Visit>
void for_each_tail(const task& work, task_id id, std::size_t count, Visit& visit) {
  for (std::size_t index = count; index-- > 0;) {
    const bool on_host = runs_on_host(work.commands[index].kind);
    if (!on_host || index + 1 == count) visit(command_ref{id, static_cast<std::uint32_t>(index)});
    if (!on_host) return;
  }
}

/// Visits the commands whose events `ref` waits for. A graph waits, and is waited for, as a whole.
template <typename Find, typename Visit>
void for_each_awaited(Find& find, command_ref ref, Visit& visit) {
  const task& work = *find(ref.task);
  if (work.is_graph && ref.index > 0) return;
  auto wait = std::lower_bound(work.waits.begin(), work.waits.end(), event_wait{ref.index, {}});
  for (; wait != work.waits.end() && (work.is_graph || wait->index == ref.index); ++wait) {
    const task* other = find(wait->on.task);
    const bool is_own_order = other == &work && wait->on.index < wait->index;
    if (other == nullptr || (work.is_graph && is_own_order)) continue;
    const auto last = static_cast<std::uint32_t>(other->commands.size() - 1);
    visit(other->is_graph ? command_ref{wait->on.task, last} : wait->on);
  }
}

/// Visits the commands that must finish before `ref` starts. `find` gives the task for an id, or null for one
/// that is long over.
template <typename Find, typename Visit>
void for_each_predecessor(Find find, command_ref ref, Visit visit) {
  const task& work = *find(ref.task);
  if (ref.index == 0) {
    for (const task_id id : work.after) {
      if (const task* earlier = find(id)) for_each_tail(*earlier, id, earlier->commands.size(), visit);
    }
  } else if (const bool on_host = runs_on_host(work.commands[ref.index].kind);
             on_host == runs_on_host(work.commands[ref.index - 1].kind)) {
    visit(command_ref{ref.task, ref.index - 1});
  } else if (!on_host) {
    for_each_tail(work, ref.task, ref.index, visit);
  }
  if (!work.waits.empty()) for_each_awaited(find, ref, visit);
}

template <typename Visit>
void for_each_predecessor(const workload& work, command_ref ref, Visit visit) {
  for_each_predecessor([&](task_id id) { return &work.tasks[id]; }, ref, visit);
}

/// Numbers a workload's commands from 0, task by task.
class command_numbers {
public:
  explicit command_numbers(const workload& work);

  [[nodiscard]] std::size_t size() const { return first_.back(); }
  [[nodiscard]] std::size_t operator()(command_ref ref) const { return first_[ref.task] + ref.index; }

private:
  std::vector<std::size_t> first_;
};

/// Throws `input_error`, naming the tasks, if one has no commands or waits for something that does not exist,
/// or if some wait for each other in a cycle.
void check_task_graph(const workload& work);

/// Every command, each after all that it waits for. Throws `input_error`, naming the tasks, for a cycle.
[[nodiscard]] std::vector<command_ref> topological_order(const workload& work);

/// The edges among a timeline's entries, which must hold each of the workload's commands.
[[nodiscard]] std::vector<dependency> dependencies_in(const timeline& run, const workload& work);

/// When each task becomes known to a policy: at its arrival, but no sooner than the tasks that it waits for.
[[nodiscard]] std::vector<duration> times_known(const workload& work);

}  // namespace dovetail::detail
