// Ties calls and operations together where their numbers or their clocks do not.

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "trace_readers/trace_repairs.hpp"

namespace dovetail::detail {
namespace {

/// From the starts of calls to those of their operations.
struct start_delays {
  duration least = duration::max();
  std::size_t when_idle = 0;  ///< Only these show the clocks; the others queued.
  std::size_t negative_when_idle = 0;
  duration busy_until = duration::min();

  /// A few that come too early are stray records, and no reason to move all others.
  [[nodiscard]] bool are_often_negative() const { return 4 * negative_when_idle > when_idle; }
};

std::map<gpu_number, start_delays> delays_in(const trace& source) {
  std::map<gpu_number, start_delays> all;
  for (const gpu_operation& each : source.operations) {
    start_delays& own = all[each.device];
    if (each.call) {
      const duration delay = each.start - source.calls[*each.call].start;
      own.least = std::min(own.least, delay);
      if (each.start - clock_slack > own.busy_until) {
        ++own.when_idle;
        own.negative_when_idle += delay < -clock_slack ? 1 : 0;
      }
    }
    own.busy_until = std::max(own.busy_until, each.end);
  }
  return all;
}

/// The most by which an operation outlasts a call that waited for it, in a trace of one device.
duration longest_overrun(const trace& source) {
  std::vector<duration> ends(source.calls.size(), duration::min());  // By call.
  duration longest{};
  for (const gpu_operation& each : source.operations) {
    if (!each.call) continue;
    ends[*each.call] = std::max(ends[*each.call], each.end);
    if (each.kind == command_kind::d2h && each.memory == host_memory::pageable)
      longest = std::max(longest, each.end - source.calls[*each.call].end);
  }
  std::map<std::uint32_t, duration> issued_until;  // By thread.
  for (std::size_t at = 0; at < source.calls.size(); ++at) {
    const host_call& call = source.calls[at];
    duration& until = issued_until.try_emplace(call.thread, call.start).first->second;
    until = std::max(until, ends[at]);
    if (call.role == call_role::device_sync) longest = std::max(longest, until - call.end);
  }
  return longest;
}

duration lag_of(const trace& source, const start_delays& delays) {
  if (delays.are_often_negative()) return -delays.least;
  // A sync does not say which of several devices it is for.
  if (source.devices.size() > 1 || delays.least == duration::max() || delays.least <= longest_pause)
    return {};
  const duration ahead = std::min(delays.least, longest_overrun(source));
  return ahead > longest_pause ? -ahead : duration{};
}

/// Queries that one thread made with no other call between them.
struct query_run {
  host_call* first = nullptr;
  interval last_two;  ///< From the start of the last but one to the end of the last.
  duration last_start{};
  duration longest_step{};
  std::size_t count = 0;

  void add(host_call& query) {
    if (count++ == 0) first = &query;
    last_two = {count == 1 ? query.start : last_start, query.end};
    longest_step = std::max(longest_step, query.start - last_two.start);
    last_start = query.start;
  }

  /// An allocator asks about several events at once, and then again after other work. A loop keeps its pace.
  [[nodiscard]] bool is_loop() const {
    if (count < 4) return false;
    const duration length = last_two.end - first->start;
    return length > 4 * longest_pause && 5 * longest_step < 2 * length;
  }
};

}  // namespace

void link_unnumbered_copies(trace& source) {
  std::vector<gpu_operation*> copies;
  for (gpu_operation& each : source.operations) {
    const bool has_own_call = moves_bytes(each.kind) && each.kind != command_kind::memset &&
                              each.stream != no_stream && each.role != operation_role::migration;
    if (has_own_call && each.id.number == 0) copies.push_back(&each);
  }
  if (copies.empty()) return;
  std::vector<std::uint32_t> calls;
  for (std::uint32_t at = 0; at < source.calls.size(); ++at) {
    const host_call& call = source.calls[at];
    if (call.id.number == 0 && source.names[call.name].find("Memcpy") != std::string::npos)
      calls.push_back(at);
  }
  if (calls.size() != copies.size()) return;
  for (std::size_t at = 0; at < calls.size(); ++at) {
    const host_call& call = source.calls[calls[at]];
    const bool could_swap =
        at > 0 && copies[at - 1]->start >= call.start && copies[at - 1]->stream != copies[at]->stream;
    if (could_swap || call.start > copies[at]->start || call.id != copies[at]->id) return;
  }
  for (std::size_t at = 0; at < calls.size(); ++at) copies[at]->call = calls[at];
  source.notes.push_back(
      fmt::format("{} copies have no numbers, and are matched to their calls by order", calls.size()));
}

void compare_clocks(trace& source) {
  for (const auto& [id, delays] : delays_in(source)) {
    const duration lag = source.devices.at(id).clock_lag = lag_of(source, delays);
    if (lag == duration{}) continue;
    source.notes.push_back(
        fmt::format("clock skew: GPU {} stamps commands {}, so its clock is taken to be {} {} the host's", id,
                    lag > duration{} ? "before their calls" : "after the syncs that waited for them",
                    pretty(std::chrono::abs(lag)), lag > duration{} ? "behind" : "ahead of"));
  }
  std::size_t strays = 0;
  for (gpu_operation& each : source.operations) {
    const duration start = each.start + source.devices.at(each.device).clock_lag;
    if (!each.call || start + clock_slack >= source.calls[*each.call].start) continue;
    each.call.reset();
    ++strays;
  }
  if (strays == 0) return;
  source.notes.push_back(
      fmt::format("clock skew: {} commands are stamped before their calls and the others are not, so those "
                  "calls are passed over",
                  strays));
}

void join_polls(trace& source) {
  std::vector<query_run> loops;
  std::map<std::uint32_t, query_run> runs;  // By thread.
  for (host_call& call : source.calls) {
    query_run& run = runs[call.thread];
    if (call.role == call_role::query) {
      run.add(call);
    } else if (const query_run ended = std::exchange(run, {}); ended.is_loop()) {
      loops.push_back(ended);
    }
  }
  if (loops.empty()) return;
  std::vector<duration> ends;
  ends.reserve(source.operations.size());
  for (const gpu_operation& each : source.operations)
    ends.push_back(each.end + source.devices.at(each.device).clock_lag);
  std::ranges::sort(ends);
  for (const query_run& loop : loops) {
    const auto end = std::ranges::lower_bound(ends, loop.last_two.start - longest_pause);
    if (end == ends.end() || *end > loop.last_two.end + clock_slack) continue;
    loop.first->role = call_role::event_sync;
    loop.first->end = loop.last_two.end;
  }
}

}  // namespace dovetail::detail
