#pragma once

#include <algorithm>
#include <map>
#include <unordered_map>

#include "dovetail/model/units.hpp"

namespace dovetail::detail {

using moment = std::chrono::steady_clock::time_point;

/// A kernel, and how much it is given to do.
struct kernel_load {
  const void* kernel = nullptr;
  double work = 1;
};

/// A sample costs tens of microseconds, and keeps others off its engine while it runs. So after the first few
/// of a kind they are taken far apart.
class sampler {
public:
  [[nodiscard]] bool is_due(moment now, double length_us) {
    const double since_us = std::chrono::duration<double, std::micro>(now - last_).count();
    if (taken_ >= 3 && since_us < std::max(25'000.0, 100 * length_us)) return false;
    ++taken_;
    last_ = now;
    return true;
  }

private:
  std::uint64_t taken_ = 0;
  moment last_;
};

/// A sample can be too long, for a first launch or a busy engine, but never too short. So it falls to a
/// sample at once, and rises by degrees.
[[nodiscard]] inline double learnt(double time, double sample) {
  return time == 0 || sample < time ? sample : time + (sample - time) / 4;
}

/// Each kernel's time against its work: a point for each doubling of that, and lines between them.
class kernel_times {
public:
  [[nodiscard]] bool wants_sample(kernel_load load, moment now) {
    point& known = point_for(load);
    const bool is_first_awaited = known.microseconds == 0;
    return known.samples.is_due(now, is_first_awaited ? 1e5 : known.microseconds);
  }
  void learn(kernel_load load, duration time);
  [[nodiscard]] duration estimate(kernel_load load) const;

private:
  struct point {
    double work = 0;
    double microseconds = 0;  ///< 0 until it is known.
    sampler samples;
  };

  point& point_for(kernel_load load);

  std::unordered_map<const void*, std::map<int, point>> points_;
};

}  // namespace dovetail::detail
