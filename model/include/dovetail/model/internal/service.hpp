#pragma once

// What a run did for the user's tasks, beside ending.

#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "dovetail/model/timeline.hpp"
#include "dovetail/model/workload.hpp"

namespace dovetail::detail {

struct task_terms {
  duration arrival{};
  duration due = duration::max();
  std::uint32_t class_number = 0;  ///< From 1; 0 if it has no class.
};

/// All that is needed of the user's workload, which a large run cannot afford to keep.
struct service_terms {
  std::vector<task_terms> tasks;
  std::vector<std::string> classes;  ///< In the order of their first tasks.
};

[[nodiscard]] service_terms terms_of(const workload& given);

/// How some tasks were served. A latency runs from a task's arrival to the end of its last piece, and a
/// rejected task has none.
struct task_service {
  std::size_t tasks = 0;
  duration mean_latency{};
  duration median_latency{};
  duration p99_latency{};  ///< The least that 99 tasks in 100 stay within.
  std::size_t deadlines = 0;
  std::size_t missed_deadlines = 0;  ///< With those of rejected tasks.
  std::size_t rejected = 0;
  double tasks_per_second = 0;  ///< That ran, over the makespan; 0 if that is.
  double goodput = 0;           ///< The same, of those that were not late.

  [[nodiscard]] bool are_all_rejected() const { return rejected > 0 && rejected == tasks; }
};

/// `ends` are by task, and `duration::max()` for one that was rejected.
[[nodiscard]] task_service service_of_all(std::span<const duration> ends, const service_terms& terms,
                                          duration makespan);

struct service_figures : task_service {
  duration makespan{};
  byte_count peak_memory;  ///< Of tasks and buffers, on the device where that is most.
  byte_count h2d_bytes;
  byte_count d2h_bytes;
  byte_count peer_bytes;
  std::size_t evictions = 0;
  std::vector<std::pair<std::string, task_service>> classes;
};

[[nodiscard]] service_figures service_of(const timeline& run, const workload& planned,
                                         const service_terms& terms);

}  // namespace dovetail::detail
