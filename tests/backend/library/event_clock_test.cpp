#include "dovetail/backend/detail/event_clock.hpp"

#include <gtest/gtest.h>

#include "tests/backend/library/fake_driver.hpp"

namespace dovetail::test {
namespace {

class an_event_clock : public ::testing::Test {
protected:
  [[nodiscard]] duration now() const { return std::chrono::steady_clock::now() - origin; }

  [[nodiscard]] detail::owned_event passed_event() {
    auto event = detail::own_event(calls, true);
    calls.record(event.get(), stream.get());
    calls.synchronize(stream.get());
    return event;
  }

  /// When a command of no length ran, which the host knows only to lie between these times.
  [[nodiscard]] static duration time_of(detail::event_clock& clock, detail::owned_event event,
                                        duration issued = {}, duration saw = std::chrono::hours{100}) {
    return clock.span_of(event, event.get(), issued, saw).first;
  }

  fake_driver calls;
  detail::owned_stream stream = detail::own_stream(calls);
  std::chrono::steady_clock::time_point origin = std::chrono::steady_clock::now();
};

TEST_F(an_event_clock, is_not_set_by_a_wait_that_returned_late) {
  constexpr duration lateness = std::chrono::milliseconds{200};
  calls.oversleep(lateness);
  detail::event_clock clock(calls, stream.get(), origin);
  const duration before = now();
  auto event = passed_event();
  const duration after = now();
  const duration reached = time_of(clock, std::move(event));
  EXPECT_GE(to_us(reached), to_us(before));
  EXPECT_LT(to_us(reached), to_us(after + lateness / 2));
}

TEST_F(an_event_clock, keeps_short_gaps_exact_after_hours) {
  detail::event_clock clock(calls, stream.get(), origin);
  calls.skip(std::chrono::hours{5});
  for (int pair = 0; pair < 5; ++pair) {
    auto first = passed_event();
    auto second = passed_event();
    const duration gap = calls.elapsed(first.get(), second.get());
    const duration earlier = time_of(clock, std::move(first));
    EXPECT_NEAR(to_us(time_of(clock, std::move(second)) - earlier), to_us(gap), 0.1);
  }
}

TEST_F(an_event_clock, follows_the_host_when_the_two_clocks_drift_apart) {
  for (const duration drift : {from_us(-5e6), from_us(5e6)}) {
    detail::event_clock clock(calls, stream.get(), origin);
    calls.skip(drift);
    const duration issued = now();
    auto event = passed_event();
    const duration saw = now();
    const duration reached = time_of(clock, std::move(event), issued, saw);
    EXPECT_GE(to_us(reached), to_us(issued));
    EXPECT_LE(to_us(reached), to_us(saw));
    EXPECT_NEAR(to_us(time_of(clock, passed_event())), to_us(now()), 2e6);
  }
}

}  // namespace
}  // namespace dovetail::test
