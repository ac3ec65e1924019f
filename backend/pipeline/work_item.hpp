#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>

#include "bound_group.hpp"
#include "dovetail/model/internal/window.hpp"
#include "dovetail/model/timeline.hpp"
#include "dovetail/model/workload.hpp"
#include "handle_state.hpp"
#include "host_footprint.hpp"

namespace dovetail::detail {

/// What a policy dispatches as one task, from when it is planned until it has finished: a task, a tile of
/// one, a group of tasks, or a copy of a handle's data.
struct work_item {
  std::uint64_t number = 0;
  task work;  ///< As the policy sees it. It gets its commands when the item is admitted.
  duration arrival{};
  std::shared_ptr<CUevent_st> fence;

  batch* source = nullptr;
  task_group tasks;  ///< The user's, which it runs in whole or in part. A copy of a handle's data has none.
  group_form form = group_form::alone;
  std::unique_ptr<task_list> own_steps;  ///< Of a tile or such a copy, as one task.
  queued_task* own_task = nullptr;
  std::shared_ptr<handle_state> copied;

  // The numbers of earlier items.
  std::vector<std::uint64_t> inputs;       ///< They finish before it starts.
  std::vector<std::uint64_t> data_inputs;  ///< Their last use of data ends before its first begins.
  std::vector<std::uint64_t>
      room_inputs;  ///< The plan expects it to get their memory. Only a recording needs these.
  host_footprint footprint;
  std::vector<std::shared_ptr<device_room>> rooms;

  std::optional<bound_group> bound;  ///< Unset if it failed before it began.
  std::uint32_t first_use = 0;       ///< Its first and last commands that use data.
  std::uint32_t last_use = 0;
  std::span<std::byte> device_slot;
  std::span<std::byte> pinned_slot;
  bool holds_slot = false;

  std::vector<timeline_entry> entries;  ///< One for each command.
  std::vector<bool> is_sample;
  std::size_t copies = 0;  ///< As issued.
  std::size_t launches = 0;
  std::size_t graph_launches = 0;
  std::size_t issued = 0;
  std::size_t finished = 0;
  bool is_skipped = false;  ///< It is the write-back of what a failed task left.
  bool is_retired = false;

  /// If the plan has left that open, it is chosen as the item is admitted.
  [[nodiscard]] device_id device() const { return work.device.value_or(0); }

  /// Those whose steps it runs.
  [[nodiscard]] const task_list& steps() const { return own_steps ? *own_steps : source->list; }
  [[nodiscard]] std::span<queued_task* const> members() const {
    return own_steps ? std::span(&own_task, 1) : std::span(tasks);
  }

  [[nodiscard]] command_role role_of(std::uint32_t index) const {
    return bound ? bound->roles()[index] : command_role{};
  }

  void fail(const std::string& cause) const {
    for (queued_task* each : tasks) each->fail(cause);
    if (own_task != nullptr) own_task->fail(cause);
  }
  [[nodiscard]] std::size_t failures() const {
    return std::ranges::count_if(members(), [](const queued_task* each) { return each->failure != nullptr; });
  }
};

/// The work items by their numbers. They are admitted in this order, and each comes behind all that it waits
/// for.
class item_sequence {
public:
  work_item& add() {
    work_item& added = *items_.push(std::make_unique<work_item>());
    added.number = added.work.source = items_.past_last() - 1;
    return added;
  }

  [[nodiscard]] work_item& operator[](std::uint64_t number) { return *items_[number]; }
  [[nodiscard]] std::uint64_t first() const { return items_.first(); }
  [[nodiscard]] std::uint64_t size() const { return items_.past_last(); }
  [[nodiscard]] bool is_unfinished(std::uint64_t number) const {
    return items_.holds(number) && !items_[number]->is_retired;
  }

  /// Only once the dispatcher has let go of them.
  void drop_retired() {
    for (; !items_.empty() && items_.front()->is_retired; items_.drop_front()) items_.front().reset();
  }

private:
  window<std::unique_ptr<work_item>> items_;
};

}  // namespace dovetail::detail
