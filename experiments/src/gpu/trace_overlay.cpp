#include "experiments/src/gpu/trace_overlay.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

namespace dovetail::experiments {
namespace {

bool is_on_gpu(const timeline_entry& entry) { return runs_on_gpu(entry.kind); }

/// The GPU's clock is only roughly set to the host's. But no command starts before it is issued, and none
/// ends after the host has seen it end; the smallest shift that respects this is applied to the whole run.
void overlay_run(host_view& run, std::span<const detail::traced_operation> operations) {
  duration least_shift = duration::min();
  duration most_shift = duration::max();
  auto count = run.operation_counts.begin();
  for (timeline_entry& entry : run.commands.entries) {
    if (!is_on_gpu(entry)) continue;
    const auto [start, end] = std::pair(operations.front().start, operations[*count - 1].end);
    operations = operations.subspan(*count++);
    if (abs(start - run.origin) > std::chrono::days{30} || end < start) {
      throw detail::tracing_error("CUPTI gave a record without times");
    }
    const duration seen = entry.end;
    entry.start = start - run.origin;
    entry.end = end - run.origin;
    least_shift = std::max(least_shift, entry.issued - entry.start);
    most_shift = std::min(most_shift, seen - entry.end);
  }
  const duration shift = std::max(least_shift, std::min(duration{}, most_shift));
  for (timeline_entry& entry : run.commands.entries) {
    if (!is_on_gpu(entry)) continue;
    entry.start += shift;
    entry.end += shift;
  }
}

}  // namespace

std::vector<timeline> overlay(std::vector<host_view> runs,
                              std::span<const detail::traced_operation> operations) {
  const auto operations_of = [](const host_view& run) {
    return std::reduce(run.operation_counts.begin(), run.operation_counts.end());
  };
  const std::size_t issued =
      std::transform_reduce(runs.begin(), runs.end(), std::size_t{0}, std::plus(), operations_of);
  if (operations.size() < issued || (operations.size() - issued) % runs.size() != 0) {
    throw detail::tracing_error(fmt::format("CUPTI recorded {} operations for {} runs that issued {}",
                                            operations.size(), runs.size(), issued));
  }
  const std::size_t before_each = (operations.size() - issued) / runs.size();
  std::vector<timeline> result;
  for (host_view& run : runs) {
    overlay_run(run, operations.subspan(before_each));
    operations = operations.subspan(before_each + operations_of(run));
    result.push_back(std::move(run.commands));
  }
  return result;
}

}  // namespace dovetail::experiments
