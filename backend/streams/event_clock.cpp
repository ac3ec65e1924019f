#include "dovetail/backend/detail/event_clock.hpp"

#include <algorithm>

namespace dovetail::detail {

event_clock::event_clock(driver& calls, stream_ref stream, std::chrono::steady_clock::time_point origin)
    : driver_(&calls), anchor_(own_event(calls, true)) {
  // An event passes between its call and the end of a wait for it. A thread that loses its core in that
  // time would shift all of the GPU's times, so the quickest of some tries counts.
  constexpr int most_tries = 16;
  constexpr duration close_enough = std::chrono::microseconds{50};
  owned_event trial = own_event(calls, true);
  duration quickest = duration::max();
  for (int tries = 0; tries < most_tries && quickest > close_enough; ++tries) {
    const auto called = std::chrono::steady_clock::now();
    calls.record(trial.get(), stream);
    calls.synchronize(stream);
    const auto passed = std::chrono::steady_clock::now();
    if (passed - called >= quickest) continue;
    quickest = passed - called;
    anchor_time_ = passed - origin;
    std::swap(anchor_, trial);
  }
}

std::pair<duration, duration> event_clock::span_of(owned_event& began, event_ref ended, duration issued,
                                                   duration saw) {
  const duration distance = driver_->elapsed(anchor_.get(), began.get());
  const duration length = driver_->elapsed(began.get(), ended);
  // The two clocks drift apart by parts in a million. No command starts before it is issued or ends after it
  // is seen to, so the GPU's clock is moved by the least that keeps both true.
  const duration start = std::max(issued, std::min(anchor_time_ + distance, saw - length));
  anchor_time_ = start - distance;
  // CUDA gives a distance as a float, whose steps are 60 us after ten minutes. So the anchor moves along.
  if (distance > std::chrono::milliseconds{100}) {
    std::swap(anchor_, began);
    anchor_time_ = start;
  }
  return {start, start + length};
}

}  // namespace dovetail::detail
