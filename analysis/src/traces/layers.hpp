#pragma once

// A network's layers repeat as a loop's iterations do, but each needs the result of the one before.

#include <span>

#include "traces/interleaved_iterations.hpp"

namespace dovetail::detail {

enum class repeated_part : std::uint8_t {
  iterations,
  layers,
  layers_with_copies,  ///< Such as weights that are streamed in. Only the copies may overlap other layers.
};

/// Layers lie between one beginning and one end: an input or another kernel comes before them, and a readback
/// or another kernel after. They keep to one stream, and lack either an input or a readback of their own.
[[nodiscard]] repeated_part what_repeats(std::span<const program_step> steps, const step_groups& groups);

/// Joins the groups that start within one launch of a CUDA graph. Only one may be left.
[[nodiscard]] step_groups join_within_graphs(std::span<const program_step> steps, step_groups groups);

}  // namespace dovetail::detail
