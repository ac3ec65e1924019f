#pragma once

#include <chrono>
#include <utility>

#include "dovetail/backend/detail/driver.hpp"

namespace dovetail::detail {

/// Puts timed events on the host's clock, by their distance from an anchor: an event whose time is known.
class event_clock {
public:
  /// Waits for the stream. Times count from `origin`.
  event_clock(driver& calls, stream_ref stream, std::chrono::steady_clock::time_point origin);

  /// The start and end of a command, from the events before and after it. The host `issued` it, and `saw`
  /// later that it had ended. `began` may be swapped for another timed event.
  [[nodiscard]] std::pair<duration, duration> span_of(owned_event& began, event_ref ended, duration issued,
                                                      duration saw);

private:
  driver* driver_;
  owned_event anchor_;
  duration anchor_time_{};
};

}  // namespace dovetail::detail
