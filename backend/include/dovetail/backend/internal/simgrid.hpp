#pragma once

#include "dovetail/model/internal/clock.hpp"

namespace dovetail::detail {

/// Whether the build made the module that `load_simgrid` looks for.
[[nodiscard]] bool was_built_with_simgrid();

/// Clocks on SimGrid's solver. A process can have one at a time, and all on one thread. Throws `input_error`,
/// saying what to install, if the module or SimGrid is missing.
[[nodiscard]] clock_source load_simgrid();

}  // namespace dovetail::detail
