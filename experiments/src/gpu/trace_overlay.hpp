#pragma once

#include <chrono>
#include <map>
#include <span>
#include <vector>

#include "dovetail/backend/internal/tracer.hpp"
#include "dovetail/model/timeline.hpp"

namespace dovetail::experiments {

/// A run as the host saw it, and the moment from which its times count.
struct host_view {
  timeline commands;
  std::chrono::steady_clock::time_point origin;
  std::vector<std::size_t> operation_counts;  ///< How many copies, memsets and launches each entry took.

  /// Only where several threads issued, whose calls come in no known order: the trace's number for each
  /// stream but the default one.
  std::optional<std::map<std::uint32_t, stream_id>> traced_streams;
};

/// Gives each GPU command of these runs the times of its operations. Those are in the order of their calls,
/// and the same number of others may come before each run's. Throws `detail::tracing_error` if they do not
/// match.
[[nodiscard]] std::vector<timeline> overlay(std::vector<host_view> runs,
                                            std::span<const detail::traced_operation> operations);

}  // namespace dovetail::experiments
