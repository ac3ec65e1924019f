#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dovetail/model/device.hpp"
#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/engines.hpp"
#include "dovetail/model/internal/list_pool.hpp"
#include "dovetail/model/internal/window.hpp"
#include "dovetail/model/timeline.hpp"
#include "dovetail/scheduler/detail/id_set.hpp"
#include "dovetail/scheduler/detail/memory_reservations.hpp"
#include "dovetail/scheduler/detail/placement.hpp"
#include "dovetail/scheduler/policy.hpp"

namespace dovetail::detail {

/// Work that must be on the device at one time is larger than its memory.
struct memory_error : input_error {
  memory_error(task_id culprit, const std::string& cause) : input_error(cause), id(culprit) {}
  task_id id;
};

/// The thread that makes the command's call, unless that is the dispatcher's own.
[[nodiscard]] inline std::optional<thread_id> thread_for(const task& owner, command_kind kind) {
  return kind == command_kind::cpu ? std::nullopt : owner.thread;
}

/// Tasks by their numbers, which follow the order of their arrival.
using task_feed = std::span<const task* const>;

/// Stands between a policy and a device, and checks every decision. Tasks are fed in without end and
/// forgotten once they have finished. It holds neither the policy nor the device, so a copy can go on with
/// others.
class dispatcher {
public:
  /// Both must outlive it.
  dispatcher(const machine& target, std::string_view policy_name);

  /// Numbers the tasks from `submitted()` on. They may wait for each other and for earlier ones, and must
  /// stay where they are until they have finished.
  void submit(task_feed batch);

  /// For a policy that takes over midway: the tasks with commands left to issue count as just arrived.
  void announce_again();

  /// Fills in an entry for each command from now on, by its ticket.
  void record_into(std::span<timeline_entry> entries) { entries_ = entries; }

  /// The tasks that did not run, in no order.
  [[nodiscard]] std::span<const task_id> rejected() const { return rejected_; }

  /// Submits those of the tasks from `submitted()` on that have arrived by this time.
  void submit_arrived(task_feed tasks, duration now);

  /// Lets the policy act, then waits until something finishes or the deadline passes. Gives what finished,
  /// until the next call.
  std::span<const completion> step(policy& rules, device& target, std::optional<duration> deadline);

  /// The loop of every run of a workload, simulated or real. It submits tasks as they arrive, and takes steps
  /// until `is_done()`. It passes each completion to `finished`. Once all tasks have arrived, no step waits
  /// beyond the deadline.
  template <typename IsDone, typename Finished>
  void run(task_feed tasks, policy& rules, device& target, std::optional<duration> deadline, IsDone is_done,
           Finished finished) {
    for (;;) {
      if (submitted() < tasks.size()) submit_arrived(tasks, target.now());
      expects_tasks_ = submitted() < tasks.size() || deadline;
      if (is_done()) return;
      for (const completion& done :
           step(rules, target, submitted() < tasks.size() ? tasks[submitted()]->arrival : deadline))
        finished(done);
    }
  }

  [[nodiscard]] task_id submitted() const { return tasks_.past_last(); }
  /// Commands from the oldest unfinished task on.
  [[nodiscard]] std::uint64_t backlog() const { return commands_.past_last() - commands_.first(); }
  [[nodiscard]] bool is_idle() const { return tasks_.empty(); }
  [[nodiscard]] std::size_t in_flight() const { return in_flight_; }
  [[nodiscard]] bool has_issued_all() const { return issued_ == commands_.past_last(); }

private:
  friend class dovetail::dispatch_view;

  struct task_state {
    const task* work = nullptr;
    std::uint64_t first_command = 0;
    std::uint32_t size = 0;
    std::uint32_t issued = 0;
    std::uint32_t finished = 0;
    stream_id last_stream = 0;
    device_id device = 0;
    bool holds_memory = false;  ///< From the start, where memory has no limit.
    bool is_rejected = false;

    [[nodiscard]] bool is_pending() const { return issued < size && !is_rejected; }
  };

  struct waiter {
    command_ref ref;
    bool held = false;  ///< Cannot be issued until its input has finished, since no event can tie the two.
  };

