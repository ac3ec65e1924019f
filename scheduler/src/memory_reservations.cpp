// Working a claim out takes a search through the task's inputs. So each task keeps a lower bound on when it
// can fit, and is skipped until enough memory has been released. That keeps a long chain of waits linear.

#include "dovetail/scheduler/detail/memory_reservations.hpp"

#include <algorithm>
#include <bit>

namespace dovetail::detail {

template <typename Visit>
void memory_reservations::for_each_unreserved_input(task_id id, Visit visit) const {
  const auto consider = [&](task_id input) {
    if (input != id && tasks_.holds(input) && !tasks_[input].is_reserved) visit(input);
  };
  for (const task_id input : tasks_[id].work->after) consider(input);
  for (const event_wait& wait : tasks_[id].work->waits) consider(wait.on.task);
}

bool memory_reservations::is_needed_for(const machine& target) {
  return target.memory ||
         std::ranges::any_of(target.devices, [](const auto& each) { return each.memory.has_value(); });
}

memory_reservations::memory_reservations(const machine& target) : pools_(target.device_count()) {
  constexpr byte_count unlimited{std::uint64_t{1} << 62U};
  for (const device_id id : device_ids(pools_.size()))
    pools_[id].capacity = target.memory_on(id).value_or(unlimited);
}

void memory_reservations::move(task_id id, device_id to) {
  const bool is_waiting = tasks_[id].is_waiting;
  set_waiting(id, false);
  pool_of(id).added -= tasks_[id].memory;
  tasks_[id].device = to;
  pool_of(id).added += tasks_[id].memory;
  set_waiting(id, is_waiting);
}

void memory_reservations::add(std::span<const task* const> batch) {
  pool& only = pools_.front();
  const task_id first = tasks_.past_last();
  tasks_.reserve_more(batch.size());
  for (const task* work : batch) {
    task_state& added = tasks_.push();
    added.work = work;
    added.memory = dovetail::memory_of(*work);
    added.has_inputs = !work->after.empty() || !work->waits.empty();
    if (!added.has_inputs) added.least_total = only.reserved + added.memory;
    only.added += added.memory;
  }
  if (only.holds_all() || pools_.size() > 1) return;
  for (task_id id = first; id < tasks_.past_last(); ++id) {
    if (tasks_[id].has_inputs && !tasks_[id].is_marked) bound_claims_from(id, first);
  }
  for (task_id id = first; id < tasks_.past_last(); ++id) tasks_[id].is_marked = false;
}

/// A claim is at least the heaviest path through the task's inputs. The search is depth first, so that a
/// task's inputs have their bounds before it. Where tasks wait for each other in a ring, an input that has
/// none yet counts as 0, and so no task counts twice.
void memory_reservations::bound_claims_from(task_id root, task_id batch_start) {
  for (stack_.emplace_back(root, false); !stack_.empty();) {
    const auto [id, has_bounded_inputs] = stack_.back();
    stack_.pop_back();
    task_state& own = tasks_[id];
    if (has_bounded_inputs) {
      byte_count heaviest = pools_.front().reserved;
      for_each_unreserved_input(
          id, [&](task_id input) { heaviest = std::max(heaviest, tasks_[input].least_total); });
      own.least_total = heaviest + own.memory;
    } else if (!std::exchange(own.is_marked, true)) {
      stack_.emplace_back(id, true);
      for_each_unreserved_input(id, [&](task_id input) {
        if (input >= batch_start && !tasks_[input].is_marked) stack_.emplace_back(input, false);
      });
    }
  }
}

void memory_reservations::forget_below(task_id id) {
  if (id > tasks_.first()) tasks_.drop_front(id - tasks_.first());
  for (pool& each : pools_) each.candidates.forget_below(id);
}

/// The task, and all without a reservation that it waits for.
void memory_reservations::gather_claimants(task_id id) {
  claimants_.clear();
  claimants_.push_back(id);
  if (!tasks_[id].has_inputs) return;
  tasks_[id].is_marked = true;
  for (std::size_t visited = 0; visited < claimants_.size(); ++visited) {
    for_each_unreserved_input(claimants_[visited], [&](task_id input) {
      if (!std::exchange(tasks_[input].is_marked, true)) claimants_.push_back(input);
    });
  }
  for (const task_id each : claimants_) tasks_[each].is_marked = false;
}

byte_count memory_reservations::claim_of(task_id id, device_id on) {
  gather_claimants(id);
  byte_count claim;
  for (const task_id each : claimants_)
    claim += tasks_[each].device == on ? tasks_[each].memory : byte_count{};
  return claim;
}

std::optional<device_id> memory_reservations::lacks_room(task_id id) {
  gather_claimants(id);
  std::uint64_t claimed = 0;  // A bit for each device.
  for (const task_id each : claimants_) claimed |= std::uint64_t{1} << tasks_[each].device;
  for (; claimed != 0; claimed &= claimed - 1) {
    const auto on = static_cast<device_id>(std::countr_zero(claimed));
    if (!pools_[on].holds_all() && !pools_[on].has_room_for(pools_[on].reserved + claim_of(id, on)))
      return on;
  }
  return std::nullopt;
}

bool memory_reservations::fits(task_id id) {
  if (pools_.size() > 1) return !lacks_room(id);
  const pool& only = pools_.front();
  if (only.holds_all()) return true;
  byte_count& total = tasks_[id].least_total;
  if (only.has_room_for(total)) total = only.reserved + claim_of(id, 0);
  return only.has_room_for(total);
}

std::span<const task_id> memory_reservations::reserve(task_id id) {
  gather_claimants(id);
  for (const task_id each : claimants_) {
    set_waiting(each, false);
    tasks_[each].is_reserved = true;
    pool_of(each).reserved += tasks_[each].memory;
    skipped_by_input_.drain(tasks_[each].skipped, [&](task_id skipped) { reconsider(skipped); });
  }
  return claimants_;
}

void memory_reservations::release(task_id id) {
  pool& own = pool_of(id);
  own.released += tasks_[id].memory;
  for (; !skipped_by_total_.empty() && own.has_room_for(skipped_by_total_.top().first);
       skipped_by_total_.pop())
    reconsider(skipped_by_total_.top().second);
}

/// As if its memory were reserved and released at once, which keeps each task's `least_total` true.
void memory_reservations::forgo(task_id id) {
  pool_of(id).reserved += tasks_[id].memory;
  release(id);
  tasks_[id].memory = {};
}

void memory_reservations::set_waiting(task_id id, bool is_waiting) {
  tasks_[id].is_waiting = is_waiting;
  pool_of(id).candidates.assign(id, is_waiting);
}

void memory_reservations::reconsider(task_id id) {
  if (tasks_.holds(id) && tasks_[id].is_waiting) pool_of(id).candidates.assign(id, true);
}

task_id memory_reservations::first_fitting(task_id from, task_id end) {
  for (pool& each : pools_) end = first_fitting_in(each, from, end);
  return end;
}

task_id memory_reservations::first_fitting_in(pool& own, task_id from, task_id end) {
  for (task_id id = own.candidates.first_from(from); id < end; id = own.candidates.first_from(id + 1)) {
    if (fits(id)) return id;
    task_id input = id_set::none;
    if (tasks_[id].has_inputs) for_each_unreserved_input(id, [&](task_id each) { input = each; });
    if (input == id_set::none) break;
    if (pools_.size() > 1) continue;
    // Nothing changes for it until it fits, or until that input has a reservation.
    own.candidates.assign(id, false);
    skipped_by_total_.emplace(tasks_[id].least_total, id);
    skipped_by_input_.push(tasks_[input].skipped, id);
  }
  return end;
}

task_id memory_reservations::first_waiting() const {
  for (task_id id = tasks_.first(); id < tasks_.past_last(); ++id) {
    if (tasks_[id].is_waiting) return id;
  }
  return id_set::none;
}

}  // namespace dovetail::detail
