#include "dovetail/model/detail/routed_flows.hpp"

#include <algorithm>
#include <cmath>

namespace dovetail::detail {

routed_flows::routed_flows(clock_resources given)
    : use_(std::move(given)), shares_(use_.routes().channels().size()), demands_(use_.routes().devices()) {}

void routed_flows::start(const transfer& work, duration now) {
  transfers_.push_back({{work.name, work.alone, work.weight, now}, work});
  use_.change_count(work.way, 1);
  changed_at_ = now;
}

void routed_flows::start(const traffic& work, duration now) {
  traffic_.push_back({{work.name, work.alone, work.demand, now}, work.device});
  changed_at_ = now;
}

void routed_flows::slow_link(double factor, duration now) {
  use_.slow_link(factor);
  changed_at_ = now;
}

/// The rate that it would get if all that are left took equal parts of each channel.
double routed_flows::offer_to(const transfer& work) const {
  double rate = use_.most_rate_of(work);
  for (const channel_id id : use_.routes().channels_of(work.way))
    rate = std::min(rate, shares_[id].left / shares_[id].takers);
  return rate;
}

/// Max-min fairness by progressive filling: the transfers with the lowest offer take it, which leaves the
/// others no less.
void routed_flows::share_channels(duration now) {
  waiting_.clear();
  for (const running_transfer& each : transfers_) {
    waiting_.emplace_back(0, waiting_.size());
    for (const channel_id id : use_.routes().channels_of(each.work.way))
      shares_[id] = {use_.capacity_of(id), use_.transfers_on(id)};
  }
  while (!waiting_.empty()) {
    double lowest = HUGE_VAL;
    for (auto& [offer, at] : waiting_) lowest = std::min(lowest, offer = offer_to(transfers_[at].work));
    std::erase_if(waiting_, [&](const auto& each) {
      if (each.first > lowest) return false;
      running_transfer& served = transfers_[each.second];
      for (const channel_id id : use_.routes().channels_of(served.work.way))
        shares_[id] = {shares_[id].left - lowest, shares_[id].takers - 1};
      served.progress.set_speed(lowest / use_.full_rate_of(served.work), now);
      next_end_ = std::min(next_end_, served.progress.end);
      return true;
    });
  }
}

void routed_flows::share(duration now) {
  next_end_ = duration::max();
  share_channels(now);
  for (const running_traffic& each : traffic_) demands_[each.device] = 0;
  for (const running_traffic& each : traffic_) demands_[each.device] += each.progress.weight;
  for (running_traffic& each : traffic_) {
    each.progress.set_speed(std::min(1.0, use_.memory_supply(each.device) / demands_[each.device]), now);
    next_end_ = std::min(next_end_, each.progress.end);
  }
}

}  // namespace dovetail::detail