  /// Has all that a completion needs, since by then the task itself has long left the cache.
  struct command_state {
    std::uint32_t blocking_inputs = 0;
    std::uint32_t unfinished_inputs = 0;
    list_pool<waiter>::list waiters;
    stream_id stream = 0;
    ticket number = 0;
    command_kind kind = command_kind::kernel;
    device_id device = 0;
    /// It and the command before it in its chain both run on the GPU. That commonest input can never block
    /// it, and is neither linked nor counted.
    bool is_chained = false;
    bool finished = false;
  };

  [[nodiscard]] const task* find(task_id id) const { return tasks_.holds(id) ? tasks_[id].work : nullptr; }
  [[nodiscard]] command_state& state_of(command_ref ref) {
    return commands_[tasks_[ref.task].first_command + ref.index];
  }
  [[nodiscard]] bool is_unblocked(task_id id) const {
    const task_state& state = tasks_[id];
    return state.is_pending() && commands_[state.first_command + state.issued].blocking_inputs == 0;
  }
  [[nodiscard]] ready_command next_of(task_id id) const {
    const task_state& state = tasks_[id];
    const command& what = state.work->commands[state.issued];
    return {.ref = {id, state.issued},
            .owner = state.work,
            .what = &what,
            .engine = engine_of_(what.kind),
            .device = state.device};
  }

  /// The command before it in its chain, if it is chained to that and that has not finished.
  [[nodiscard]] const command_state* chained_input(command_ref ref) const {
    const std::uint64_t at = tasks_[ref.task].first_command + ref.index;
    return commands_[at].is_chained && !commands_[at - 1].finished ? &commands_[at - 1] : nullptr;
  }

  /// Gives whether any of its commands has an input to link.
  bool add(const task& work);
  void set_device(task_id id, device_id to);
  void link_inputs(task_id id);
  void link(command_ref input, command_ref dependent);
  void unblock(command_ref ref);
  void refresh(task_id id);
  [[nodiscard]] bool may_issue(command_ref ref, stream_id stream);
  [[noreturn]] void refuse_issue(command_ref ref, stream_id stream);
  void reserve_memory(task_id id);
  void gather_waits(command_ref ref, stream_id stream);
  [[nodiscard]] bool needs_watching(command_ref ref);
  void issue(command_ref ref, stream_id stream, device& target, bool is_watched);
  void pass_to_device(const request& next, device& target);
  void issue_graph(request next, device& target, bool is_watched);
  void finish(const completion& done);
  [[noreturn]] void report_stall();

  // In rejection.cpp.
  void reject(task_id id);
  [[noreturn]] void refuse_rejection(task_id id);
  void pass_rejected_tasks(device& target);

  [[nodiscard]] bool fits(task_id id) { return tasks_[id].holds_memory || memory_->fits(id); }

  /// The place of a stream's count.
  [[nodiscard]] std::size_t slot_on(device_id id, stream_id stream) const {
    return slot_of(stream) * devices_ + id;
  }

  /// Gives `id_set::none` if there is none.
  [[nodiscard]] task_id first_ready(task_id from) {
    const task_id begun = ready_with_memory_.first_from(from);
    return memory_ ? memory_->first_fitting(from, begun) : begun;
  }

  const machine* machine_;
  std::string_view policy_name_;
  engine_table engine_of_;
  std::size_t devices_;
  device_balance balance_;
  window<task_state> tasks_;
  window<command_state> commands_;
  list_pool<waiter> waiters_;
  id_set ready_with_memory_;
  std::optional<memory_reservations> memory_;  // Unset where memory has no limit.
  std::vector<task_id> arrived_;
  std::vector<task_id> rejected_;
  std::vector<task_id> rejected_in_waiting_;  // For their inputs, which others may count on them to follow.
  bool expects_tasks_ = true;
  std::span<timeline_entry> entries_;
  std::uint64_t issued_ = 0;
  std::size_t in_flight_ = 0;
  std::vector<std::size_t> in_flight_on_engine_;  // By `engine_table::on`.
  std::vector<std::size_t> in_flight_on_stream_;  // By `slot_on`.

  // Scratch, kept to avoid allocation.
  std::vector<task_id> unlinked_;
  std::vector<std::pair<std::int64_t, ticket>> inputs_;  // By stream and device.
  std::vector<ticket> waits_;
  std::vector<ticket> awaited_calls_;
  std::vector<completion> completions_;
};

}  // namespace dovetail::detail
