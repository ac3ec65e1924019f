// Finds whom a command queued behind, once it had been issued and had its inputs.

#include <algorithm>

#include "explanation/parts.hpp"

namespace dovetail::detail {
namespace {

/// The last command to leave a busy engine need not be the one that kept it busy, so this takes the longest.
void blame_longest_on_engine(const precedence& order, const queued_time& time, queue_wait& wait) {
  const timeline_entry& waiting = order[time.waiting];
  const std::span<const position> ends = order.ends_on(waiting.engine);
  duration longest{};
  std::uint32_t count = 0;
  auto each = std::ranges::upper_bound(ends, time.from, {}, [&](position at) { return order[at].end; });
  for (duration reached = time.from; each != ends.end() && reached < time.until; ++each) {
    const timeline_entry& other = order[*each];
    reached = other.end;
    const duration overlap = std::min(other.end, time.until) - std::max(other.start, time.from);
    if (other.ref.task == waiting.ref.task || overlap <= duration{}) continue;
    ++count;
    if (overlap > longest) std::tie(longest, wait.behind) = std::pair(overlap, *each);
  }
  wait.others = std::max(count, 1U) - 1;
}

}  // namespace

queued_time time_queued(const holds& held, position at, duration from, duration until) {
  const precedence& order = held.order();
  const queued_time found{at, std::max(from, held.supplied(at)), std::min(until, order[at].start)};
  if (found.length() <= held.usual().patience()) return {};
  const hold last = held.of_start(at);
  const bool is_queued = last.after != moment::issue && last.cause != wait_cause::input &&
                         order[last.by].ref.task != order[at].ref.task;
  return is_queued ? found : queued_time{};
}

queue_wait with_culprit(const holds& held, const queued_time& time) {
  const hold last = held.of_start(time.waiting);
  queue_wait wait{time.length(), time.waiting, last.by};
  const position blocker = held.blocker_of(time.waiting);
  if (blocker != nobody && held.ready(blocker) - time.from >= time.length() / 2) {
    wait.behind = blocker;
  } else if (last.cause == wait_cause::engine_busy) {
    blame_longest_on_engine(held.order(), time, wait);
  }
  return wait;
}

queue_wait queue_wait_behind(const idle_gap& gap, const holds& held) {
  const precedence& order = held.order();
  const bool awaits_result = gap.cause == wait_cause::input || gap.cause == wait_cause::sync ||
                             gap.cause == wait_cause::pageable_copy;
  if (!awaits_result || gap.blamed == nobody) return {};
  constexpr int most_steps_back = 16;
  queued_time longest;
  position at = gap.cause == wait_cause::sync ? order.awaited_by(gap.blamed) : gap.blamed;
  for (int steps = 0; steps < most_steps_back && order.end_of(at) > gap.from; ++steps) {
    if (const queued_time time = time_queued(held, at, gap.from, gap.until); time.length() > longest.length())
      longest = time;
    at = order.input(at);
  }
  return longest.waiting != nobody && longest.length() >= gap.length() / 4 ? with_culprit(held, longest)
                                                                           : queue_wait{};
}

std::vector<shared_queues> costly_shared_queues(std::span<const engine_account> accounts, const holds& held) {
  const precedence& order = held.order();
  std::vector<shared_queues> costly;
  for (shared_queues engine : held.shared()) {
    // Sharing costs nothing while the engine is full anyway. It had room if it idled, or if a command started
    // beside its blocker.
    const auto account = std::ranges::find(accounts, engine.engine, &engine_account::engine);
    if (account == accounts.end()) continue;
    duration lost = account->idle[static_cast<std::size_t>(wait_cause::other_stream)];
    for (const position at : order.starts_on(engine.engine)) {
      const position blocker = held.blocker_of(at);
      if (blocker == nobody) continue;
      const duration length = std::min(held.ready(blocker), order[at].start) - held.ready(at);
      if (length > engine.longest.length) engine.longest = {length, at, blocker};
      if (held.started_with_blocker(at)) lost = std::min(lost + length, order.run().makespan);
    }
    if (engine.longest.waiting != nobody && lost >= order.run().makespan / 100) costly.push_back(engine);
  }
  return costly;
}

}  // namespace dovetail::detail
