#pragma once

// Iterations that were issued breadth first: all inputs, then all kernels, then all readbacks.

#include <span>
#include <vector>

#include "dovetail/analysis/internal/traced_program.hpp"

namespace dovetail::detail {

/// The steps of each iteration. Together they fill a stretch of the program, and are sorted by their first
/// steps. Empty unless there are two or more.
using step_groups = std::vector<std::vector<position>>;

/// Between each bound and the next.
[[nodiscard]] step_groups groups_between(std::span<const position> bounds);

/// Streams that run the same commands, copies among them, each hold iterations of their own.
[[nodiscard]] step_groups iterations_by_stream(std::span<const program_step> steps);

/// From an input on, each command comes N times in a row, or a multiple of that.
[[nodiscard]] step_groups iterations_by_phase(std::span<const program_step> steps);

}  // namespace dovetail::detail
