#include "dovetail/analysis/detail/device_work.hpp"

#include <algorithm>
#include <map>

#include "traces/by_engine.hpp"
#include "traces/work_steps.hpp"

namespace dovetail::detail {
namespace {

/// Moves the host's records, so that the GPU's stay as the profiler shows them.
std::shared_ptr<const trace> with_host_earlier(const trace& source, duration by) {
  auto moved = std::make_shared<trace>(source);
  for (host_call& call : moved->calls) static_cast<interval&>(call) = {call.start - by, call.end - by};
  for (auto& [id, thread] : moved->threads) {
    for (duration& start : thread.events) start -= by;
    thread.overhead.shift(-by);
  }
  moved->loading.shift(-by);
  return moved;
}

/// The call for a large pageable input returns when the last piece is buffered, a little before the end. That
/// for a small one returns before it starts, but may have spent its time waiting for the stream.
bool holds_its_call(const device_work& work, const traced_launch& copy) {
  if (copy.call == nullptr || !is_copy(copy->kind)) return false;
  const host_call& call = *copy.call;
  if (copy->memory == host_memory::pinned && call.role != call_role::blocking_copy) return false;
  if (call.end >= copy->start && call.end + clock_slack >= copy->end - copy->length() / 4) return true;
  if (copy.previous == nobody) return false;
  const duration drained = work.launches[copy.previous]->end;
  return drained <= call.end + clock_slack &&
         drained - call.start > std::max(call.length() / 2, longest_pause);
}

void collect_launches(device_work& work) {
  std::map<std::pair<std::uint32_t, std::int64_t>, stream_id> streams;
  duration busy_since = duration::min();
  duration busy_until = duration::min();
  for (const gpu_operation& each : work.source->operations) {
    if (each.device != work.id) continue;
    if (work.launches.empty()) work.span = each;
    work.span.end = std::max(work.span.end, each.end);
    if (each.start > busy_until + longest_pause) busy_since = each.start;
    busy_until = std::max(busy_until, each.end);

    const host_call* call = each.call ? &work.source->calls[*each.call] : nullptr;
    const auto [stream, is_new] =
        streams.try_emplace({each.id.process, each.stream}, static_cast<stream_id>(streams.size()));
    if (is_new && !work.is_used_by(each.id.process)) work.processes.push_back(each.id.process);
    work.without_call += call == nullptr ? 1 : 0;
    work.launches.push_back({.operation = &each,
                             .call = call,
                             .issue = call != nullptr ? interval(*call) : interval{busy_since, busy_since},
                             .stream = stream->second});
  }
  work.streams.resize(streams.size());
}

/// A migration has no call. One that begins while a kernel runs comes of that kernel's page fault, so it
/// counts as issued with the kernel. The launches must be in the order of their starts.
void issue_migrations_with_their_kernels(std::span<traced_launch> launches) {
  const traced_launch* kernel = nullptr;  // Of those that have begun, the last to end.
  for (traced_launch& each : launches) {
    if (each->kind == command_kind::kernel && (kernel == nullptr || each->end > (*kernel)->end))
      kernel = &each;
    if (each->role == operation_role::migration && each.call == nullptr && kernel != nullptr &&
        each->start < (*kernel)->end)
      each.issue = {kernel->issue.end, kernel->issue.end};
  }
}

/// The commands of one call, such as a graph's launch, each get an equal part of it. If an idle GPU began the
/// first only late in the call, the time until then is the host's preparation, and they share the rest.
void share_out_calls(std::span<traced_launch> launches) {
  constexpr duration usual_start_delay = std::chrono::microseconds{5};
  duration busy_until = duration::min();
  for (auto first = launches.begin(); first != launches.end();) {
    const auto last = std::find_if(first + 1, launches.end(), [&](const traced_launch& each) {
      return each.call == nullptr || each.call != first->call;
    });
    interval whole = first->issue;
    const duration begun = (*first)->start;
    if (last - first > 1 && begun > busy_until + longest_pause && begun < whole.end + 4 * longest_pause)
      whole.start = std::max(whole.start, std::min(begun, whole.end) - usual_start_delay);
    const duration part = whole.length() / (last - first);
    for (std::int64_t at = 0; first != last; ++first, ++at) {
      first->issue = {whole.start + at * part, whole.start + (at + 1) * part};
      first->continues_graph = at > 0 && first->call->role == call_role::graph_launch;
      busy_until = std::max(busy_until, (*first)->end);
    }
  }
}

/// A stream runs its commands in the order of their calls, whatever the clocks say.
void sort_by_issue(device_work& work) {
  std::vector<duration> next_issue(work.streams.size(), duration::max());
  for (std::size_t at = work.launches.size(); at-- > 0;) {
    traced_launch& each = work.launches[at];
    duration& next = next_issue[each.stream];
    if (each.issue.start > next) each.issue = {next, next};
    next = each.issue.start;
  }
  std::ranges::stable_sort(work.launches, {}, [](const traced_launch& each) { return each.issue.start; });

  share_out_calls(work.launches);
  for (position at = 0; at < work.launches.size(); ++at) {
    std::vector<position>& stream = work.streams[work.launches[at].stream];
    if (!stream.empty()) work.launches[at].previous = stream.back();
    stream.push_back(at);
    work.launches[at].holds_host = holds_its_call(work, work.launches[at]);
  }
}

void find_blockers(device_work& work, const end_order& by_end) {
  for (position at = 0; at < work.launches.size(); ++at) {
    traced_launch& each = work.launches[at];
    each.inputs_done =
        each.previous != nobody ? work.launches[each.previous]->end : work.span.start - longest_pause;
    for (const position input : each.waits)
      each.inputs_done = std::max(each.inputs_done, work.launches[input]->end);
    each.ready = std::max(each.inputs_done, each.holds_host ? each.issue.start : each.issue.end);
    if (each->start - each.ready > longest_pause)
      each.blocker = by_end.last_within({each.ready, each->start + clock_slack}, at);
  }
}

}  // namespace

bool fetches_a_value(const gpu_operation& copy) {
  constexpr byte_count largest = kibibytes(4);
  constexpr duration longest = std::chrono::microseconds{10};  // For traces without sizes.
  return copy.kind == command_kind::d2h && copy.memory == host_memory::pageable &&
         (copy.bytes.count > 0 ? copy.bytes <= largest : copy.length() < longest);
}

duration device_work::head_start() const {
  const traced_launch& first = launches.front();
  if (first.call == nullptr) return {};
  const duration wait = span.start - first.call->end;
  return wait > 4 * longest_pause ? wait : duration{};
}

bool device_work::follows_across_default(const traced_launch& one) const {
  return follows_blocker(one) &&
         (one.stream == default_stream || launches[one.blocker].stream == default_stream) &&
         traced_engine(one->kind) != traced_engine(launches[one.blocker]->kind);
}

device_work work_of(const trace& source, gpu_number id) {
  device_work work{.source = &source, .id = id};
  if (const duration lag = source.devices.at(id).clock_lag; lag != duration{}) {
    work.reclocked = with_host_earlier(source, lag);
    work.source = work.reclocked.get();
  }
  collect_launches(work);
  issue_migrations_with_their_kernels(work.launches);
  sort_by_issue(work);
  find_side_threads(work);
  const end_order by_end(work.launches);
  add_recorded_waits(work, by_end);
  find_blockers(work, by_end);
  find_default_stream(work);
  return work;
}

}  // namespace dovetail::detail
