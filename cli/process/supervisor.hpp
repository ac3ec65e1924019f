#pragma once

#include <functional>

#include "dovetail/experiments/internal/child_process.hpp"

namespace dovetail::cli {

/// Runs `work`, which gives an exit status, in a child process, and returns the status from `waitpid`. A
/// signal that ends the job is passed on to the child, and then ends this process too.
[[nodiscard]] int fork_and_wait(const std::function<int()>& work, experiments::child_report& report);

}  // namespace dovetail::cli
