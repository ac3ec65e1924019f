#pragma once

#include <chrono>
#include <utility>

#include "dovetail/backend/detail/driver.hpp"

namespace dovetail::detail {

/// Puts timed events on the host's clock.
class event_clock {
public:
  /// Waits for the stream. Times count from `origin`.
  event_clock(driver& calls, stream_ref stream, std::chrono::steady_clock::time_point origin)
      : driver_(&calls), anchor_(own_event(calls, true)) {
    calls.record(anchor_.get(), stream);
    calls.synchronize(stream);
    anchor_time_ = std::chrono::steady_clock::now() - origin;
  }

  /// CUDA gives times as floats, so the length is taken by itself: it stays exact far from the origin.
  [[nodiscard]] std::pair<duration, duration> span_of(event_ref began, event_ref ended) const {
    const duration start = anchor_time_ + driver_->elapsed(anchor_.get(), began);
    return {start, start + driver_->elapsed(began, ended)};
  }

private:
  driver* driver_;
  owned_event anchor_;
  duration anchor_time_{};
};

}  // namespace dovetail::detail
