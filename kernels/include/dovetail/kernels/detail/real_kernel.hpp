#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "dovetail/model/kernel_shape.hpp"

namespace dovetail::detail {

/// Threads in a block, for every kernel here, so that any of them can share a launch.
inline constexpr unsigned block_threads = 256;

/// A whole problem's arrays of 32-bit integers, on the host or on the device, and the range to work on. Only
/// the parts that the range needs must exist.
struct kernel_arguments {
  const std::uint32_t* a = nullptr;
  const std::uint32_t* b = nullptr;
  /// For a sum, the one word for this range's result. For a transposed output on the device, only the range's
  /// columns.
  std::uint32_t* out = nullptr;
  std::uint64_t size = 0;
  std::uint64_t first = 0;
  std::uint64_t count = 0;
  std::uint32_t* counters = nullptr;  ///< On the device: two words that are 0, and must be left so.
};

struct real_kernel {
  kernel_shape shape;
  std::size_t number = 0;  ///< Its position in the table.
  void (*on_cpu)(const kernel_arguments&) = nullptr;
  void (*reference)(const kernel_arguments&) = nullptr;  ///< The same, written as plainly as can be.
};

/// Throws `input_error` for a shape that is not built in.
[[nodiscard]] const real_kernel& real_kernel_for(const kernel_shape& shape);

/// The whole problem's output by the plain reference, on all processors.
[[nodiscard]] std::vector<std::uint32_t> reference_output(const real_kernel& code, kernel_arguments whole);

}  // namespace dovetail::detail
