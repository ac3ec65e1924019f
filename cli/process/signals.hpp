#pragma once

namespace dovetail::cli {

/// From here on, no signal that can be caught leaves an unfinished file, a closed pipe does not end the
/// process, and running out of memory on any thread ends it with a message and status 2.
void install_process_handlers();

}  // namespace dovetail::cli
