#pragma once

#include <memory>
#include <vector>

#include "dovetail/model/units.hpp"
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

/// Whether the next so many tasks have the same sizes, kernels and priority, so that no order beats another.
[[nodiscard]] bool next_are_alike(const batch& from, std::size_t count);

/// Takes the batch's next tasks, as far as they make up to `most_groups`. Mergeable tasks with the same steps
/// share a group while it stays within `most_bytes` of device memory.
[[nodiscard]] std::vector<task_group> next_groups(batch& from, std::size_t most_groups,
                                                  std::size_t most_bytes);

}  // namespace dovetail::detail
