#pragma once

#include <chrono>
#include <span>
#include <vector>

#include "dovetail/backend/internal/tracer.hpp"
#include "dovetail/model/timeline.hpp"

namespace dovetail::experiments {

/// A run as the host saw it.
struct host_view {
  timeline commands;
  std::chrono::steady_clock::time_point origin;
  std::vector<std::size_t> operation_counts;  ///< How many operations each GPU command took.
};

/// Gives the GPU commands of like runs the GPU's own times. Before its commands, each run may have made the
/// same number of other operations. Throws `detail::tracing_error` if the operations do not fit the runs.
[[nodiscard]] std::vector<timeline> overlay(std::vector<host_view> runs,
                                            std::span<const detail::traced_operation> operations);

}  // namespace dovetail::experiments
