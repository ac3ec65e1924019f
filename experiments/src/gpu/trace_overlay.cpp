#include "experiments/src/gpu/trace_overlay.hpp"

#include <algorithm>
#include <deque>
#include <numeric>

#include <fmt/core.h>

namespace dovetail::experiments {
namespace {

/// Puts the operations of a run with several threads into the order of its entries. Each stream has that
/// order.
std::vector<detail::traced_operation> in_order_of_entries(
    const host_view& run, std::span<const detail::traced_operation> operations) {
  const std::map<std::uint32_t, stream_id>& known = run.traced_streams.value();
  std::map<stream_id, std::deque<detail::traced_operation>> by_stream;
  for (const detail::traced_operation& each : operations)
    by_stream[known.contains(each.stream) ? known.at(each.stream) : default_stream].push_back(each);
  std::vector<detail::traced_operation> sorted;
  for (std::size_t at = 0; at < run.commands.entries.size(); ++at) {
    auto& own = by_stream[run.commands.entries[at].stream];
    if (own.size() < run.operation_counts[at])
      throw detail::tracing_error("CUPTI recorded work on another stream");
    for (std::size_t left = run.operation_counts[at]; left > 0; --left, own.pop_front())
      sorted.push_back(own.front());
  }
  return sorted;
}

/// A wait leaves no record. It is over when all that it stands behind is.
void place_waits(timeline& run) {
  std::map<stream_id, duration> stream_ends;
  duration last_end{};
  auto edge = run.dependencies.begin();
  for (std::size_t at = 0; at < run.entries.size(); ++at) {
    timeline_entry& entry = run.entries[at];
    duration free_at = entry.stream == default_stream
                           ? last_end
                           : std::max(stream_ends[entry.stream], stream_ends[default_stream]);
    for (; edge != run.dependencies.end() && edge->to == at; ++edge)
      free_at = std::max(free_at, run.entries[edge->from].end);
    if (entry.kind == command_kind::wait) entry.start = entry.end = std::max(free_at, entry.issued);
    if (runs_on_gpu(entry.kind)) last_end = std::max(last_end, stream_ends[entry.stream] = entry.end);
  }
}

/// The GPU's clock is only roughly set to the host's. But no command starts before it is issued, and none
/// ends after the host has seen it end; the smallest shift that respects this is applied to the whole run.
void overlay_run(host_view& run, std::span<const detail::traced_operation> operations) {
  duration least_shift = duration::min();
  duration most_shift = duration::max();
  for (std::size_t at = 0; timeline_entry & entry : run.commands.entries) {
    const std::size_t count = run.operation_counts[at++];
    if (count == 0) continue;
    const auto [start, end] = std::pair(operations.front().start, operations[count - 1].end);
    if (entry.kind == command_kind::kernel && !operations[count - 1].is_kernel)
      throw detail::tracing_error("CUPTI's records do not match the commands that were issued");
    operations = operations.subspan(count);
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
    if (!runs_on_gpu(entry.kind)) continue;
    entry.start += shift;
    entry.end += shift;
  }
  place_waits(run.commands);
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
    const auto own = operations.subspan(before_each, operations_of(run));
    overlay_run(run,
                run.traced_streams ? in_order_of_entries(run, own) : std::vector(own.begin(), own.end()));
    operations = operations.subspan(before_each + operations_of(run));
    result.push_back(std::move(run.commands));
  }
  return result;
}

}  // namespace dovetail::experiments
