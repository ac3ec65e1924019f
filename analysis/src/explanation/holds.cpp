#include "explanation/holds.hpp"

#include <algorithm>
#include <functional>
#include <optional>
#include <queue>
#include <utility>

#include "dovetail/analysis/validity.hpp"

namespace dovetail::detail {
namespace {

const workload* if_it_covers(const timeline& run, const workload* planned) {
  const auto is_in_plan = [&](const timeline_entry& entry) {
    return entry.ref.task < planned->tasks.size() &&
           entry.ref.index < planned->tasks[entry.ref.task].commands.size() &&
           entry.kind == planned->tasks[entry.ref.task].commands[entry.ref.index].kind;
  };
  return planned != nullptr && std::ranges::all_of(run.entries, is_in_plan) ? planned : nullptr;
}

/// For the first command of each task that did not fit at once, the command whose end freed enough.
std::vector<position> memory_releasers(const precedence& order, const workload& planned,
                                       byte_count capacity) {
  byte_count wanted;
  if (std::ranges::all_of(planned.tasks,
                          [&](const task& each) { return (wanted += memory_of(each)) <= capacity; }))
    return {};

  std::vector<position> last_of(planned.tasks.size(), nobody);
  for (const position at : order.by_end) last_of[order[at].ref.task] = at;
  std::vector<position> makers(order.by_issue.size(), nobody);
  using release = std::pair<duration, position>;
  std::priority_queue<release, std::vector<release>, std::greater<>> releases;
  byte_count held;
  for (const position at : order.by_issue) {
    const position last = std::exchange(last_of[order[at].ref.task], nobody);
    if (last == nobody) continue;
    held += memory_of(planned.tasks[order[at].ref.task]);
    for (; held > capacity && !releases.empty(); releases.pop()) {
      if (releases.top().first > order[at].issued + measured_rules.tolerance) break;
      makers[at] = releases.top().second;
      held -= memory_of(planned.tasks[order[makers[at]].ref.task]);
    }
    releases.emplace(order[last].end, last);
  }
  return makers;
}

/// Of the holds that it is offered, keeps the one that is due last, and the first of equals.
struct latest_hold {
  void offer(const hold& candidate, duration when) {
    if (found && when <= due) return;
    found = candidate;
    due = when;
  }

