#include "experiments/src/gpu/trace_overlay.hpp"

#include <algorithm>
#include <map>
#include <span>

#include <fmt/core.h>

namespace dovetail::experiments {
namespace {

using detail::traced_operation;

/// From the start of a command's first operation to the end of its last. `all` are sorted by label and start.
traced_operation span_of(detail::trace_label label, const task& owner,
                         std::span<const traced_operation> all) {
  const std::uint32_t index = label.ref.index;
  if (owner.is_graph) label.ref.index = 0;
  const auto own = std::ranges::equal_range(all, label, {}, &traced_operation::label);
  if (own.empty() || (owner.is_graph && own.size() != owner.commands.size()))
    throw detail::tracing_error(fmt::format("CUPTI has no record that matches {}", describe(owner, index)));
  if (owner.is_graph) return own[index];
  return {label, own.front().start, std::ranges::max(own, {}, &traced_operation::end).end};
}

/// A wait leaves no record. It is over when all that it stands behind is.
void place_waits(timeline& run) {
  struct device_ends {
    std::map<stream_id, duration> of_streams;
    duration last{};
  };
  std::vector<device_ends> devices(detail::devices_in(run));
  auto edge = run.dependencies.begin();
  for (std::size_t at = 0; at < run.entries.size(); ++at) {
    timeline_entry& entry = run.entries[at];
    auto& [stream_ends, last_end] = devices[entry.device];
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
void overlay_run(host_view& run, std::size_t number, const workload& planned,
                 std::span<const traced_operation> operations) {
  duration least_shift = duration::min();
  duration most_shift = duration::max();
  for (timeline_entry& entry : run.commands.entries) {
    if (!runs_on_gpu(entry.kind) || entry.kind == command_kind::wait) continue;
    const auto [label, start, end] = span_of({number, entry.ref}, planned.tasks[entry.ref.task], operations);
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

std::vector<timeline> overlay(std::vector<host_view> runs, const workload& planned,
                              std::vector<traced_operation> operations) {
  std::ranges::sort(operations, {},
                    [](const traced_operation& each) { return std::pair(each.label, each.start); });
  std::vector<timeline> result;
  for (host_view& run : runs) {
    overlay_run(run, result.size(), planned, operations);
    result.push_back(std::move(run.commands));
  }
  return result;
}

}  // namespace dovetail::experiments
