#pragma once

#include <algorithm>

#include "dovetail/model/internal/clock.hpp"

namespace dovetail::detail {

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

  void set_speed(double next, duration now) {
    if (next == speed) return;  // Leaves its end free of fresh rounding.
    left = std::max(0.0, left - speed * static_cast<double>((now - since).count()));
    speed = next;
    since = now;
    end = now + whole_ticks(left / speed);
  }

  clock_tag name = 0;
  double weight = 0;  ///< A transfer's own, or traffic's demand.
  double left = 0;
  double speed = 1;
  duration since{};
  duration end = duration::max();
};

}  // namespace dovetail::detail
