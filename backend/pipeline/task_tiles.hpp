#pragma once

#include <memory>

#include "task_list.hpp"

namespace dovetail::detail {

/// A list with one task, which does so many of a divisible task's parts from `first` on.
[[nodiscard]] std::unique_ptr<task_list> tile_of(const task_list& list, const queued_task& whole,
                                                 std::size_t first, std::size_t count);

}  // namespace dovetail::detail
