#pragma once

#include "dovetail/analysis/internal/memory_account.hpp"

namespace dovetail::detail {

/// Sets the account's `levels`, `peak` and `includes_tasks`. `planned` may be null.
void add_memory_levels(memory_account& account, const timeline& run, const workload* planned);

}  // namespace dovetail::detail
