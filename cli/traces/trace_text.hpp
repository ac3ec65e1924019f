#pragma once

// The prose in the reports on traces.

#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "cli/views/report.hpp"
namespace dovetail::cli {

void add_assumptions(report& findings, const std::vector<std::string>& assumptions);

}  // namespace dovetail::cli
