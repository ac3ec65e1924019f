#pragma once

#include <memory>
#include <vector>

#include "dovetail/model/units.hpp"
#include "host_footprint.hpp"
#include "task_list.hpp"

namespace dovetail::detail {

/// The tasks that the scheduler took from the queue at one time.
struct batch {
  task_list list;
  std::uint64_t first_position = 0;  ///< Among all tasks of the pipeline.
  std::size_t grouped = 0;           ///< The first so many have been put into groups.
  std::size_t unfinished = 0;
  duration arrival{};
};

/// Tasks that run as one. All have the same steps.
using task_group = std::vector<const queued_task*>;

struct formed_group {
  task_group members;
  host_footprint footprint;
  std::size_t room = 0;  ///< The device memory that further members may take.
};

/// Whether the next so many tasks have the same sizes, kernels and priority, so that no order beats another.
[[nodiscard]] bool next_are_alike(const batch& from, std::size_t count);

/// Takes the batch's next tasks, as far as they make up to `most_groups`. Mergeable tasks with the same steps
/// share a group while it stays within `most_bytes` of device memory. Of two tasks that conflict over host
/// memory, the later one is in a later group.
[[nodiscard]] std::vector<formed_group> next_groups(batch& from, std::size_t most_groups,
                                                    std::size_t most_bytes, driver& calls);

}  // namespace dovetail::detail
