#pragma once

// What a run did for the user's tasks, beside ending.

#include <cstddef>
#include <span>
#include <vector>

#include "dovetail/model/timeline.hpp"
#include "dovetail/model/workload.hpp"

namespace dovetail::detail {

struct task_terms {
  duration arrival{};
  duration due = duration::max();
};

/// All that is needed of the user's workload, which a large run cannot afford to keep.
[[nodiscard]] std::vector<task_terms> terms_of(const workload& given);

struct service_figures {
  duration mean_latency{};  ///< From a task's arrival to the end of its last piece.
  duration p99_latency{};   ///< The least that 99 tasks in 100 stay within.
  std::size_t deadlines = 0;
  std::size_t missed_deadlines = 0;
  double tasks_per_second = 0;  ///< Over the makespan; 0 if that is.
  byte_count peak_memory;       ///< Of tasks and buffers.
};

[[nodiscard]] service_figures service_of(const timeline& run, const workload& planned,
                                         std::span<const task_terms> terms);

}  // namespace dovetail::detail
