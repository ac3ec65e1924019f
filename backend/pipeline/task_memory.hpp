#pragma once

#include <deque>
#include <memory>
#include <unordered_set>

#include "dovetail/backend/detail/stream_pool.hpp"
#include "slot_arena.hpp"
#include "work_item.hpp"

namespace dovetail::detail {

/// Gives work items their memory, within the budget of each device: slots for their own buffers, and rooms
/// for the data of handles. Memory is used again only once the host has seen its last user finish.
class task_memory {
public:
  /// The pool must outlive it.
  task_memory(stream_pool& pool, byte_count budget);

  /// It has no memory yet. It gives that back when its last owner goes, which must be before this does.
  [[nodiscard]] std::shared_ptr<device_room> make_room(std::size_t bytes, device_id on);

  /// For work that will need all of the budget, which is then in as few chunks as can be.
  void reserve_all(device_id on) { devices_[on].arena.reserve(budget_); }

  /// Gives false if the item must wait for others to finish. Throws `run_error` if the device has too little
  /// memory.
  [[nodiscard]] bool try_to_place(work_item& next);

  /// For an item that finds no place although nothing runs: moves rooms until the free memory is in one
  /// piece.
  void gather_for(work_item& next);

  void give_back(work_item& done);

  [[nodiscard]] byte_count device_peak() const;
  [[nodiscard]] byte_count pinned_peak() const { return pinned_.peak(); }

private:
  struct on_device {
    on_device(driver& calls, byte_count budget) : arena(calls, memory_space::device, budget) {}

    slot_arena arena;
    std::unordered_set<device_room*> placed;
  };

  void give_back_slots(work_item& done);
  void move_through_host(std::span<device_room* const> rooms, std::size_t wanted, device_id on);

  stream_pool* pool_;
  std::size_t budget_;
  std::deque<on_device> devices_;
  slot_arena pinned_;
};

}  // namespace dovetail::detail
