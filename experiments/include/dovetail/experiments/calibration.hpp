#pragma once

#include "dovetail/experiments/progress.hpp"
#include "dovetail/experiments/testbed.hpp"

namespace dovetail::experiments {

/// Runs the probes of docs/measuring.md and returns the machine that fits them, named after the card. Throws
/// `run_error` if the GPU fails, or if its times fit no machine, as when other work is running on it.
[[nodiscard]] machine calibrate(testbed& gpu, const step_callback& on_step = {});

}  // namespace dovetail::experiments
