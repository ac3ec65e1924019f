#include <algorithm>
#include <span>

#include "explanation/parts.hpp"

namespace dovetail::detail {
namespace {

/// For each place in a sequence, the command behind it whose time is earliest.
template <typename Time>
std::vector<position> earliest_behind(std::span<const position> sequence, Time time_of) {
  std::vector<position> result(sequence.size());
  position best = nobody;
  duration earliest = duration::max();
  for (std::size_t place = sequence.size(); place-- > 0;) {
    result[place] = best;
    if (const duration time = time_of(sequence[place]); time <= earliest) {
      earliest = time;
      best = sequence[place];
    }
  }
  return result;
}

/// Goes through one engine's time. While the engine idles, the cause is that of the command which was closest
/// to running: one that was ready, or else one that lacked only its turn in its stream, or else the next.
class idle_classifier {
public:
  idle_classifier(engine_id engine, const holds& held, std::size_t most_gaps)
      : held_(&held), order_(&held.order()), most_gaps_(most_gaps), account_{.engine = engine} {}

  engine_account settle() && {
    const std::vector<position>& starts = order_->starts_on[account_.engine];
    const auto first_ready = earliest_behind(starts, [&](position at) { return held_->ready(at); });
    const auto first_supplied = earliest_behind(starts, [&](position at) { return held_->supplied(at); });
    const duration makespan = order_->run->makespan;
    for (std::size_t place = 0; place < starts.size(); ++place) {
      const timeline_entry& entry = (*order_)[starts[place]];
      const duration start = std::min(entry.start, makespan);
      if (start > cursor_) idle_before(starts[place], start, first_ready[place], first_supplied[place]);
      const duration end = std::clamp(entry.end, cursor_, makespan);
      account_.busy += end - cursor_;
      cursor_ = end;
    }
    add(makespan, wait_cause::no_work, nobody, nobody);
    keep_longest();
    if (account_.gaps.size() < account_.gap_count) std::ranges::sort(account_.gaps, {}, &idle_gap::from);
    for (idle_gap& gap : account_.gaps) gap.queued = queue_wait_behind(gap, *held_);
    return std::move(account_);
  }

private:
  void idle_before(position next, duration start, position first_ready, position first_supplied) {
    const duration patience = held_->usual().patience();
    const duration ready = std::min(start, held_->ready(next));
    duration queued_from = ready;
    if (first_ready != nobody && std::max(cursor_, held_->ready(first_ready)) + patience < ready)
      queued_from = held_->ready(first_ready);

    if (first_supplied != nobody) {
      const duration from = std::max(cursor_, held_->supplied(first_supplied));
      const duration until = std::min(queued_from, held_->supplied(next));
      if (from + patience < until) {
        add_own_waits(next, from);
        add_stream_waits(first_supplied, until);
      }
    }
    add_own_waits(next, queued_from);
    if (queued_from < ready) {
      const bool is_head = order_->turn[next] < order_->turn[first_ready];
      const position head = is_head ? next : held_->of_start(first_ready).by;
      add(ready, wait_cause::other_stream, first_ready, head == first_ready ? nobody : head);
    }
    if (start - cursor_ > patience) {
      const hold last = held_->of_start(next);
      if (last.cause == wait_cause::other_stream) add(std::min(last.until, start), last.cause, next, last.by);
    }
    add(start, pause_or_unexplained(start - cursor_), next, nobody);
  }

  void add_own_waits(position at, duration limit) {
    const position input = order_->before[at].input;
    add(std::min(limit, held_->arrival(at)), wait_cause::arrival, at, nobody);
    add(std::min(limit, order_->end_of(input)), wait_cause::input, at, input);
    add_host_waits(at, std::min(limit, (*order_)[at].issued));
    add(std::min(limit, (*order_)[at].issued + held_->staging(at)), wait_cause::pageable_copy, at, nobody);
    add(std::min(limit, held_->supplied(at)), wait_cause::host_issuing, at, nobody);
    add_stream_waits(at, limit);
  }

  void add_stream_waits(position at, duration limit) {
    const predecessors& own = order_->before[at];
    add(std::min(limit, order_->end_of(own.ahead)), wait_cause::own_stream, at, own.ahead);
    add(std::min(limit, order_->end_of(own.barrier)), wait_cause::default_stream, at, own.barrier);
  }

  /// Follows the host through all that it issued meanwhile, since what held up those held up this one too.
  void add_host_waits(position at, duration limit) {
    if (cursor_ >= limit) return;
    const auto issued = [&](position each) { return (*order_)[each].issued; };
    const auto is_past = [&](position each) { return issued(each) <= cursor_; };
    for (auto other = partition_near(order_->by_issue, order_->turn[at], is_past); cursor_ < limit; ++other) {
      if (is_past(*other)) continue;
      const hold found = held_->of_issue(*other);
      const bool is_others_own = found.cause == wait_cause::input || found.cause == wait_cause::arrival ||
                                 (found.cause == wait_cause::memory && (*order_)[at].ref.index > 0);
      const bool has_culprit = found.after == moment::end || found.cause == wait_cause::pageable_copy;
      const bool is_late = found.cause == wait_cause::host_late;
      const hold first = is_late ? held_->behind_previous_issue(*other) : found;
      add(std::min(limit, found.until), is_others_own ? wait_cause::held_back : first.cause, at,
          has_culprit ? found.by : nobody);
      add(std::min(limit, issued(*other)), cause_after(found.cause), at,
          has_culprit && !is_late ? found.by : nobody);
    }
  }

  void add(duration until, wait_cause cause, position waiting, position blamed) {
    if (until <= cursor_) return;
    account_.idle[static_cast<std::size_t>(cause)] += until - cursor_;
    std::vector<idle_gap>& gaps = account_.gaps;
    const bool goes_on = !gaps.empty() && gaps.back().until == cursor_ && gaps.back().cause == cause &&
                         gaps.back().waiting == waiting && gaps.back().blamed == blamed;
    if (!goes_on) {
      if (gaps.size() / 4 > most_gaps_) keep_longest();
      gaps.push_back({cursor_, until, cause, waiting, blamed});
      ++account_.gap_count;
    }
    gaps.back().until = cursor_ = until;
  }

  void keep_longest() {
    std::vector<idle_gap>& gaps = account_.gaps;
    if (gaps.size() <= most_gaps_) return;
    std::ranges::nth_element(gaps, gaps.begin() + static_cast<std::ptrdiff_t>(most_gaps_), {},
                             [](const idle_gap& gap) { return std::pair(-gap.length(), gap.from); });
    gaps.resize(most_gaps_);
  }

  const holds* held_;
  const precedence* order_;
  std::size_t most_gaps_;
  engine_account account_;
  duration cursor_{};
};

}  // namespace

engine_account account_for(engine_id engine, const holds& held, std::size_t most_gaps) {
  return idle_classifier(engine, held, most_gaps).settle();
}

}  // namespace dovetail::detail
