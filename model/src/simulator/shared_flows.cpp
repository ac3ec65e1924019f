#include "dovetail/model/detail/shared_flows.hpp"

#include <algorithm>

namespace dovetail::detail {

void shared_flows::flow::set_speed(double next, duration now) {
  if (next == speed) return;  // Leaves its end free of fresh rounding.
  left = std::max(0.0, left - speed * static_cast<double>((now - since).count()));
  speed = next;
  since = now;
  end = now + whole_ticks(left / speed);
}

void shared_flows::start(const transfer& work, duration now) {
  transfers_[work.to_device ? 0 : 1] = {work.name, work.alone, work.duplex_speed, now};
  share(now);
}

void shared_flows::start(const traffic& work, duration now) {
  traffic_.emplace_back(work.name, work.alone, work.demand, now);
  share(now);
}

void shared_flows::slow_link(double factor, duration now) {
  link_speed_ = 1 / factor;
  share(now);
}

void shared_flows::share(duration now) {
  const bool both = transfers_[0].is_active() && transfers_[1].is_active();
  double supply = 1;
  for (flow& each : transfers_) {
    if (!each.is_active()) continue;
    each.set_speed(both ? each.weight * link_speed_ : link_speed_, now);
    supply -= copy_draw_;
  }
  next_end_ = std::min(transfers_[0].end, transfers_[1].end);
  if (traffic_.empty()) return;

  double demand = 0;
  for (const flow& each : traffic_) demand += each.weight;
  for (flow& each : traffic_) {
    each.set_speed(std::min(1.0, supply / demand), now);
    next_end_ = std::min(next_end_, each.end);
  }
}

}  // namespace dovetail::detail
