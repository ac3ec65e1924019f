#pragma once

#include <span>

#include "cli/views/report.hpp"
#include "experiments/whatif/whatif.hpp"

namespace dovetail::cli {

/// Whether it can be trusted, and gains at least 1%.
[[nodiscard]] bool is_worthwhile(const experiments::tried_cures& tried);

/// Their ranking, and the lines of code for those that are worthwhile.
void add_cures(report& findings, std::span<const experiments::tried_cures> tried, bool is_pytorch);

}  // namespace dovetail::cli
