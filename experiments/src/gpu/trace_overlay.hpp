#pragma once

#include <chrono>
#include <vector>

#include "dovetail/backend/internal/tracer.hpp"
#include "dovetail/model/timeline.hpp"
#include "dovetail/model/workload.hpp"

namespace dovetail::experiments {

/// A run as the host saw it, and the moment from which its times count.
struct host_view {
  timeline commands;
  std::chrono::steady_clock::time_point origin;
};

/// Gives each GPU command of these runs of the workload the times of the operations that have its label. A
/// graph's all have that of its first command. Throws `detail::tracing_error` if some are missing.
[[nodiscard]] std::vector<timeline> overlay(std::vector<host_view> runs, const workload& planned,
                                            std::vector<detail::traced_operation> operations);

}  // namespace dovetail::experiments
