#pragma once

// The part of an explanation that is about device memory.

#include "cli/views/report.hpp"
#include "dovetail/analysis/internal/memory_account.hpp"

namespace dovetail::cli {

/// `all` adds a table of the buffers and one of the refetches.
[[nodiscard]] document memory_text(const timeline& run, const detail::memory_account& account, bool all);

/// Adds `explanation.memory` for a timeline that has its account. Under `all`, the lists become the report's
/// `lists`.
void add_memory_json(report& findings, const detail::titled_timeline& shown, bool all);

}  // namespace dovetail::cli
