#pragma once

#include <array>
#include <vector>

#include "dovetail/model/internal/clock.hpp"

namespace dovetail::detail {

/// The transfers and the memory traffic that are under way, and how they slow each other. The caller keeps
/// the time, and must not let it pass `next_end`.
class shared_flows {
public:
  /// Each transfer takes `copy_draw` of the memory's bandwidth.
  explicit shared_flows(double copy_draw) : copy_draw_(copy_draw) {}

  /// `duration::max()` if nothing is under way.
  [[nodiscard]] duration next_end() const { return next_end_; }

  /// That direction must be idle.
  void start(const transfer& work, duration now);
  void start(const traffic& work, duration now);

  /// From now on, transfers take `factor` times as long.
  void slow_link(double factor, duration now);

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
  /// Work that is counted in picoseconds at full speed.
  struct flow {
    flow() = default;
    flow(clock_tag tag, duration alone, double own_weight, duration now)
        : name(tag),
          weight(own_weight),
          left(static_cast<double>(alone.count())),
          since(now),
          end(now + alone) {}

    [[nodiscard]] bool is_active() const { return end != duration::max(); }
    void set_speed(double next, duration now);

    clock_tag name = 0;
    double weight = 0;  ///< A transfer's duplex speed, or traffic's demand.
    double left = 0;
    double speed = 1;
    duration since{};
    duration end = duration::max();
  };

  void share(duration now);

  double copy_draw_;
  double link_speed_ = 1;
  duration next_end_ = duration::max();
  std::array<flow, 2> transfers_;
  std::vector<flow> traffic_;
};

}  // namespace dovetail::detail
