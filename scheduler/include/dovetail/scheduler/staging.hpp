#pragma once

#include <list>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "dovetail/model/machine.hpp"
#include "dovetail/model/workload.hpp"

namespace dovetail {

namespace detail {
class residency;
}  // namespace detail

/// How early a task's fetches are to start, in multiples of the time that they take. The earlier they start,
/// the fewer buffers are idle by then, and so the poorer is the choice of what to evict.
struct lookahead {
  double lead = 2;      ///< They start so long before the task could, if the link is free by then.
  double patience = 0;  ///< They let a free link wait so long for a better victim.

  friend bool operator==(lookahead, lookahead) = default;
};

/// A planned batch whose tasks get their buffers one by one. To commit a task is to put it next in the plan,
/// behind the fetches and write-backs that it needs. "Resident" means on the device once all that is
/// committed has run. Where a machine has several, "the device" is the one that the policy has turned to, and
/// in `victim` the one that needs room. A step that is not permitted throws `run_error`.
class staging {
public:
  explicit staging(detail::residency& state) : state_(&state) {}

  /// The machine that the plan is for.
  [[nodiscard]] const machine& target() const;

  /// By `buffer_id`. They include the data on edges.
  [[nodiscard]] std::span<const buffer> buffers() const;

  /// A task that has arrived. Tasks are numbered in the order that `plan` gave them.
  [[nodiscard]] const task& operator[](task_id id) const;

  /// The tasks that can be committed next, since all that they wait for is. It is empty once the batch is
  /// staged.
  [[nodiscard]] const std::set<task_id>& ready() const;

  /// The buffers that a task needs on the device, each once. There are none for a task on the CPU.
  [[nodiscard]] std::span<const buffer_id> needs(task_id id) const;

  /// The bytes that would be fetched if the task were committed now.
  [[nodiscard]] byte_count lacking(task_id id) const;

  /// The time of the task alone, and of the longest chain of tasks in its batch that wait for it.
  [[nodiscard]] duration remaining_path(task_id id) const;

  [[nodiscard]] bool is_resident(buffer_id id) const;

  /// Whether it is resident with an unfinished result: it has been written, and will be again.
  [[nodiscard]] bool is_unfinished(buffer_id id) const;

  /// The first task of the batch that uses the buffer and is not committed yet.
  [[nodiscard]] std::optional<task_id> next_use(buffer_id id) const;

  /// The resident buffers that the task being committed does not need, the least recently used first. It is
  /// empty on a machine without a limit on memory.
  [[nodiscard]] const std::list<buffer_id>& evictable() const;

  /// The device that the other members speak of. At first it is 0.
  [[nodiscard]] device_id device() const;

  /// Tasks that are committed from now on run on this device, if they may. Until a policy turns to one, each
  /// gets the device where it would end first, with a penalty for what it would fetch.
  void turn_to(device_id device);

  /// Whether the task is neither placed on another device nor too large for this one.
  [[nodiscard]] bool may_run_on(task_id id, device_id device) const;

  [[nodiscard]] bool is_resident_on(buffer_id id, device_id device) const;

  /// The time alone of the copies that the task would need, if it were committed to that device now.
  [[nodiscard]] duration fetch_time(task_id id, device_id device) const;

  /// An estimate of when the device is done with the kernels that are committed.
  [[nodiscard]] duration free_at(device_id device) const;

  /// Takes a ready task. Gives the tasks that have become ready, until the next call.
  std::span<const task_id> commit(task_id id);

  /// Fetches a buffer now, if a task of the batch will read what it holds and it is not resident.
  void prefetch(buffer_id id);

  /// Holds for the fetches from now on.
  void look_ahead(lookahead how);

private:
  [[nodiscard]] task_id checked_task(task_id id) const;
  [[nodiscard]] buffer_id checked_buffer(buffer_id id) const;
  [[nodiscard]] device_id checked_device(device_id id) const;
  [[noreturn]] void refuse(const std::string& deed) const;

  detail::residency* state_;
};

}  // namespace dovetail
