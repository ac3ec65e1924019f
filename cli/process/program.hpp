#pragma once

#include "cli/command_line.hpp"

namespace dovetail::cli {

/// Runs the command line on this process's standard streams, and returns the exit status.
int run_program(int argc, char** argv, paper_runner reproduce);

}  // namespace dovetail::cli
