#include <algorithm>
#include <optional>
#include <utility>

#include "explanation/parts.hpp"

namespace dovetail::detail {
namespace {

/// Goes back from the makespan, always to what was waited for last. It only ever moves its cursor back, so
/// the segments tile even where clocks disagree.
class path_walker {
public:
  path_walker(explanation& result, const holds& held, std::size_t most_segments)
      : result_(&result),
        held_(&held),
        order_(&held.order()),
        cursor_(order_->run().makespan),
        visited_(order_->size()),
        listed_(most_segments) {}

  void walk() && {
    hold link{wait_cause::no_work};
    if (order_->size() > 0) {
      link = {wait_cause::no_work, order_->by_end().back(), moment::end};
      wait_from(order_->end_of(link.by), wait_cause::host_reacting);
    }
    while (link.by != nobody && cursor_ > duration{})
      link = is_new(link) ? step(link) : hold{wait_cause::unexplained};
    wait_from({}, link.cause);
    close_wait();
    result_->critical_path = std::move(listed_).by_time();

    constexpr std::size_t most_queue_waits = 3;
    std::ranges::stable_sort(queued_, std::greater{}, &queued_time::length);
    for (const queued_time& time : std::views::take(queued_, most_queue_waits))
      result_->queue_waits.push_back(with_culprit(*held_, time));
  }

private:
  /// Times that contradict each other can lead in a circle.
  bool is_new(const hold& link) {
    const unsigned bit = 1U << static_cast<unsigned>(link.after);
    return (std::exchange(visited_[link.by], static_cast<std::uint8_t>(visited_[link.by] | bit)) & bit) == 0;
  }

  hold step(const hold& link) {
    if (link.after == moment::end) return from_end(link);
    return link.after == moment::start ? from_start(link.by) : from_issue(link.by);
  }

  hold from_end(const hold& link) {
    if (const position awaited = order_->awaited_by(link.by); awaited != nobody) {
      wait_from(order_->end_of(awaited), wait_cause::sync);
      return {wait_cause::sync, awaited, moment::end};
    }
    if (const duration start = (*order_)[link.by].start; start < cursor_) run_from(start, link);
    return {link.cause, link.by, moment::start};
  }

  hold from_start(position at) {
    const hold found = held_->of_start(at);
    const duration length = cursor_ - found.until;
    if (found.after != moment::issue) {
      wait_from(found.until, pause_or_unexplained(length));
      return found;
    }
    const duration staging = held_->staging(at);
    wait_from(found.until + staging + held_->usual().launch((*order_)[at].kind),
              pause_or_unexplained(length - staging));
    wait_from(found.until + staging, wait_cause::host_issuing);
    wait_from(found.until, held_->cause_of_staging(at));
    return found;
  }

  hold from_issue(position at) {
    const hold found = held_->of_issue(at);
    wait_from(found.until, cause_after(found.cause));
    return found;
  }

  void run_from(duration start, const hold& link) {
    close_wait();
    const path_segment segment{start, std::exchange(cursor_, start), link.by, link.cause};
    listed_.add(segment);
    path_totals& totals = result_->path;
    ++totals.segments;
    ++totals.commands;
    const timeline_entry& ran = (*order_)[link.by];
    totals.running[ran.peer ? totals.running.size() - 1 : static_cast<std::size_t>(ran.kind)] +=
        segment.length();
    totals.running_for[static_cast<std::size_t>(link.cause)] += segment.length();
    note_queueing(link.by, start);
  }

  /// Notes a wait of a twentieth of the makespan or more. The walk meets a queue's last command first, which
  /// stands for all that were ahead of it.
  void note_queueing(position at, duration start) {
    if (!queued_.empty() && queued_.back().from < start) return;
    if (start - held_->supplied(at) < least_queued_) return;
    const queued_time time = time_queued(*held_, at, {}, order_->run().makespan);
    if (time.waiting != nobody && time.length() >= least_queued_) queued_.push_back(time);
  }

  /// Waits in a row with the same cause are one segment.
  void wait_from(duration from, wait_cause cause) {
    if (from >= cursor_) return;
    if (wait_ && wait_->cause != cause) close_wait();
    if (!wait_) wait_ = {.until = cursor_, .cause = cause};
    wait_->from = cursor_ = from;
  }

  void close_wait() {
    if (!wait_) return;
    listed_.add(*wait_);
    ++result_->path.segments;
    result_->path.waiting[static_cast<std::size_t>(wait_->cause)] += wait_->length();
    wait_.reset();
  }

  explanation* result_;
  const holds* held_;
  const precedence* order_;
  duration cursor_;
  duration least_queued_ = cursor_ / 20;
  std::vector<std::uint8_t> visited_;  // By command, with a bit for each moment.
  std::optional<path_segment> wait_;   // It may still grow.
  longest_few<path_segment> listed_;
  std::vector<queued_time> queued_;
};

}  // namespace

void add_critical_path(explanation& result, const holds& held, std::size_t most_segments) {
  path_walker(result, held, most_segments).walk();
}

}  // namespace dovetail::detail
