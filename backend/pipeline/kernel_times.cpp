#include "kernel_times.hpp"

#include <algorithm>
#include <cmath>

namespace dovetail::detail {

kernel_times::point& kernel_times::point_for(kernel_load load) {
  return points_[load.kernel][std::ilogb(load.work)];
}

void kernel_times::learn(kernel_load load, duration time) {
  point& known = point_for(load);
  const double expected = known.work > 0 ? known.microseconds * load.work / known.work : 0;
  known.microseconds = learnt(expected, to_us(time));
  known.work = load.work;
}

duration kernel_times::estimate(kernel_load load) const {
  constexpr double unknown_us = 10;
  constexpr double most_us = 1e9;
  const auto found = points_.find(load.kernel);
  if (found == points_.end()) return from_us(unknown_us);
  const point* below = nullptr;
  const point* above = nullptr;
  for (const auto& [size, each] : found->second) {
    if (each.microseconds == 0) continue;
    if (each.work <= load.work) below = &each;
    if (each.work > load.work && above == nullptr) above = &each;
  }
  if (below != nullptr && above != nullptr) {
    return from_us(std::lerp(below->microseconds, above->microseconds,
                             (load.work - below->work) / (above->work - below->work)));
  }
  const point* nearest = below != nullptr ? below : above;
  return from_us(nearest != nullptr ? std::min(most_us, nearest->microseconds * load.work / nearest->work)
                                    : unknown_us);
}

}  // namespace dovetail::detail
