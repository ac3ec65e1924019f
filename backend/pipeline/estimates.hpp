#pragma once

#include <chrono>
#include <map>
#include <unordered_map>

#include "dovetail/model/machine.hpp"

namespace dovetail::detail {

/// A kernel, and how much it is given to do.
struct kernel_load {
  const void* kernel = nullptr;
  double work = 1;
};

/// What the pipeline knows of its machine and its kernels. It learns from samples: commands that are timed.
class estimates {
public:
  estimates(machine target, bool learns_link) : machine_(std::move(target)), learns_link_(learns_link) {}

  [[nodiscard]] const machine& target() const { return machine_; }
  [[nodiscard]] duration kernel_time(kernel_load load) const;

  [[nodiscard]] bool wants_sample(const command& what, kernel_load load);
  void learn(const command& what, kernel_load load, duration time);

private:
  /// How long a kernel or a direction of the link takes for some amount of work.
  struct point {
    double work = 0;
    double microseconds = 0;  ///< 0 until it is known.
    std::uint64_t samples = 0;
    std::chrono::steady_clock::time_point last_sample;
  };

  /// Null for a command that there is nothing to learn from.
  [[nodiscard]] point* point_for(const command& what, kernel_load load);

  machine machine_;
  bool learns_link_;
  std::unordered_map<const void*, std::map<int, point>> kernels_;  // A point for each doubling of the work.
  point h2d_;
  point d2h_;
};

}  // namespace dovetail::detail
