#pragma once

#include <span>
#include <vector>

#include "dovetail/analysis/internal/traced_program.hpp"

namespace dovetail::detail {

/// Whether one could be the other's repetition.
[[nodiscard]] bool are_alike(const program_step& one, const program_step& other);

/// Of iterations that were issued one after the other: the first step of each, and then the step after the
/// last. Empty unless there are two or more.
[[nodiscard]] std::vector<position> iterations_in(std::span<const program_step> steps);

}  // namespace dovetail::detail