  std::optional<hold> found;
  duration due{};
};

}  // namespace

holds::holds(const timeline& run, explanation_context context)
    : planned_(if_it_covers(run, context.planned)),
      machine_(context.target),
      order_(run, planned_),
      usual_(order_),
      queues_(*this, machine_) {
  if (planned_ != nullptr && context.target != nullptr && context.target->memory)
    released_memory_ = memory_releasers(order_, *planned_, *context.target->memory);
}

duration holds::arrival(position at) const {
  return planned_ == nullptr ? duration{} : planned_->tasks[order_[at].ref.task].arrival;
}

const command* holds::if_pageable(position at) const {
  if (planned_ == nullptr) return nullptr;
  const command& what = planned_->tasks[order_[at].ref.task].commands[order_[at].ref.index];
  return what.pageable ? &what : nullptr;
}

duration holds::staging(position at) const {
  const command* copy = if_pageable(at);
  return copy == nullptr || machine_ == nullptr ? duration{}
                                                : link_for(*machine_, copy->kind).staging_time(*copy);
}

duration holds::supplied(position at) const {
  return std::max(order_[at].issued + staging(at) + usual_.launch(order_[at].kind),
                  order_.end_of(order_.before[at].input));
}

duration holds::ready(position at) const {
  const predecessors& own = order_.before[at];
  return std::max({supplied(at), order_.end_of(own.ahead), order_.end_of(own.barrier)});
}

hold holds::ended(wait_cause cause, position by, duration latest) const {
  return {cause, by, moment::end, std::min(order_[by].end, latest)};
}

// The host's side.

hold holds::behind_previous_issue(position at) const {
  const position previous = order_.issued_before(at);
  if (previous == nobody) return {};
  const timeline_entry& entry = order_[previous];
  const duration issued = order_[at].issued;
  if (entry.kind == command_kind::host) return ended(wait_cause::host_working, previous, issued);
  if (entry.kind == command_kind::sync) return ended(wait_cause::sync, previous, issued);
  if (const command* copy = if_pageable(previous)) {
    const bool is_staged =
        entry.start > issued || (machine_ != nullptr && !link_for(*machine_, entry.kind).holds_host(*copy));
    return is_staged ? hold{wait_cause::pageable_copy, previous, moment::issue, entry.issued}
                     : ended(wait_cause::pageable_copy, previous, issued);
  }
  return {wait_cause::host_issuing, previous, moment::issue, entry.issued};
}

hold holds::of_issue(position at) const {
  const duration issued = order_[at].issued;
  hold behind = behind_previous_issue(at);
  const bool is_pageable = behind.cause == wait_cause::pageable_copy;
  duration free_from = behind.until + (is_pageable ? usual_.reaction() : duration{});
  if (behind.by != nobody && behind.after == moment::issue)
    free_from += staging(behind.by) + usual_.call(order_[behind.by].kind) * 3 / 2;
  if (issued <= free_from) return behind;

  // An end that fits the issue exactly, as in a prediction, rules out all earlier ones.
  const duration fitting = issued - usual_.reaction();
  const position last = order_.last_ended(order_.by_end, fitting, at);
  const duration recently = order_.end_of(last) == fitting ? fitting : fitting - short_delay;
  latest_hold latest;
  const auto offer = [&](wait_cause cause, position by, duration noise) {
    if (by == nobody || order_.turn[by] >= order_.turn[at]) return;
    const duration end = order_[by].end;
    const duration known = end + (runs_on_gpu(order_[by].kind) ? usual_.reaction() : duration{});
    if (end >= recently && end <= issued + noise && known > behind.until)
      latest.offer(ended(cause, by, issued), known);
  };
  const predecessors& own = order_.before[at];
  if (const duration arrived = std::min(arrival(at), issued); arrived > behind.until && arrived >= recently)
    latest.offer({.cause = wait_cause::arrival, .until = arrived}, arrived);
  offer(wait_cause::input, own.input, usual_.patience() / 4);
  if (!released_memory_.empty()) offer(wait_cause::memory, released_memory_[at], measured_rules.tolerance);
  if (latest.found) return *latest.found;
  if (is_pageable) return behind;

  // Of ends at about one time, a policy most likely waited for one that has to do with this command.
  for (const position by :
       {behind.by, own.ahead, order_.last_ended(order_.ends_on[order_[at].engine], issued, at)})
    offer(wait_cause::held_back, by, {});
  if (!latest.found) offer(wait_cause::held_back, last, {});
  if (!latest.found) offer(wait_cause::held_back, order_.last_ended(order_.by_end, issued, at), {});
  // The host may have had a backlog of ends to take note of.
  constexpr position most_unnoticed = 64;
  const duration polling =
      machine_ == nullptr ? duration{} : machine_->host.poll * std::min(order_.turn[at], most_unnoticed);
  if (issued - free_from > short_delay + polling) behind.cause = wait_cause::host_late;
  return latest.found.value_or(behind);
}

// The engines' side.

bool holds::blocked_the_queue(position head, position at) const {
  const timeline_entry& first = order_[head];
  if (order_.turn[head] > order_.turn[at] || first.stream == order_[at].stream) return false;
  const duration blocked_until = ready(head) - usual_.patience();
  return ready(at) < blocked_until &&
         order_.end_of(order_.last_ended(order_.ends_on[first.engine], first.start, head)) < blocked_until;
}

bool holds::started_with_blocker(position at) const {
  const position blocker = queues_.blocker_of(at);
  if (blocker == nobody) return false;
  const duration start = order_[at].start;
  return order_[blocker].start <= start && start <= order_[blocker].start + usual_.patience() &&
         start < order_[blocker].end;
}

hold holds::of_start(position at) const {
  const timeline_entry& entry = order_[at];
  const hold issue{wait_cause::host_issuing, at, moment::issue, std::min(entry.issued, entry.start)};
  if (runs_on_host(entry.kind)) return issue;
  if (started_with_blocker(at)) {
    const position blocker = queues_.blocker_of(at);
    return {wait_cause::other_stream, blocker, moment::start, order_[blocker].start};
  }

  latest_hold latest{issue, entry.issued + staging(at) + usual_.launch(entry.kind)};
  const auto offer = [&](wait_cause cause, position by) {
    if (by == nobody) return;
    const duration delay = order_[by].engine == entry.engine ? duration{} : usual_.handoff(entry.engine);
    latest.offer(ended(cause, by, entry.start), order_[by].end + delay);
  };
  const predecessors& own = order_.before[at];
  const bool on_gpu = runs_on_gpu(entry.kind);
  offer(wait_cause::input, own.input);
  if (on_gpu)
    offer(wait_cause::engine_busy, order_.last_ended(order_.ends_on[entry.engine], entry.start, at));
  offer(on_gpu ? wait_cause::own_stream : wait_cause::engine_busy, own.ahead);
  offer(wait_cause::default_stream, own.barrier);

  hold found = *latest.found;
  if (!on_gpu) return found;
  if (found.cause == wait_cause::engine_busy && blocked_the_queue(found.by, at))
    found.cause = wait_cause::other_stream;
  return entry.start - latest.due > usual_.patience() ? hidden_hold(at, found) : found;
}

/// For a command that started well after all that it is known to wait for.
hold holds::hidden_hold(position at, const hold& known) const {
  const timeline_entry& entry = order_[at];
  const auto is_just_ahead = [&](position other, duration time) {
    return order_.turn[other] < order_.turn[at] && time > known.until && time >= entry.start - short_delay;
  };
  const std::vector<position>& starts = order_.starts_on[entry.engine];
  const auto key = [&](position each) { return std::pair(order_[each].start, order_.turn[each]); };
  const auto own = std::ranges::lower_bound(starts, key(at), {}, key);
  const position previous = own == starts.begin() ? nobody : own[-1];
  if (previous != nobody && is_just_ahead(previous, order_[previous].start))
    return {wait_cause::other_stream, previous, moment::start, order_[previous].start};

  // Real kernels overlap at their tails.
  if (previous != nobody && order_[previous].end > entry.start)
    return ended(wait_cause::engine_busy, previous, entry.start);

  // Streams that share a hardware queue wait for each other across engines.
  const position last = order_.last_ended(order_.by_end, entry.start, at);
  if (last != nobody && runs_on_gpu(order_[last].kind) && is_just_ahead(last, order_[last].end))
    return ended(wait_cause::other_stream, last, entry.start);
  return known;
}

}  // namespace dovetail::detail
