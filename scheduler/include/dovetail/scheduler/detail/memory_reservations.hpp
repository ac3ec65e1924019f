#pragma once

#include <cstdint>
#include <queue>
#include <span>
#include <utility>
#include <vector>

#include "dovetail/model/internal/list_pool.hpp"
#include "dovetail/model/internal/window.hpp"
#include "dovetail/model/workload.hpp"
#include "dovetail/scheduler/detail/id_set.hpp"

namespace dovetail::detail {

/// Which tasks hold a limited device memory, and which could begin next.
///
/// A task that has begun must be able to end. So it also reserves for the tasks that it waits for, directly
/// or not; otherwise it could sit on the very memory that they need. That sum is its claim.
class memory_reservations {
public:
  explicit memory_reservations(byte_count capacity) : capacity_(capacity) {}

  /// Numbers the tasks on from the last, as the dispatcher does.
  void add(std::span<const task* const> batch);

  /// Forgets the tasks below this one, which have all finished.
  void forget_below(task_id id);

  [[nodiscard]] byte_count held() const { return reserved_ - released_; }
  [[nodiscard]] byte_count memory_of(task_id id) const { return tasks_[id].memory; }

  /// Whether the tasks so far might not all fit at once.
  [[nodiscard]] bool is_scarce() const { return !has_room_for(added_); }

  /// A task without a reservation needs no memory after all.
  void forgo(task_id id);

  /// Only for a task without a reservation.
  [[nodiscard]] byte_count claim_of(task_id id);
  [[nodiscard]] bool fits(task_id id);

  /// Takes the task's claim. Gives the tasks that this was for, until the next call.
  std::span<const task_id> reserve(task_id id);
  void release(task_id id);

  /// Whether a task without a reservation lacks nothing else to begin.
  void set_waiting(task_id id, bool is_waiting);

  /// The first waiting task from `from` up to `end` that fits, or `end`. One that does not fit holds back
  /// those behind it, unless it waits for tasks without a reservation: those behind may be the very ones.
  [[nodiscard]] task_id first_fitting(task_id from, task_id end);

  /// `id_set::none` if there is none.
  [[nodiscard]] task_id first_waiting() const;

private:
  struct task_state {
    const task* work = nullptr;
    byte_count memory;
    /// No more than `reserved_` plus its claim. That sum never falls, since whatever leaves a claim is
    /// reserved.
    byte_count least_total;
    list_pool<task_id>::list skipped;  ///< Tasks that `first_fitting` skips until this one has a reservation.
    bool has_inputs = false;
    bool is_reserved = false;
    bool is_waiting = false;
    bool is_marked = false;  ///< Visited by the search that is under way.
  };

  /// A skipped task, after its `least_total`.
  using skipped_task = std::pair<byte_count, task_id>;

  template <typename Visit>
  void for_each_unreserved_input(task_id id, Visit visit) const;
  void bound_claims_from(task_id root, task_id batch_start);
  void gather_claimants(task_id id);
  [[nodiscard]] bool has_room_for(byte_count total) const { return total <= capacity_ + released_; }
  void reconsider(task_id id);

  byte_count capacity_;
  // Sums over all tasks so far.
  byte_count added_;
  byte_count reserved_;
  byte_count released_;

  window<task_state> tasks_;
  id_set candidates_;  // The waiting tasks that are not skipped.
  list_pool<task_id> skipped_by_input_;
  std::priority_queue<skipped_task, std::vector<skipped_task>, std::greater<>> skipped_by_total_;

  // Scratch.
  std::vector<task_id> claimants_;
  std::vector<std::pair<task_id, bool>> stack_;
};

}  // namespace dovetail::detail
