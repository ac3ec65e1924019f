#pragma once

#include <chrono>
#include <map>
#include <unordered_map>

#include "dovetail/model/machine.hpp"
#include "task_list.hpp"

namespace dovetail::detail {

/// A kernel, and how much it is given to do.
struct kernel_load {
  const void* kernel = nullptr;  ///< Null if there is nothing to learn about it.
  double work = 1;
  std::size_t launches = 1;  ///< Of about that work each, which follow each other.
};

/// A launch of no blocks has no work, and neither has a step that is no kernel.
[[nodiscard]] kernel_load load_of(const queued_task& owner, const queued_step& step);

/// What the pipeline knows of its machine and its kernels. It learns from samples: commands that are timed.
class estimates {
public:
  estimates(machine target, bool learns_link) : machine_(std::move(target)), learns_link_(learns_link) {}

  [[nodiscard]] const machine& target() const { return machine_; }
  [[nodiscard]] duration kernel_time(kernel_load load) const;
  [[nodiscard]] bool has_timed(const void* kernel) const;

  /// It grows whenever an estimate has changed by much.
  [[nodiscard]] std::uint64_t revision() const { return revision_; }

  [[nodiscard]] bool wants_sample(const command& what, kernel_load load);
  void learn(const command& what, kernel_load load, duration time);

private:
  /// How long a kernel or a direction of the link takes for some amount of work.
  struct point {
    double work = 0;
    double microseconds = 0;  ///< 0 until it is known.
    double revised_rate = 0;  ///< Its work in a microsecond, when it last raised the revision.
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
  std::uint64_t revision_ = 0;
};

}  // namespace dovetail::detail
