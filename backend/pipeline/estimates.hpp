#pragma once

#include <array>

#include "dovetail/model/machine.hpp"
#include "kernel_times.hpp"

namespace dovetail::detail {

/// What the pipeline knows of its machine and its kernels. It learns from timed commands.
class estimates {
public:
  estimates(machine target, bool learns_link) : machine_(std::move(target)), learns_link_(learns_link) {}

  [[nodiscard]] const machine& target() const { return machine_; }
  [[nodiscard]] duration kernel_time(kernel_load load) const { return kernels_.estimate(load); }

  [[nodiscard]] bool wants_sample(const command& what, kernel_load load) {
    const moment now = std::chrono::steady_clock::now();
    if (what.kind == command_kind::kernel) return kernels_.wants_sample(load, now);
    return shows_link(what) && direction_of(what).samples.is_due(now, 0);
  }

  void learn(const command& what, kernel_load load, duration time) {
    if (time <= duration{}) return;
    if (what.kind == command_kind::kernel) kernels_.learn(load, time);
    if (!shows_link(what)) return;
    double& per_byte = direction_of(what).seconds_per_byte;
    per_byte = learnt(per_byte, to_us(time) / 1e6 / static_cast<double>(what.bytes.count));
    (what.kind == command_kind::h2d ? machine_.h2d : machine_.d2h).alone = {1 / per_byte};
  }

private:
  struct direction {
    sampler samples;
    double seconds_per_byte = 0;
  };

  /// A smaller copy's time is mostly latency.
  [[nodiscard]] bool shows_link(const command& what) const {
    return learns_link_ && is_copy(what.kind) && what.bytes >= mebibytes(1);
  }
  direction& direction_of(const command& copy) { return link_[copy.kind == command_kind::h2d ? 0 : 1]; }

  machine machine_;
  bool learns_link_;
  kernel_times kernels_;
  std::array<direction, 2> link_;
};

}  // namespace dovetail::detail
