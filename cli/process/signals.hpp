#pragma once

#include <array>
#include <csignal>

namespace dovetail::cli {

/// Those by which a user, a terminal or a batch system ends a job.
inline constexpr std::array termination_signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};

/// For `main`. From then on, no signal that can be caught leaves an unfinished file, a closed pipe does not
/// end the process, and running out of memory on any thread ends it with a message and status 2.
void install_process_handlers();

}  // namespace dovetail::cli
