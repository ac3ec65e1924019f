#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "dovetail/model/internal/clock.hpp"

namespace dovetail::detail {

/// Can be copied, and allocates nothing once it has grown. `Flows` is `shared_flows` or `routed_flows`.
template <typename Flows>
class native_clock final : public simulation_clock {
public:
  explicit native_clock(Flows flows) : flows_(std::move(flows)) {}

  [[nodiscard]] duration now() const override { return now_; }
  void start_transfer(const transfer& work) override { flows_.start(work, now_); }
  void start_traffic(const traffic& work) override { flows_.start(work, now_); }
  void slow_link(double factor) override { flows_.slow_link(factor, now_); }

  void set_timer(duration when, clock_tag name) override {
    timers_.emplace_back() = {when, name};
    if (timers_.size() > 1) std::ranges::push_heap(timers_, is_later);
    next_timer_ = std::min(next_timer_, when);
  }

  bool advance(duration limit, std::vector<clock_tag>& ended) override {
    const duration next = std::min(flows_.next_end(), next_timer_);
    if (next > limit || next == duration::max()) return false;
    now_ = next;
    ended.clear();
    if (flows_.next_end() == next) flows_.end_next([&](clock_tag name) { ended.push_back(name); });
    while (next_timer_ == next) {
      ended.push_back(timers_.front().name);
      std::ranges::pop_heap(timers_, is_later);
      timers_.pop_back();
      next_timer_ = timers_.empty() ? duration::max() : timers_.front().when;
    }
    return true;
  }

private:
  struct timer {
    duration when{};
    clock_tag name = 0;
  };

  static constexpr auto is_later = [](const timer& one, const timer& other) { return one.when > other.when; };

  duration now_{};
  duration next_timer_ = duration::max();
  std::vector<timer> timers_;  // A heap.
  Flows flows_;
};

}  // namespace dovetail::detail
