#pragma once

#include <algorithm>
#include <functional>
#include <queue>
#include <utility>
#include <vector>

#include "dovetail/model/detail/shared_flows.hpp"

namespace dovetail::detail {

/// Can be copied, and allocates nothing once it has grown.
class native_clock final : public simulation_clock {
public:
  explicit native_clock(double copy_draw) : flows_(copy_draw) {}

  [[nodiscard]] duration now() const override { return now_; }
  void set_timer(duration when, clock_tag name) override { timers_.emplace(when, name); }
  void start_transfer(const transfer& work) override { flows_.start(work, now_); }
  void start_traffic(const traffic& work) override { flows_.start(work, now_); }
  void slow_link(double factor) override { flows_.slow_link(factor, now_); }

  bool advance(duration limit, std::vector<clock_tag>& ended) override {
    const duration next =
        timers_.empty() ? flows_.next_end() : std::min(flows_.next_end(), timers_.top().first);
    if (next > limit || next == duration::max()) return false;
    now_ = next;
    ended.clear();
    if (flows_.next_end() == now_) flows_.end_next([&](clock_tag name) { ended.push_back(name); });
    for (; !timers_.empty() && timers_.top().first == now_; timers_.pop())
      ended.push_back(timers_.top().second);
    return true;
  }

private:
  using timer = std::pair<duration, clock_tag>;

  duration now_{};
  std::priority_queue<timer, std::vector<timer>, std::greater<>> timers_;
  shared_flows flows_;
};

}  // namespace dovetail::detail
