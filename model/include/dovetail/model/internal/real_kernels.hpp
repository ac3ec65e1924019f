#pragma once

// What follows from a real kernel's shape: which bytes a range needs and gives, and what it costs.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "dovetail/model/kernel_shape.hpp"
#include "dovetail/model/machine.hpp"

namespace dovetail::detail {

/// Some of an array, in bytes: `rows` runs of `width`, which start `pitch` apart.
struct array_part {
  std::uint64_t offset = 0;
  std::uint64_t width = 0;
  std::uint64_t rows = 1;
  std::uint64_t pitch = 0;
};

/// Whether it transposes a matrix whose rows do not start on cache lines.
[[nodiscard]] bool is_ragged(const kernel_use& use);

[[nodiscard]] std::uint64_t input_bytes(const kernel_use& use);

/// For a sum: the total, and then a place for each granule, of which a tile uses its first.
[[nodiscard]] std::uint64_t output_bytes(const kernel_use& use);

/// The input arrays that this step copies in, in the order of its commands.
[[nodiscard]] std::vector<std::size_t> arrays_copied(const kernel_use& use);
[[nodiscard]] array_part input_part(const kernel_use& use, std::size_t array);
[[nodiscard]] array_part output_part(const kernel_use& use);

[[nodiscard]] std::uint64_t blocks_of(const kernel_use& use);

/// Elements, or multiply-adds for a cubic kernel.
[[nodiscard]] double steps_of(const kernel_use& use);

/// The steps that the GPU could have done in the same time: a last wave of blocks takes as long as a full
/// one.
[[nodiscard]] double padded_steps(const kernel_use& use, std::uint32_t multiprocessors);

// These throw `value_error` if the machine has no cost for the kernel.
[[nodiscard]] const kernel_cost& cost_of(const kernel_use& use, const machine& target);
[[nodiscard]] std::vector<command> commands_for(const kernel_use& use, const machine& target);

/// The range on one CPU thread, while `threads` are at work.
[[nodiscard]] command cpu_command_for(const kernel_use& use, const machine& target, std::uint32_t threads,
                                      bool beside_copies);

}  // namespace dovetail::detail
