#pragma once

#include <span>

#include "explanation/holds.hpp"

namespace dovetail::detail {

[[nodiscard]] std::vector<path_segment> critical_path(const holds& held);

[[nodiscard]] engine_account account_for(engine_id engine, const holds& held, std::size_t most_gaps);

/// Where a gap awaits a result that spent a quarter of it or more in a queue.
[[nodiscard]] queue_wait queue_wait_behind(const idle_gap& gap, const holds& held);

/// Up to three that each take a twentieth of the makespan or more, longest first.
[[nodiscard]] std::vector<queue_wait> longest_queue_waits(std::span<const path_segment> path,
                                                          const holds& held);

/// The engines on which sharing queues held up commands for a hundredth of the makespan or more.
[[nodiscard]] std::vector<shared_queues> costly_shared_queues(std::span<const engine_account> accounts,
                                                              const holds& held);

}  // namespace dovetail::detail
