#include "experiments/src/gpu/trace_overlay.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace dovetail::experiments {
namespace {

bool is_on_gpu(const timeline_entry& entry) { return runs_on_gpu(entry.kind); }

/// The GPU's clock is only roughly set to the host's. But no command starts before it is issued, and none
/// ends after the host has seen it end; the smallest shift that respects this is applied to the whole run.
void overlay_run(host_view& run, std::span<const detail::traced_operation> operations) {
  duration least_shift = duration::min();
  duration most_shift = duration::max();
  auto operation = operations.begin();
  for (timeline_entry& entry : run.commands.entries) {
    if (!is_on_gpu(entry)) continue;
    if (abs(operation->start - run.origin) > std::chrono::days{30} || operation->end < operation->start) {
      throw detail::tracing_error("CUPTI gave a record without times");
    }
    const duration seen = entry.end;
    entry.start = operation->start - run.origin;
    entry.end = operation->end - run.origin;
    least_shift = std::max(least_shift, entry.issued - entry.start);
    most_shift = std::min(most_shift, seen - entry.end);
    ++operation;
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
  const auto commands =
      static_cast<std::size_t>(std::ranges::count_if(runs.front().commands.entries, is_on_gpu));
  const std::size_t each = operations.size() / runs.size();
  if (each < commands || operations.size() % runs.size() != 0) {
    throw detail::tracing_error(fmt::format("CUPTI recorded {} operations for {} runs of {} commands",
                                            operations.size(), runs.size(), commands));
  }
  std::vector<timeline> result;
  for (host_view& run : runs) {
    overlay_run(run, operations.subspan(result.size() * each, each).last(commands));
    result.push_back(std::move(run.commands));
  }
  return result;
}

}  // namespace dovetail::experiments
