#pragma once

#include <map>
#include <unordered_map>

#include "dovetail/model/units.hpp"

namespace dovetail::detail {

/// A kernel, and how much it is given to do.
struct kernel_load {
  const void* kernel = nullptr;
  double work = 1;
};

/// Timing a command costs microseconds, so it is done for the first few of a kind and then now and again.
class sampler {
public:
  [[nodiscard]] bool is_due() {
    const std::uint64_t number = seen_++;
    return number < 3 || number % 64 == 0;
  }

private:
  std::uint64_t seen_ = 0;
};

/// A sample can be too long, for a first launch or a busy engine, but never too short. So it falls to a
/// sample at once, and rises by degrees.
[[nodiscard]] inline double learnt(double time, double sample) {
  return time == 0 || sample < time ? sample : time + (sample - time) / 4;
}

/// Each kernel's time against its work: a point for each doubling of that, and lines between them.
class kernel_times {
public:
  [[nodiscard]] bool wants_sample(kernel_load load) { return point_for(load).samples.is_due(); }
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
