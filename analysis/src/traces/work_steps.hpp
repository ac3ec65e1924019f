#pragma once

// The steps of `work_of`, in the order in which it takes them.

#include <utility>
#include <vector>

#include "dovetail/analysis/detail/device_work.hpp"

namespace dovetail::detail {

/// Sets `side_threads`, and each launch's `holds_all_threads`. Threads that take turns count as one,
/// but a wait of one must not hold up another that ran beside it.
void find_side_threads(device_work& work);

/// Launches by their ends.
class end_order {
public:
  explicit end_order(const std::vector<traced_launch>& launches);

  [[nodiscard]] std::size_t ended_by(duration time) const;

  /// The last to end after the span's start and by its end, of those before `limit`; or `nobody`.
  [[nodiscard]] position last_within(interval span, position limit) const;

private:
  std::vector<std::pair<duration, position>> ends_;
};

/// Fills in what streams and the host waited for, as far as the calls tell.
void add_recorded_waits(device_work& work, const end_order& by_end);

/// Sets `default_stream` and `is_default_a_barrier`, in work whose blockers are known.
void find_default_stream(device_work& work);

}  // namespace dovetail::detail
