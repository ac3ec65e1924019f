#include <algorithm>
#include <tuple>

#include "explanation/parts.hpp"

namespace dovetail::detail {
namespace {

/// A command that an engine ran before others that were ready, or supplied, sooner.
struct overtaking {
  position command = nobody;
  position first_ready = nobody;  ///< Of all that the engine ran later.
  position first_supplied = nobody;
};

/// The last to start comes first.
std::vector<overtaking> overtakings_on(engine_id engine, const holds& held) {
  std::vector<overtaking> found;
  overtaking next;
  duration least_ready = duration::max();
  duration least_supplied = duration::max();
  for (const position at : std::views::reverse(held.order().starts_on(engine))) {
    const duration supplied = held.supplied(at);
    const duration ready = held.ready(at);
    if (least_ready < ready || least_supplied < supplied)
      found.push_back({at, next.first_ready, next.first_supplied});
    if (ready <= least_ready) std::tie(least_ready, next.first_ready) = std::pair(ready, at);
    if (supplied <= least_supplied) std::tie(least_supplied, next.first_supplied) = std::pair(supplied, at);
  }
  return found;
}

/// Goes through one engine's time. While the engine idles, the cause is that of the command which was closest
/// to running: one that was ready, or else one that lacked only its turn in its stream, or else the next.
class idle_classifier {
public:
  idle_classifier(engine_id engine, const holds& held, std::size_t most_gaps)
      : held_(&held), order_(&held.order()), account_{.engine = engine}, listed_(most_gaps) {}

  engine_account classify() && {
    std::vector<overtaking> overtakings = overtakings_on(account_.engine, *held_);
    const duration makespan = order_->run().makespan;
    for (const position at : order_->starts_on(account_.engine)) {
      const timeline_entry& entry = (*order_)[at];
      const duration start = std::min(entry.start, makespan);
      if (!overtakings.empty() && overtakings.back().command == at) {
        if (start > cursor_) add_overtaken_waits(overtakings.back(), start);
        overtakings.pop_back();
      }
      if (start > cursor_) idle_before(at, start);
      const duration end = std::clamp(entry.end, cursor_, makespan);
      account_.busy += end - cursor_;
      cursor_ = end;
    }
    add(makespan, wait_cause::no_work, nobody, nobody);
    if (account_.gap_count > 0) listed_.add(gap_);
    account_.gaps = std::move(listed_).by_time();
    for (idle_gap& gap : account_.gaps) gap.queued = queue_wait_behind(gap, *held_);
    return std::move(account_);
  }

private:
  /// The time before `start` in which a later command was closer to running than the next.
  void add_overtaken_waits(const overtaking& commands, duration start) {
    const auto [next, first_ready, first_supplied] = commands;
    const duration patience = held_->usual().patience();
    const duration ready = std::min(start, held_->ready(next));
    const bool was_queued = std::max(cursor_, held_->ready(first_ready)) + patience < ready;
    const duration queued_from = was_queued ? held_->ready(first_ready) : ready;

    const duration from = std::max(cursor_, held_->supplied(first_supplied));
    const duration until = std::min(queued_from, held_->supplied(next));
    if (from + patience < until) {
      add_own_waits(next, from);
      add_stream_waits(first_supplied, until);
    }
    if (!was_queued) return;
    add_own_waits(next, queued_from);
    const position head = next < first_ready ? next : held_->of_start(first_ready).by;
    add(ready, wait_cause::other_stream, first_ready, head == first_ready ? nobody : head);
  }

  void idle_before(position next, duration start) {
    add_own_waits(next, std::min(start, held_->ready(next)));
    if (start - cursor_ > held_->usual().patience()) {
      const hold last = held_->of_start(next);
      if (last.cause == wait_cause::other_stream) add(std::min(last.until, start), last.cause, next, last.by);
    }
    add(start, pause_or_unexplained(start - cursor_), next, nobody);
  }

  void add_own_waits(position at, duration limit) {
    const position input = order_->input(at);
    add(std::min(limit, held_->arrival(at)), wait_cause::arrival, at, nobody);
    add(std::min(limit, order_->end_of(input)), wait_cause::input, at, input);
    add_host_waits(at, std::min(limit, (*order_)[at].issued));
    add(std::min(limit, (*order_)[at].issued + held_->staging(at)), held_->cause_of_staging(at), at, nobody);
    add(std::min(limit, held_->supplied(at)), wait_cause::host_issuing, at, nobody);
    add_stream_waits(at, limit);
  }

  void add_stream_waits(position at, duration limit) {
    add(std::min(limit, order_->end_of(order_->ahead(at))), wait_cause::own_stream, at, order_->ahead(at));
    add(std::min(limit, order_->end_of(order_->barrier(at))), wait_cause::default_stream, at,
        order_->barrier(at));
  }

  /// Follows the host through all that it issued meanwhile, since what held up those held up this one too.
  void add_host_waits(position at, duration limit) {
    if (cursor_ >= limit) return;
    const auto is_past = [&](std::size_t each) {
      return (*order_)[static_cast<position>(each)].issued <= cursor_;
    };
    for (auto other = static_cast<position>(partition_near(order_->size(), at, is_past)); cursor_ < limit;
         ++other) {
      if (is_past(other)) continue;
      const hold found = held_->of_issue(other);
      const bool is_others_own = found.cause == wait_cause::input || found.cause == wait_cause::arrival ||
                                 (found.cause == wait_cause::memory && (*order_)[at].ref.index > 0);
      const bool has_culprit = found.after == moment::end || found.cause == wait_cause::pageable_copy;
      const bool is_late = found.cause == wait_cause::host_late;
      const hold first = is_late ? held_->behind_previous_issue(other) : found;
      add(std::min(limit, found.until), is_others_own ? wait_cause::held_back : first.cause, at,
          has_culprit ? found.by : nobody);
      add(std::min(limit, (*order_)[other].issued), cause_after(found.cause), at,
          has_culprit && !is_late ? found.by : nobody);
    }
  }

  void add(duration until, wait_cause cause, position waiting, position blamed) {
    if (until <= cursor_) return;
    account_.idle[static_cast<std::size_t>(cause)] += until - cursor_;
    const bool goes_on = account_.gap_count > 0 && gap_.until == cursor_ && gap_.cause == cause &&
                         gap_.waiting == waiting && gap_.blamed == blamed;
    if (!goes_on) {
      if (account_.gap_count++ > 0) listed_.add(gap_);
      gap_ = {cursor_, until, cause, waiting, blamed};
    }
    gap_.until = cursor_ = until;
  }

  const holds* held_;
  const precedence* order_;
  engine_account account_;
  duration cursor_{};
  idle_gap gap_;  // The latest, which may still grow.
  longest_few<idle_gap> listed_;
};

}  // namespace

[[gnu::flatten]] engine_account account_for(engine_id engine, const holds& held, std::size_t most_gaps) {
  return idle_classifier(engine, held, most_gaps).classify();
}

}  // namespace dovetail::detail
