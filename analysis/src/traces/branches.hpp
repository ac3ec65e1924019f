#pragma once

#include <span>

#include "dovetail/analysis/internal/traced_program.hpp"

namespace dovetail::detail {

/// Gives the steps from `first` up to `last` their `branch` and `waits`, and says how many branches there
/// are. Only what ran side by side in the trace may do so again: a wait that delayed nothing may not have
/// been recorded.
std::uint32_t assign_branches(std::span<program_step> steps, position first, position last);

}  // namespace dovetail::detail
