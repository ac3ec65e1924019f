#include "explanation/precedence.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "dovetail/analysis/validity.hpp"

namespace dovetail::detail {
namespace {

/// Most orders are sorted as they come, which is much cheaper to see than to make.
void sort_by(std::vector<position>& order, const timeline& run, duration timeline_entry::* first,
             duration timeline_entry::* second) {
  const auto key = [&](position at) { return std::pair(run.entries[at].*first, run.entries[at].*second); };
  if (!std::ranges::is_sorted(order, {}, key)) std::ranges::stable_sort(order, {}, key);
}

bool may_wait_for_all(const timeline_entry& entry, const workload* planned) {
  if (entry.stream == default_stream) return true;
  if (entry.kind != command_kind::sync) return false;
  return planned == nullptr || planned->tasks[entry.ref.task].commands[entry.ref.index].whole_device;
}

void link_streams(precedence& order, const workload* planned) {
  std::unordered_map<stream_id, position> last_on_stream;
  std::unordered_map<stream_id, position> last_on_thread;
  position last_on_default = nobody;
  position last_to_end = nobody;
  for (const position at : order.by_issue) {
    const timeline_entry& entry = order[at];
    if (entry.kind == command_kind::host) continue;
    const bool is_sync = entry.kind == command_kind::sync;
    auto& last_on = entry.kind == command_kind::cpu ? last_on_thread : last_on_stream;
    position& last = last_on.try_emplace(entry.stream, nobody).first->second;
    predecessors& own = order.before[at];
    if (order.can_follow(last, at)) {
      own.ahead = last;
      if (!is_sync && order[last].ref.task == entry.ref.task) own.input = order.later_of(own.input, last);
    }
    if (!is_sync) last = at;
    if (entry.kind == command_kind::cpu) continue;

    const position barrier = may_wait_for_all(entry, planned) ? last_to_end : last_on_default;
    if (order.can_follow(barrier, at)) own.barrier = barrier;
    if (is_sync) continue;
    if (entry.stream == default_stream) last_on_default = at;
    last_to_end = order.later_of(last_to_end, at);
  }
}

}  // namespace

precedence::precedence(const timeline& whole, const workload* planned)
    : run(&whole),
      by_issue(whole.entries.size()),
      turn(by_issue.size()),
      starts_on(whole.engines.size()),
      ends_on(whole.engines.size()),
      before(by_issue.size()) {
  std::iota(by_issue.begin(), by_issue.end(), position{0});
  sort_by(by_issue, whole, &timeline_entry::issued, &timeline_entry::issued);
  for (position next = 0; const position at : by_issue) {
    turn[at] = next++;
    starts_on[whole.entries[at].engine].push_back(at);
  }
  for (auto& own : starts_on) sort_by(own, whole, &timeline_entry::start, &timeline_entry::start);
  by_end = by_issue;
  sort_by(by_end, whole, &timeline_entry::end, &timeline_entry::start);
  for (const position at : by_end) ends_on[whole.entries[at].engine].push_back(at);

  for (const dependency edge : whole.dependencies) {
    const auto from = static_cast<position>(edge.from);
    const auto to = static_cast<position>(edge.to);
    if (!runs_on_host(whole.entries[from].kind) && can_follow(from, to))
      before[to].input = later_of(before[to].input, from);
  }
  link_streams(*this, planned);
}

bool precedence::can_follow(position earlier, position later) const {
  if (earlier == nobody || turn[earlier] >= turn[later]) return false;
  const timeline_entry& waiter = (*this)[later];
  const duration freed = waiter.kind == command_kind::sync ? waiter.end : waiter.start;
  return (*this)[earlier].start <= freed && end_of(earlier) <= freed + measured_rules.tolerance;
}

position precedence::last_ended(const std::vector<position>& sorted, duration time, position waiter) const {
  const auto key = [&](position at) { return std::tuple(end_of(at), (*this)[at].start, turn[at]); };
  // Among commands that take no time, only the order of issue says which came first.
  const std::tuple limit(time, time, turn[waiter]);
  const auto past = partition_near(sorted, turn[waiter] * sorted.size() / turn.size(),
                                   [&](position at) { return key(at) < limit; });
  return past == sorted.begin() || past[-1] == waiter ? nobody : past[-1];
}

position precedence::awaited_by(position sync) const {
  if ((*this)[sync].kind != command_kind::sync) return nobody;
  const position last = later_of(before[sync].ahead, before[sync].barrier);
  return end_of(last) > (*this)[sync].start ? last : nobody;
}

}  // namespace dovetail::detail
