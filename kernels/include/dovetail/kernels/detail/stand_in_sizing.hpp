#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <optional>

#include "dovetail/backend/internal/gpu_context.hpp"
#include "dovetail/kernels/detail/jobs.hpp"

namespace dovetail::detail {

/// Knows how much work takes how long on this very CPU, and on the first device.
class stand_in_sizing {
public:
  explicit stand_in_sizing(gpu_context& context) : context_(&context) {}

  // These time each kind of work when it is first asked for, which takes milliseconds, and then always give
  // the same answer. `gap` is the pause between two kernels, which that timing cannot tell from the kernels.
  [[nodiscard]] stand_in_size kernel_size(const command& what, duration gap);
  [[nodiscard]] stand_in_size cpu_size(const command& what);

  /// The call, with memory to read that follows on from the last call's, so that it finds none in the cache.
  [[nodiscard]] stand_in_call with_scratch(stand_in_call call, device_id on = 0);

private:
  struct line {
    double fixed_us = 0;
    double step_us = 0;
  };

  /// Against whichever of its two counts is not 0.
  [[nodiscard]] line time_kernel(stand_in_size size);

  /// What each wave after the first adds to a kernel, apart from its work.
  [[nodiscard]] double wave_us(const line& one_wave);

  void make_scratch();

  gpu_context* context_;
  std::vector<device_memory> scratch_;             // By device, once a kernel needs it.
  std::atomic<std::uint64_t> scratch_cursor_ = 0;  // Several threads may launch.
  std::optional<line> compute_;
  std::optional<line> light_;
  std::map<std::uint32_t, line> memory_;  // By blocks.
  std::optional<double> wave_us_;
  std::optional<double> cpu_step_us_;
};

}  // namespace dovetail::detail
