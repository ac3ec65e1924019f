#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <vector>

#include "dovetail/model/units.hpp"

namespace dovetail::detail {

[[nodiscard]] duration wall_time(const auto& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::steady_clock::now() - start;
}

/// Runs something once, and gives the time that is to count.
using timed_run = std::function<duration()>;

/// Each one's median in microseconds. They take turns, after a round to warm up.
[[nodiscard]] inline std::vector<double> medians_in_turns(const std::vector<timed_run>& rivals,
                                                          std::size_t rounds) {
  std::vector<std::vector<duration>> times(rivals.size());
  for (std::size_t round = 0; round <= rounds; ++round) {
    for (std::size_t at = 0; at < rivals.size(); ++at) {
      const duration time = rivals[at]();
      if (round > 0) times[at].push_back(time);
    }
  }
  std::vector<double> medians;
  medians.reserve(times.size());
  for (std::vector<duration>& each : times) {
    std::ranges::sort(each);
    medians.push_back(to_us(each.at((rounds - 1) / 2) + each.at(rounds / 2)) / 2);
  }
  return medians;
}

}  // namespace dovetail::detail
