#pragma once

#include "dovetail/model/internal/clock.hpp"

/// All that the module exports. The caller owns the clock.
extern "C" [[gnu::visibility("default")]] dovetail::detail::simulation_clock* dovetail_new_simgrid_clock(
    const dovetail::detail::clock_resources& resources);
