#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>

struct CUstream_st;  // NOLINT(readability-identifier-naming): CUDA's name.
struct CUevent_st;   // NOLINT(readability-identifier-naming): CUDA's name.

namespace dovetail {

/// The same type as `cudaStream_t`.
using stream_ref = CUstream_st*;

/// The same type as `cudaEvent_t`.
using event_ref = CUevent_st*;

/// A number, three numbers or a `dim3`.
struct extent {
  unsigned x = 1;
  unsigned y = 1;
  unsigned z = 1;

  constexpr extent() = default;

  template <std::integral X, std::integral Y = int, std::integral Z = int>
  constexpr extent(X across, Y down = 1, Z deep = 1) : x(fitted(across)), y(fitted(down)), z(fitted(deep)) {}

  template <typename Dim3>
    requires requires(Dim3 given) { given.x* given.y* given.z; }
  constexpr extent(const Dim3& given) : extent(given.x, given.y, given.z) {}

  [[nodiscard]] constexpr double count() const { return 1.0 * x * y * z; }
  friend constexpr bool operator==(extent, extent) = default;

private:
  /// What does not fit stays too large, so that the launch fails and does not do a part of the work.
  static constexpr unsigned fitted(std::integral auto count) {
    return static_cast<unsigned>(std::min<std::uint64_t>(count, std::numeric_limits<unsigned>::max()));
  }
};

/// What goes between `<<<` and `>>>`. A launch of no blocks does nothing.
struct launch_shape {
  extent blocks;
  extent threads;
  std::size_t shared_bytes = 0;
  /// For a pipeline to learn times by: any number that this kernel's time grows with. By default, its
  /// threads.
  double work = 0;
};

/// A thread for each of this many items, in whole blocks.
[[nodiscard]] constexpr launch_shape covering(std::size_t items, unsigned threads = 256) {
  return {.blocks = threads == 0 ? 1 : (items + threads - 1) / threads, .threads = threads};
}

/// What `blockIdx.x` and `gridDim.x` would be if a job had a launch of its own.
struct job_block {
  unsigned index = 0;
  unsigned count = 1;
};

}  // namespace dovetail
