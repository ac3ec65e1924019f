#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "batch.hpp"
#include "handle_state.hpp"
#include "host_footprint.hpp"

namespace dovetail::detail {

/// The next entries of a batch, which are planned together.
struct task_window {
  batch* source = nullptr;
  task_group tasks;
  task_group requests;                 ///< They take effect behind the tasks.
  std::vector<handle_state*> handles;  ///< That the tasks use, by `handle_state::buffer`.

  host_footprint footprint;
  std::vector<host_access> accesses;
  std::vector<std::size_t> first_accesses{0};  ///< Of each task, and behind the last.
  std::vector<task_edge> host_edges;           ///< For conflicts over host memory. They are sorted.
  std::vector<task_edge>
      edges;  ///< Those, and for borrowed arrays and `after`, but not for handles. They are sorted.

  std::size_t own_bytes = 0;  ///< Of all tasks' own buffers.
  std::size_t handle_bytes = 0;
  std::size_t largest_own = 0;
  std::size_t largest_task = 0;  ///< With its handles.

  [[nodiscard]] std::span<const host_access> accesses_of(std::size_t task) const {
    return std::span(accesses).subspan(first_accesses[task], first_accesses[task + 1] - first_accesses[task]);
  }
};

struct window_rules {
  std::uint64_t number = 0;  ///< No two windows have the same, and none has 0.
  std::size_t slots = 1;
  std::size_t budget = 0;
  bool policy_merges = false;  ///< It then gets many small tasks at a time.
  bool is_short_of_memory =
      false;  ///< It then gets all tasks with handles that there are, to look ahead through.
  /// Whether unfinished work of earlier windows copies or points to any of this host memory.
  std::function<bool(address_range)> is_in_use;
  /// Called when a task, at this position, is the first to use tracked memory.
  std::function<void(handle_state&, std::uint64_t)> on_first_use;
};

/// No less than it takes of the device's memory, alone or in a group.
[[nodiscard]] std::size_t bytes_in_group(const queued_task& member);

/// Whether it only launches, and depends on other tasks through a handle, an array or `after`.
[[nodiscard]] bool may_fuse(const queued_task& next);

/// Takes the batch's next entries. It takes none while the first must wait for earlier work, which has memory
/// in use that is now a handle's.
[[nodiscard]] task_window cut_window(batch& from, const window_rules& rules, driver& calls);

}  // namespace dovetail::detail
