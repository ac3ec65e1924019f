#pragma once

// For traces whose calls and operations do not fit together as they stand.

#include "dovetail/analysis/internal/trace.hpp"

namespace dovetail::detail {

/// Older nvprof numbers only launches. Copies get their calls by order, where that leaves no doubt.
void link_unnumbered_copies(trace& source);

/// Sets each device's `clock_lag`. An operation that precedes its call even so loses that call.
void compare_clocks(trace& source);

/// A thread that queried the GPU again and again until a command had ended was waiting. The first query of
/// such a loop becomes a sync that lasts as long as all of them.
void join_polls(trace& source);

}  // namespace dovetail::detail
