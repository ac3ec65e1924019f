#pragma once

// What follows from the way in which tasks use buffers.

#include <optional>
#include <span>
#include <string>

#include "dovetail/model/timeline.hpp"
#include "dovetail/model/workload.hpp"

namespace dovetail::detail {

/// Leaves each task one access to each of its buffers, numbers the versions, and makes each task run after
/// those that it conflicts with. Throws `input_error` for a buffer that does not exist or has no size.
void order_by_buffers(workload& work);

/// Gives a resolved workload a scratch buffer for each result on its edges. The edges then say which task
/// takes data from which, through any buffer.
void add_edge_buffers(workload& resolved);

/// The task's own memory and that of its buffers.
[[nodiscard]] byte_count memory_with_buffers(const task& work, std::span<const buffer> buffers);

/// The task itself, or else the jobs that were merged into it.
template <typename Task>
[[nodiscard]] std::span<Task> jobs_in(Task& piece) {
  return piece.members.empty() ? std::span(&piece, 1) : std::span<Task>(piece.members);
}

/// Sets the timeline's `buffers`, `copied` and `residency`, from the times of its entries.
void add_residency(timeline& run, const workload& planned);

/// By device, up to the last that it used: the most that a run of a plan with buffers held at once. A task
/// holds its own memory from its first start to its last end. What ends within `tolerance` of another's start
/// does not count beside it.
[[nodiscard]] std::vector<byte_count> peak_memory_with_buffers(const timeline& run, const workload& planned,
                                                               duration tolerance = {});

/// Follows the version of each buffer through a simulated run, and describes the first stale read or lost
/// write.
[[nodiscard]] std::optional<std::string> first_stale_access(const timeline& run, const workload& planned);

}  // namespace dovetail::detail
