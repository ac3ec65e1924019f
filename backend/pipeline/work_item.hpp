#pragma once

#include <optional>
#include <string>

#include "bound_group.hpp"
#include "dovetail/model/timeline.hpp"
#include "dovetail/model/workload.hpp"

namespace dovetail::detail {

/// A task, or a group that is merged, from when it is formed until it has finished. A policy sees it as one
/// task.
struct work_item {
  batch* source = nullptr;
  task_group members;
  host_footprint footprint;
  std::size_t unfinished_inputs = 0;   ///< Earlier work items that it conflicts with.
  std::vector<work_item*> dependents;  ///< Later ones that conflict with it.
  std::vector<task_id> recorded_inputs;
  std::optional<bound_group> bound;
  task work;  ///< As the policy sees it.
  std::span<std::byte> device_slot;
  std::span<std::byte> pinned_slot;

  std::vector<timeline_entry> entries;  ///< One for each command.
  std::vector<bool> is_sample;
  std::size_t copies = 0;  ///< As issued.
  std::size_t launches = 0;
  std::size_t finished = 0;
  std::optional<std::string> failure;  ///< From then on its commands do nothing.
  bool is_admitted = false;
  bool is_retired = false;

  [[nodiscard]] bool is_call(std::uint32_t index) const {
    return std::holds_alternative<call_operation>(bound->operations()[index]);
  }

  void fail(const std::string& cause) {
    if (!failure) failure = cause;
  }
};

using item_list = std::vector<std::unique_ptr<work_item>>;

}  // namespace dovetail::detail
