#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <queue>
#include <span>
#include <utility>
#include <vector>

#include "dovetail/model/internal/list_pool.hpp"
#include "dovetail/model/internal/window.hpp"
#include "dovetail/model/machine.hpp"
#include "dovetail/model/workload.hpp"
#include "dovetail/scheduler/detail/id_set.hpp"

namespace dovetail::detail {

/// Which tasks hold the devices' limited memories, and which could begin next.
///
/// A task that has begun must be able to end. So it also reserves for the tasks that it waits for, directly
/// or not; otherwise it could sit on the very memory that they need. That sum is its claim.
class memory_reservations {
public:
  /// None is needed for a machine without any limit.
  [[nodiscard]] static bool is_needed_for(const machine& target);
  explicit memory_reservations(const machine& target);

  /// Numbers the tasks on from the last, as the dispatcher does. They are on device 0 until they are moved.
  void add(std::span<const task* const> batch);

  /// Only for a task without a reservation, on a machine with several devices.
  void move(task_id id, device_id to);

  /// Forgets the tasks below this one, which have all finished.
  void forget_below(task_id id);

  [[nodiscard]] byte_count held(device_id id) const { return pools_[id].reserved - pools_[id].released; }
  [[nodiscard]] byte_count memory_of(task_id id) const { return tasks_[id].memory; }

  /// Whether the tasks so far might not all fit at once.
  [[nodiscard]] bool is_scarce() const { return !std::ranges::all_of(pools_, &pool::holds_all); }

  /// A task without a reservation needs no memory after all.
  void forgo(task_id id);

  /// Only for a task without a reservation. The first gives its claim on one device.
  [[nodiscard]] byte_count claim_of(task_id id, device_id on);
  [[nodiscard]] bool fits(task_id id);
  /// A device that lacks the room for its claim, if any does.
  [[nodiscard]] std::optional<device_id> lacks_room(task_id id);

  /// Takes the task's claim. Gives the tasks that this was for, until the next call.
  std::span<const task_id> reserve(task_id id);
  void release(task_id id);

  /// Whether a task without a reservation lacks nothing else to begin.
  void set_waiting(task_id id, bool is_waiting);

  /// The first waiting task from `from` up to `end` that fits, or `end`. One that does not fit holds back
  /// those behind it on its device, unless it waits for tasks without a reservation: those behind may be the
  /// very ones.
  [[nodiscard]] task_id first_fitting(task_id from, task_id end);

  /// `id_set::none` if there is none.
  [[nodiscard]] task_id first_waiting() const;

private:
  struct task_state {
    const task* work = nullptr;
    byte_count memory;
    /// No more than `pool::reserved` plus its claim. That sum never falls, since whatever leaves a claim is
    /// reserved. It is used only where there is one device, since tasks may move between several.
    byte_count least_total;
    list_pool<task_id>::list skipped;  ///< Tasks that `first_fitting` skips until this one has a reservation.
    device_id device = 0;
    bool has_inputs = false;
    bool is_reserved = false;
    bool is_waiting = false;
    bool is_marked = false;  ///< Visited by the search that is under way.
  };

  /// One device's memory.
  struct pool {
    byte_count capacity;
    // Sums over all tasks so far.
    byte_count added;
    byte_count reserved;
    byte_count released;
    id_set candidates;  ///< The waiting tasks that are not skipped.

    [[nodiscard]] bool has_room_for(byte_count total) const { return total <= capacity + released; }
    [[nodiscard]] bool holds_all() const { return has_room_for(added); }
  };

  /// A skipped task, after its `least_total`.
  using skipped_task = std::pair<byte_count, task_id>;

  template <typename Visit>
  void for_each_unreserved_input(task_id id, Visit visit) const;
  void bound_claims_from(task_id root, task_id batch_start);
  void gather_claimants(task_id id);
  [[nodiscard]] pool& pool_of(task_id id) { return pools_[tasks_[id].device]; }
  [[nodiscard]] task_id first_fitting_in(pool& own, task_id from, task_id end);
  void reconsider(task_id id);

  std::vector<pool> pools_;
  window<task_state> tasks_;
  list_pool<task_id> skipped_by_input_;
  std::priority_queue<skipped_task, std::vector<skipped_task>, std::greater<>> skipped_by_total_;

  // Scratch.
  std::vector<task_id> claimants_;
  std::vector<std::pair<task_id, bool>> stack_;
};

}  // namespace dovetail::detail
