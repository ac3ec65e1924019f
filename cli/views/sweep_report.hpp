#pragma once

// The results of a whole sweep, for a reader.

#include "cli/views/document.hpp"
#include "dovetail/experiments/sweep.hpp"

namespace dovetail::cli {

/// The answer and the table of means, and for a page the plots too.
[[nodiscard]] document sweep_report(const experiments::sweep_spec& spec,
                                    const experiments::sweep_results& results, bool has_plots);

}  // namespace dovetail::cli
