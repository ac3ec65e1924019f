#pragma once

#include <span>

#include "traces/cost_ledger.hpp"

namespace dovetail::detail {

/// Shares out the time in which the GPU ran nothing among its causes.
void charge_idle_time(const device_work& work, std::span<const traced_launch* const> by_start,
                      cost_ledger& ledger);

}  // namespace dovetail::detail
