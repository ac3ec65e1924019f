#pragma once

#include <list>
#include <unordered_map>
#include <vector>

#include "resident_data.hpp"
#include "window_planner.hpp"

namespace dovetail::detail {

/// Turns a window and its plan into work items, and finds what each must wait for.
class item_builder {
public:
  /// All must outlive it. Copies between devices go on the lane of inputs.
  item_builder(item_sequence& items, resident_data& data, const std::list<batch>& batches,
               stream_id input_lane)
      : items_(&items), data_(&data), batches_(&batches), input_lane_(input_lane) {}

  /// Whether an unfinished item copies or points to any of this host memory.
  [[nodiscard]] bool is_in_use(address_range memory);

  /// No group of tasks gets more than half of `memory`.
  void add_items(const task_window& next, const window_plan& plan, byte_count memory);

private:
  void forget_finished();
  bool open_stays(const planned_piece& piece);
  void add_copy(const planned_piece& piece);
  void add_piece(const planned_piece& piece);
  void add_groups(const planned_piece& piece);
  void add_tiles(const planned_piece& piece);
  work_item& begin_item(const planned_piece& piece, std::uint32_t first_task);
  void add_task(work_item& item, std::uint32_t index);
  void follow(work_item& item, const queued_task& earlier) const;
  void complete(work_item& item);

  item_sequence* items_;
  resident_data* data_;
  const std::list<batch>* batches_;
  stream_id input_lane_;
  std::vector<std::uint64_t> using_host_memory_;           // Items of earlier windows.
  std::unordered_map<std::uintptr_t, data_users> arrays_;  // That tasks have borrowed, by address.

  // Of the window in hand.
  const task_window* window_ = nullptr;
  const window_plan* plan_ = nullptr;
  std::size_t memory_ = 0;
  std::uint32_t first_task_ = 0;         // The window's task that is the plan's first, in this turn.
  std::vector<stay_id> stays_;           // By the plan's `replica_of`.
  std::vector<std::size_t> parts_done_;  // By task.
  work_item* fusing_ = nullptr;          // The last item, if tiny tasks may join it.
};

}  // namespace dovetail::detail
