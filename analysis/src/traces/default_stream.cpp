#include <algorithm>

#include "traces/work_steps.hpp"

namespace dovetail::detail {
namespace {

/// CUPTI numbers the first context's default stream 7, and ROCm's is 0.
bool is_usual_default(std::int64_t stream) { return stream == 0 || stream == 7; }

template <typename Predicate>
std::optional<stream_id> lowest_stream(const device_work& work, Predicate fits) {
  const traced_launch* lowest = nullptr;
  for (const std::vector<position>& stream : work.streams) {
    const traced_launch& first = work.launches[stream.front()];
    if (fits(first->stream) && (lowest == nullptr || first->stream < (*lowest)->stream)) lowest = &first;
  }
  return lowest != nullptr ? std::optional(lowest->stream) : std::nullopt;
}

/// PyTorch's other streams, for one, do not wait for it.
bool acts_as_barrier(const device_work& work) {
  std::vector<duration> event_waits;
  for (const host_call& call : work.source->calls) {
    if (call.role == call_role::stream_wait) event_waits.push_back(call.start);
  }
  duration all_ended = duration::min();
  duration default_ended = duration::min();
  bool was_seen = false;
  for (const traced_launch& each : work.launches) {
    const bool is_default = each.stream == work.default_stream;
    duration& others_ended = is_default ? all_ended : default_ended;
    if (each->start + clock_slack < others_ended) return false;
    duration& own_ended = is_default ? default_ended : all_ended;
    own_ended = std::max(own_ended, each->end);
    if (was_seen || !work.follows_across_default(each)) continue;
    const auto wait = std::ranges::lower_bound(event_waits, work.launches[each.blocker].issue.start);
    was_seen = wait == event_waits.end() || *wait > each.issue.start;
  }
  return was_seen;
}

}  // namespace

void find_default_stream(device_work& work) {
  const trace& source = *work.source;
  const std::optional<std::int64_t> told = source.devices.at(work.id).default_stream;
  work.default_stream = lowest_stream(
      work, [&](std::int64_t number) { return told ? number == *told : is_usual_default(number); });
  const bool is_guessed = !work.default_stream && !told && (work.id > 0 || source.devices.size() > 1);
  // A later context's has no fixed number, but is made before its other streams. It may be unused, though.
  if (is_guessed)
    work.default_stream = lowest_stream(work, [](std::int64_t number) { return number != no_stream; });
  work.is_default_a_barrier = work.default_stream && acts_as_barrier(work);
  if (!is_guessed || work.is_default_a_barrier) return;
  if (std::ranges::none_of(source.operations, is_usual_default, &gpu_operation::stream))
    work.default_stream.reset();
}

}  // namespace dovetail::detail
