#include <algorithm>

#include "traces/findings.hpp"

namespace dovetail::detail {
namespace {

interval wait_of(const device_work& work, const traced_launch& waiter) {
  return {std::max(waiter.ready, work.span.start), waiter->start};
}

/// A stream's commands follow each other whatever the default stream does.
duration most_to_gain(const device_work& work) {
  duration busiest{};
  for (const std::vector<position>& stream : work.streams) {
    interval_set busy;
    for (const position at : stream) busy.add(*work.launches[at].operation);
    busiest = std::max(busiest, busy.total());
  }
  return work.span.length() - busiest;
}

/// Streams that wait at the same time lose that time only once.
void charge_default_stream(const device_work& work, const std::vector<const traced_launch*>& waiters,
                           cost_ledger& ledger) {
  std::vector<interval> waits;
  waits.reserve(waiters.size());
  for (const traced_launch* waiter : waiters) waits.push_back(wait_of(work, *waiter));
  const interval_set waiting(std::move(waits));
  const duration most = most_to_gain(work);
  duration charged{};
  for (const traced_launch* each : waiters) {
    const traced_launch& waiter = *each;
    const bool is_default = waiter.stream == work.default_stream;
    const traced_launch& blamed = is_default ? waiter : work.launches[waiter.blocker];
    // A tiny command there costs little itself; those that it holds up lose the overlap.
    const traced_launch& last_held = is_default ? waiter : work.launches[work.streams[waiter.stream].back()];
    const duration left = std::min(most, waiting.within({work.span.start, waiter->start})) - charged;
    const duration lost = std::min({wait_of(work, waiter).length(), last_held->end - waiter->start, left});
    ledger.charge(finding_kind::default_stream, blamed->name, blamed->start, lost);
    charged += lost;
  }
}

/// By launch: the call, its own or an earlier one, that was slow since the host last waited for the GPU; or
/// an empty interval.
std::vector<interval> slow_calls_before(const device_work& work) {
  std::vector<interval> found;
  found.reserve(work.launches.size());
  interval slow;
  auto sync = work.syncs.begin();
  for (position at = 0; at < work.launches.size(); ++at) {
    const traced_launch& each = work.launches[at];
    bool has_waited = each.holds_host || each.call == nullptr;
    for (; sync != work.syncs.end() && sync->next == at; ++sync) {
      slow = {};
      has_waited |= sync->is_for_room && work.source->loading.within(each.issue) == duration{};
    }
    if (each.holds_host) slow = {};
    if (!has_waited && each.issue.length() > slow_call) slow = each.issue;
    found.push_back(slow);
  }
  return found;
}

}  // namespace

void charge_lost_overlap(const device_work& work, const interval_set& computing, cost_ledger& ledger) {
  const interval_set copying = work.time_of([](const gpu_operation& each) { return is_copy(each.kind); });
  const interval_set busy = work.time_of([](const gpu_operation& /*each*/) { return true; });
  const std::vector<interval> slow_calls = slow_calls_before(work);
  // For each stream, the time that could still hide its next command.
  std::vector<duration> cover(work.streams.size());
  duration covered_until = duration::min();
  duration charged_until = duration::min();
  for (position at = 0; at < work.launches.size(); ++at) {
    const traced_launch& each = work.launches[at];
    const interval_set& own = is_copy(each->kind) ? copying : computing;
    const interval_set& other = is_copy(each->kind) ? computing : copying;
    const interval slow = slow_calls[at];
    duration& left = cover[each.stream];
    if (each.previous == nobody || is_copy(work.launches[each.previous]->kind) != is_copy(each->kind) ||
        each->start - each.inputs_done > slow_call)
      left = {};
    const interval sooner{
        std::max({each.inputs_done, each.issue.end - slow.length(), slow.start, covered_until}), slow.end};
    if (slow.length() > duration{} && sooner.length() > duration{} &&
        each->start - each.issue.end < slow_call) {
      left += busy.within(sooner) - own.within(sooner);
      if (left > duration{}) covered_until = sooner.end;
    }
    const interval fresh{std::clamp(charged_until, each->start, each->end), each->end};
    const duration lost = std::min(left, fresh.length() - other.within(fresh));
    if (lost <= duration{}) continue;
    ledger.charge(finding_kind::slow_calls, each->name, each->start, lost);
    left -= lost;
    charged_until = each->end;
  }
}

void charge_waits(const device_work& work, std::span<const traced_launch* const> by_start,
                  const interval_set& computing, cost_ledger& ledger) {
  std::vector<const traced_launch*> barred;
  new_time waited;
  for (const traced_launch* each : by_start) {
    const traced_launch& waiter = *each;
    if (!work.follows_blocker(waiter)) continue;
    const traced_launch& blocker = work.launches[waiter.blocker];
    if (work.is_default_a_barrier && work.follows_across_default(waiter)) {
      barred.push_back(each);
    } else if (is_copy(waiter->kind) && waiter->kind == blocker->kind &&
               blocker->length() / 10 > waiter->length()) {
      const interval wait = wait_of(work, waiter);
      const interval fresh = waited.of(wait);
      ledger.charge(finding_kind::small_behind_large, waiter->name, wait.start,
                    fresh.length() - computing.within(fresh));
    }
  }
  if (!barred.empty()) charge_default_stream(work, barred, ledger);
}

}  // namespace dovetail::detail
