#pragma once

#include <cstddef>
#include <iterator>
#include <optional>
#include <span>

#include "dovetail/model/machine.hpp"
#include "dovetail/model/workload.hpp"

namespace dovetail {

class device;
namespace detail {
class dispatcher;
}

/// A task's next command, which may be issued now: the GPU commands that it waits for have been issued, any
/// others have finished, and the task's memory fits. Good until the next `issue`.
struct ready_command {
  command_ref ref;
  const task* owner = nullptr;
  const command* what = nullptr;
  engine_id engine = 0;  ///< Among the machine's, of which each device has its own.
  device_id device = 0;
};

/// What a policy sees of the work in hand, and its one way to act. Tasks are numbered in the plan's order.
class dispatch_view {
public:
  class ready_range;

  dispatch_view(detail::dispatcher& work, device& target) : dispatcher_(&work), device_(&target) {}

  /// The machine as the policy is to know it: the model, also on a real GPU.
  [[nodiscard]] const machine& target() const;

  /// The time since the run began.
  [[nodiscard]] duration now() const;

  /// The memory of a device that no task holds. Unset where that has no limit.
  [[nodiscard]] std::optional<byte_count> free_memory(device_id on = 0) const;

  /// The tasks that have come since the last call of `dispatch`.
  [[nodiscard]] std::span<const task_id> arrived() const;

  /// The task, or null once all its commands have been issued.
  [[nodiscard]] const task* pending(task_id id) const;

  /// How many of a pending task's commands have been issued.
  [[nodiscard]] std::uint32_t issued(task_id id) const;

  /// The ready command of the first task at or after `from` that has one. A task that waits for memory holds
  /// back the tasks behind it that have not begun, so that small ones cannot starve it.
  [[nodiscard]] std::optional<ready_command> first_ready(task_id from = 0) const;

  /// One pass of `first_ready` over the tasks. Issuing on the way is fine.
  [[nodiscard]] ready_range ready() const;

  /// That task's ready command, if it has one.
  [[nodiscard]] std::optional<ready_command> ready_in(task_id id) const;

  /// Whether all that it waits for has finished, and not merely been issued.
  [[nodiscard]] bool inputs_finished(const ready_command& next) const;

  /// How long it would take with the machine to itself.
  [[nodiscard]] duration estimate(const ready_command& next) const;

  /// Commands that were issued and are not known to have finished. Unless a device is given, these count
  /// those of all.
  [[nodiscard]] std::size_t in_flight() const;
  [[nodiscard]] std::size_t in_flight_on_engine(engine_id id, std::optional<device_id> on = {}) const;
  [[nodiscard]] std::size_t in_flight_on_stream(stream_id stream, std::optional<device_id> on = {}) const;

  /// Where a pending task will run. One that neither the workload nor the plan has placed gets, as it
  /// arrives, the device that would be done with it first.
  [[nodiscard]] device_id device_of(task_id id) const;

  /// Whether neither the workload nor the plan has placed it, it has not begun, and it fits into that device.
  [[nodiscard]] bool can_place_on(task_id id, device_id to) const;

  /// All of the task runs on that device. Throws `run_error` unless `can_place_on` says so.
  void place_on(task_id id, device_id to);

  /// Where the plan placed its task, or else its engine's own stream, which makes the engine keep the order
  /// of issue. Graphs that copy take four further streams in turn.
  [[nodiscard]] stream_id lane(const ready_command& next) const;

  /// Issues it behind whatever it waits for, and with it the rest of a graph. The stream is one of the task's
  /// device, and may be an `urgent_stream`. Throws `run_error` if that would break a rule.
  void issue(const ready_command& next, stream_id stream);

  /// The same for a policy that keeps each task to one stream, and does not react to ends. As in a plain CUDA
  /// program, the command then gets an event only if something needs one. It may count as in flight until its
  /// stream has drained.
  void issue_unwatched(const ready_command& next, stream_id stream);

  /// Whether the task has a deadline, has not begun, and is needed by nothing else.
  [[nodiscard]] bool can_reject(task_id id) const;

  /// The task does not run, and misses its deadline. Throws `run_error` unless `can_reject` says so.
  void reject(task_id id);

  /// For a policy that hands over to another: `arrived` then has all pending tasks.
  void announce_pending();

  /// Goes through the tasks once, and issues the commands of each on their lanes for as long as `wanted` says
  /// so.
  template <typename Wanted>
  void issue_on_lanes_while(Wanted wanted) {
    for (task_id from = 0; const auto next = first_ready(from);) {
      if (wanted(*next)) {
        issue(*next, lane(*next));
      } else {
        from = next->ref.task + 1;
      }
    }
  }

private:
  detail::dispatcher* dispatcher_;
  device* device_;
};

/// The ready commands, for a range-based `for`.
class dispatch_view::ready_range {
public:
  explicit ready_range(const dispatch_view& view) : view_(&view), current_(view.first_ready()) {}

  [[nodiscard]] ready_range begin() const { return *this; }
  [[nodiscard]] static std::default_sentinel_t end() { return {}; }
  ready_command operator*() const { return *current_; }
  void operator++() { current_ = view_->first_ready(current_->ref.task + 1); }
  bool operator==(std::default_sentinel_t /*end*/) const { return !current_; }

private:
  const dispatch_view* view_;
  std::optional<ready_command> current_;
};

}  // namespace dovetail
