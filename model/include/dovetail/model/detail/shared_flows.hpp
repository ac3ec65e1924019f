#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "dovetail/model/detail/flow.hpp"

namespace dovetail::detail {

/// The transfers and the memory traffic that are under way on a plain machine, and how they slow each other.
/// The caller keeps the time, and must not let it pass `next_end`.
class shared_flows {
public:
  /// Each transfer takes `copy_draw` of the memory's bandwidth.
  explicit shared_flows(double copy_draw) : copy_draw_(copy_draw) {}

  /// `duration::max()` if nothing is under way.
  [[nodiscard]] duration next_end() const { return next_end_; }

  /// Its route must be idle.
  void start(const transfer& work, duration now) {
    transfers_[work.way] = {work.name, work.alone, work.weight, now};
    share(now);
  }

  void start(const traffic& work, duration now) {
    traffic_.emplace_back(work.name, work.alone, work.demand, now);
    share(now);
  }

  /// From now on, transfers take `factor` times as long.
  void slow_link(double factor, duration now) {
    link_speed_ = 1 / factor;
    share(now);
  }

  /// Ends all that end at `next_end`, and calls `ended` with the name of each.
  template <typename Ended>
  void end_next(Ended ended) {
    const duration now = next_end_;
    const auto ends_now = [&](const flow& each) {
      if (each.end == now) ended(each.name);
      return each.end == now;
    };
    for (flow& each : transfers_) {
      if (ends_now(each)) each.end = duration::max();
    }
    if (!traffic_.empty()) std::erase_if(traffic_, ends_now);
    share(now);
  }

private:
  void share(duration now) {
    const bool both = transfers_[0].is_active() && transfers_[1].is_active();
#pragma GCC unroll 2
    for (flow& each : transfers_) {
      if (each.is_active()) each.set_speed(both ? each.weight * link_speed_ : link_speed_, now);
    }
    next_end_ = std::min(transfers_[0].end, transfers_[1].end);
    if (traffic_.empty()) return;

    double supply = 1;
    double demand = 0;
    for (const flow& each : transfers_) supply -= each.is_active() ? copy_draw_ : 0;
    for (const flow& each : traffic_) demand += each.weight;
    for (flow& each : traffic_) {
      each.set_speed(std::min(1.0, supply / demand), now);
      next_end_ = std::min(next_end_, each.end);
    }
  }

  double copy_draw_;
  double link_speed_ = 1;
  duration next_end_ = duration::max();
  std::array<flow, 2> transfers_;  // By route.
  std::vector<flow> traffic_;
};

}  // namespace dovetail::detail
