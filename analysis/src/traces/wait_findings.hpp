#pragma once

#include <span>

#include "traces/cost_ledger.hpp"

namespace dovetail::detail {

/// For commands that waited for another stream's: across the default stream, or behind a large copy.
void charge_waits(const device_work& work, std::span<const traced_launch* const> by_start,
                  const interval_set& computing, cost_ledger& ledger);

/// For commands that a slow launch kept back, while the GPU ran work that would have hidden them.
void charge_lost_overlap(const device_work& work, const interval_set& computing, cost_ledger& ledger);

}  // namespace dovetail::detail
