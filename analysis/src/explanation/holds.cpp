#include "explanation/holds.hpp"

#include <algorithm>
#include <functional>
#include <queue>
#include <utility>

#include "dovetail/analysis/validity.hpp"
#include "dovetail/model/internal/engines.hpp"

namespace dovetail::detail {
namespace {

/// Null unless the plan has every command of the timeline. It also notes whether any of those is staged.
const workload* if_it_covers(const timeline& run, const workload* planned, bool& has_staging) {
  if (planned == nullptr) return nullptr;
  const std::span tasks(planned->tasks);
  bool is_any_staged = false;
  for (const timeline_entry& entry : run.entries) {
    if (entry.ref.task >= tasks.size()) return nullptr;
    const std::vector<command>& chain = tasks[entry.ref.task].commands;
    if (entry.ref.index >= chain.size()) return nullptr;
    if (entry.kind != chain[entry.ref.index].kind && !run.is_rejected(entry.ref.task)) return nullptr;
    is_any_staged |= chain[entry.ref.index].pageable || chain[entry.ref.index].pieces > 0;
  }
  has_staging = is_any_staged;
  return planned;
}

/// For the first command of each task that did not fit at once, the command whose end freed enough.
std::vector<position> memory_releasers(const precedence& order, const workload& planned,
                                       const machine& target) {
  byte_count wanted;
  for (const task& each : planned.tasks) wanted += memory_of(each);
  bool fits_anywhere = true;
  for (const device_id id : device_ids(target.device_count()))
    fits_anywhere &= wanted <= target.memory_on(id).value_or(wanted);
  if (fits_anywhere) return {};

  std::vector<position> last_of(planned.tasks.size(), nobody);
  for (const position at : order.by_end()) last_of[order[at].ref.task] = at;
  std::vector<position> makers(order.size(), nobody);
  using release = std::pair<duration, position>;
  struct device_memory {
    std::priority_queue<release, std::vector<release>, std::greater<>> releases;
    byte_count held;
  };
  std::vector<device_memory> devices(target.device_count());
  for (position at = 0; at < order.size(); ++at) {
    const position last = std::exchange(last_of[order[at].ref.task], nobody);
    if (last == nobody || order.run().is_rejected(order[at].ref.task) || order[at].device >= devices.size())
      continue;
    auto& [releases, held] = devices[order[at].device];
    held += memory_of(planned.tasks[order[at].ref.task]);
    for (; held > target.memory_on(order[at].device).value_or(held) && !releases.empty(); releases.pop()) {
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
    if (when <= due) return;
    found = candidate;
    due = when;
  }

  [[nodiscard]] bool has_any() const { return due != duration::min(); }

  hold found;
  duration due = duration::min();
};

}  // namespace

holds::holds(const timeline& run, explanation_context context)
    : planned_(if_it_covers(run, context.planned, has_staging_)),
      machine_(context.target),
      order_(run, planned_),
      usual_(order_) {
  if (machine_ == nullptr) return;
  if (names_of_engines(*machine_) == run.engines) {
    const engine_table engine_of(*machine_);
    for (const engine& unit : machine_->engines) {
      const std::size_t copies = is_on_each_device(unit, *machine_) ? machine_->device_count() : 1;
      for (device_id id = 0; unit.queues > 0 && id < copies; ++id)
        find_blockers(unit, engine_of.on(id, unit.runs.front()));
    }
  }
  if (planned_ != nullptr) released_memory_ = memory_releasers(order_, *planned_, *machine_);
}

duration holds::arrival(position at) const {
  return planned_ == nullptr ? duration{} : planned_->tasks[order_[at].ref.task].arrival;
}

const command* holds::if_pageable(position at) const {
  if (!has_staging_) return nullptr;
  const command& what = planned_->tasks[order_[at].ref.task].commands[order_[at].ref.index];
  return what.pageable && is_copy(order_[at].kind) ? &what : nullptr;
}

duration holds::staging(position at) const {
  if (!has_staging_ || machine_ == nullptr || !is_copy(order_[at].kind)) return {};
  const command& copy = planned_->tasks[order_[at].ref.task].commands[order_[at].ref.index];
  const link_direction& link = link_for(*machine_, copy.kind);
  return link.batching_time(copy) + (copy.pageable ? link.staging_time(copy) : duration{});
}

hold holds::ended(wait_cause cause, position by, duration latest) const {
  return {cause, by, moment::end, std::min(order_[by].end, latest)};
}

// The host's side.

hold holds::behind_previous_issue(position at) const {
  const position previous = order_.previous_issue(at);
  if (previous == nobody) return {};
  const timeline_entry& entry = order_[previous];
  const duration issued = order_[at].issued;
  switch (entry.kind) {
    case command_kind::host:
      return ended(wait_cause::host_working, previous, issued);
    case command_kind::sync:
      return ended(wait_cause::sync, previous, issued);
    case command_kind::h2d:
    case command_kind::d2h:
      if (const command* copy = if_pageable(previous)) {
        const bool is_staged = entry.start > issued ||
                               (machine_ != nullptr && !link_for(*machine_, entry.kind).holds_host(*copy));
        return is_staged ? hold{wait_cause::pageable_copy, previous, moment::issue, entry.issued}
                         : ended(wait_cause::pageable_copy, previous, issued);
      }
      break;
    case command_kind::kernel:
    case command_kind::memset:
    case command_kind::d2d:
    case command_kind::cpu:
    case command_kind::wait:
      break;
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
  const position last = order_.last_ended(fitting, at);
  const duration recently = order_.end_of(last) == fitting ? fitting : fitting - short_delay;
  latest_hold latest;
  const auto offer = [&](wait_cause cause, position by, duration noise) {
    if (by >= at) return;
    const duration end = order_[by].end;
    const duration known = end + (runs_on_gpu(order_[by].kind) ? usual_.reaction() : duration{});
    if (end >= recently && end <= issued + noise && known > behind.until)
      latest.offer(ended(cause, by, issued), known);
  };
  if (const duration arrived = std::min(arrival(at), issued); arrived > behind.until && arrived >= recently)
    latest.offer({.cause = wait_cause::arrival, .until = arrived}, arrived);
  offer(wait_cause::input, order_.input(at), usual_.patience() / 4);
  if (!released_memory_.empty()) offer(wait_cause::memory, released_memory_[at], measured_rules.tolerance);
  if (latest.has_any()) return latest.found;
  if (is_pageable) return behind;

  // Of ends at about one time, a policy most likely waited for one that has to do with this command.
  for (const position by : {behind.by, order_.ahead(at), order_.last_ended_on_engine(issued, at)})
    offer(wait_cause::held_back, by, {});
  if (!latest.has_any()) offer(wait_cause::held_back, last, {});
  if (!latest.has_any()) offer(wait_cause::held_back, order_.last_ended(issued, at), {});
  // The host may have had a backlog of ends to take note of.
  constexpr position most_unnoticed = 64;
  const duration polling =
      machine_ == nullptr ? duration{} : machine_->host.poll * std::min(at, most_unnoticed);
  if (issued - free_from > short_delay + polling) behind.cause = wait_cause::host_late;
  return latest.has_any() ? latest.found : behind;
}

// The engines' side.

bool holds::blocked_the_queue(position head, position at) const {
  const timeline_entry& first = order_[head];
  if (head > at || first.shares_stream_with(order_[at])) return false;
  const duration blocked_until = ready(head) - usual_.patience();
  return ready(at) < blocked_until &&
         order_.end_of(order_.last_ended_on_engine(first.start, head)) < blocked_until;
}

bool holds::started_with_blocker(position at) const {
  const position blocker = blocker_of(at);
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
    const position blocker = blocker_of(at);
    return {wait_cause::other_stream, blocker, moment::start, order_[blocker].start};
  }

  latest_hold latest{issue, entry.issued + staging(at) + usual_.launch(entry.kind)};
  const auto offer = [&](wait_cause cause, position by) {
    if (by == nobody) return;
    const duration delay = order_[by].engine == entry.engine ? duration{} : usual_.handoff(entry.engine);
    latest.offer(ended(cause, by, entry.start), order_[by].end + delay);
  };
  const bool on_gpu = runs_on_gpu(entry.kind);
  offer(wait_cause::input, order_.input(at));
  if (on_gpu) offer(wait_cause::engine_busy, order_.last_ended_on_engine(entry.start, at));
  offer(on_gpu ? wait_cause::own_stream : wait_cause::engine_busy, order_.ahead(at));
  offer(wait_cause::default_stream, order_.barrier(at));

  hold found = latest.found;
  if (!on_gpu) return found;
  if (found.cause == wait_cause::engine_busy && blocked_the_queue(found.by, at))
    found.cause = wait_cause::other_stream;
  return entry.start - latest.due > usual_.patience() ? hidden_hold(at, found) : found;
}

/// For a command that started well after all that it is known to wait for.
hold holds::hidden_hold(position at, const hold& known) const {
  const timeline_entry& entry = order_[at];
  const auto is_just_ahead = [&](position other, duration time) {
    return other < at && time > known.until && time >= entry.start - short_delay;
  };
  const std::span<const position> starts = order_.starts_on(entry.engine);
  const auto key = [&](position each) { return std::pair(order_[each].start, each); };
  const auto own = std::ranges::lower_bound(starts, key(at), {}, key);
  const position previous = own == starts.begin() ? nobody : own[-1];
  if (previous != nobody && is_just_ahead(previous, order_[previous].start))
    return {wait_cause::other_stream, previous, moment::start, order_[previous].start};

  // A kernel starts in the room that a wave of another leaves.
  constexpr std::ptrdiff_t most_side_by_side = 128;
  for (auto other = own; other != starts.begin() && own - other < most_side_by_side;) {
    if (order_[*--other].end > entry.start) return ended(wait_cause::engine_busy, *other, entry.start);
  }

  // Streams that share a hardware queue wait for each other across engines.
  const position last = order_.last_ended(entry.start, at);
  if (last != nobody && runs_on_gpu(order_[last].kind) && is_just_ahead(last, order_[last].end))
    return ended(wait_cause::other_stream, last, entry.start);
  return known;
}

}  // namespace dovetail::detail
