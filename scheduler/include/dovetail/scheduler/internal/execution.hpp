#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "dovetail/model/internal/task_graph.hpp"
#include "dovetail/scheduler/internal/dispatcher.hpp"
#include "dovetail/scheduler/schedule.hpp"

namespace dovetail::detail {

/// Submits the tasks that have arrived by `now`. They must be sorted by arrival.
template <typename Tasks>
void submit_arrived(dispatcher& work, const Tasks& tasks, duration now) {
  std::vector<const task*> batch;
  for (task_id id = work.submitted(); id < tasks.size() && tasks[id].arrival <= now; ++id) {
    batch.push_back(&tasks[id]);
  }
  if (!batch.empty()) work.submit(batch);
}

/// Feeds tasks to a dispatcher as they arrive, until the time `until` or else until all have finished.
template <typename Tasks>
void feed(dispatcher& work, const Tasks& tasks, policy& rules, device& target, std::optional<duration> until,
          const timeline_sink& sink) {
  for (;;) {
    const duration now = target.now();
    if (work.submitted() < tasks.size()) submit_arrived(work, tasks, now);
    const bool more_to_come = work.submitted() < tasks.size();
    if (until ? now >= *until : !more_to_come && work.is_idle()) return;
    if (more_to_come) {
      work.step(rules, target, tasks[work.submitted()].arrival, sink);
    } else {
      work.step(rules, target, until, sink);
    }
  }
}

/// The machine that a schedule's policy sees, and that its timeline speaks of.
[[nodiscard]] inline const machine& machine_seen(const schedule& planned, const machine& target) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the overload below refuses a temporary.
  return planned.emulated ? *planned.emulated : target;
}
const machine& machine_seen(const schedule& planned, machine&& target) = delete;

/// One run of a schedule. Setting up is apart from running, so that a real clock need not count it.
class execution {
public:
  execution(const schedule& planned, const machine& target);

  [[nodiscard]] std::size_t commands() const { return commands_; }
  [[nodiscard]] timeline run(device& target) &&;

private:
  void feed_all(device& target);

  const workload* work_;
  const machine* emulated_;
  std::size_t commands_;
  std::unique_ptr<policy> policy_;
  dispatcher dispatcher_;
  timeline timeline_;
};

}  // namespace dovetail::detail
