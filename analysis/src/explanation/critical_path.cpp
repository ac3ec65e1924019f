#include <algorithm>

#include "explanation/parts.hpp"

namespace dovetail::detail {
namespace {

/// Goes back from the makespan, always to what was waited for last. It only ever moves its cursor back, so
/// the segments tile even where clocks disagree.
class path_walker {
public:
  explicit path_walker(const holds& held)
      : held_(&held),
        order_(&held.order()),
        cursor_(order_->run->makespan),
        seen_(3 * order_->by_end.size()) {}

  std::vector<path_segment> walk() && {
    hold link{wait_cause::no_work};
    if (!order_->by_end.empty()) {
      link = {wait_cause::no_work, order_->by_end.back(), moment::end};
      wait_from(order_->end_of(link.by), wait_cause::host_reacting);
    }
    while (link.by != nobody && cursor_ > duration{})
      link = is_new(link) ? step(link) : hold{wait_cause::unexplained};
    wait_from({}, link.cause);
    std::ranges::reverse(path_);
    return std::move(path_);
  }

private:
  /// Times that contradict each other can lead in a circle.
  bool is_new(const hold& link) {
    const std::size_t node = 3 * std::size_t{link.by} + static_cast<std::size_t>(link.after);
    if (seen_[node]) return false;
    seen_[node] = true;
    return true;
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
    if (const duration start = (*order_)[link.by].start; start < cursor_) {
      path_.push_back({start, cursor_, link.by, link.cause});
      cursor_ = start;
    }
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
    wait_from(found.until, wait_cause::pageable_copy);
    return found;
  }

  hold from_issue(position at) {
    const hold found = held_->of_issue(at);
    wait_from(found.until, cause_after(found.cause));
    return found;
  }

  void wait_from(duration from, wait_cause cause) {
    if (from >= cursor_) return;
    if (path_.empty() || path_.back().command != nobody || path_.back().cause != cause)
      path_.push_back({.until = cursor_, .cause = cause});
    path_.back().from = cursor_ = from;
  }

  const holds* held_;
  const precedence* order_;
  duration cursor_;
  std::vector<bool> seen_;
  std::vector<path_segment> path_;
};

}  // namespace

std::vector<path_segment> critical_path(const holds& held) { return path_walker(held).walk(); }

}  // namespace dovetail::detail
