#include "dovetail/model/detail/simulated_threads.hpp"

#include <algorithm>
#include <utility>

namespace dovetail::detail {

void simulated_threads::add(call next, const request& source) {
  const thread_id id = source.thread.value();
  request ordered = source;
  if (source.what.is_collective) ordered.after = {};
  next.earlier = order_.add(next.number, ordered);
  threads_.resize(std::max<std::size_t>(threads_.size(), id + 1));
  threads_[id].calls.push_back(std::move(next));
}

std::optional<duration> simulated_threads::take_issue_time(command_number number) {
  const auto found = issue_times_.extract(number);
  return found ? std::optional(found.mapped()) : std::nullopt;
}

bool simulated_threads::has_returned(thread_call other) const {
  const std::deque<call>& left = threads_[other.thread].calls;
  return left.empty() || left.front().number > other.number;
}

/// Of the thread's next call, which is for that command.
duration simulated_threads::call_time(thread& own, const simulated_command& op,
                                      const host_costs& costs) const {
  duration alone = own.calls.front().cost;
  const bool has_own_call = op.joint != stream_joint::graph;
  if (has_own_call && std::ranges::count(own.resumed, op.queue_engine) == 0) {
    own.resumed.push_back(op.queue_engine);
    alone += costs.thread_resume;
  }
  const auto others = static_cast<double>(std::ranges::count(threads_, activity::calling, &thread::doing));
  return from_us(to_us(alone) * (1 + costs.thread_contention * others));
}

void simulated_threads::begin_call(thread& own, simulated_engines& engines) {
  window<simulated_command>& commands = engines.commands();
  const call& next = own.calls.front();
  own.until = issue_times_[next.number] = std::max(now_, next.handed_over);
  if (commands[next.number].runs_on_gpu()) {
    own.until += call_time(own, commands[next.number], engines.graph().parameters->host);
    own.doing = activity::calling;
    return;
  }
  commands[next.number].start = own.until;
  own.doing = activity::syncing;
  own.resumed.clear();
  if (next.wait == host_wait::stream) own.awaited.push_back(next.last_on_stream);
  if (next.wait != host_wait::device) return;
  for (const auto& [number, began] : issue_times_) {
    const auto is_under_way = [number = number](const thread& other) {
      return other.doing == activity::calling && other.calls.front().number == number;
    };
    if (commands[number].runs_on_gpu() && commands[number].device == commands[next.number].device &&
        std::ranges::none_of(threads_, is_under_way))
      own.awaited.push_back(number);
  }
}

void simulated_threads::await_ends(thread& own, simulated_engines& engines) {
  window<simulated_command>& commands = engines.commands();
  for (; !own.awaited.empty(); own.awaited.pop_back()) {
    if (!commands.holds(own.awaited.back())) continue;
    const simulated_command& op = commands[own.awaited.back()];
    if (op.state < simulated_command::phase::finished) return;
    own.until = std::max(own.until, engines.known_at(op));
  }
  own.until = std::max(own.until, engines.now());
  if (const call& made = own.calls.front(); own.doing == activity::syncing) {
    own.until += made.cost;
    if (made.wait != host_wait::nothing) own.until += engines.graph().parameters->host.thread_resume;
  }
  own.doing = activity::returning;
}

void simulated_threads::end_call(thread& own, simulated_engines& engines) {
  const call& made = own.calls.front();
  if (own.doing == activity::calling) {
    engines.submit(made.number, now_);
    if (made.wait == host_wait::own_end) {
      own.doing = activity::held_by_copy;
      own.awaited.push_back(made.number);
      return;
    }
  } else if (made.wait != host_wait::own_end) {
    engines.commands()[made.number].end = now_;
    engines.finish(made.number);
  }
  own.doing = activity::idle;
  own.calls.pop_front();
}

/// Each thread first goes on as far as it can at this time. The result is null if no call has a known end.
auto simulated_threads::next_to_end_a_call(simulated_engines& engines) -> thread* {
  thread* first = nullptr;
  for (thread& each : threads_) {
    if (each.doing == activity::idle && !each.calls.empty() &&
        std::ranges::all_of(each.calls.front().earlier,
                            [&](thread_call other) { return has_returned(other); }))
      begin_call(each, engines);
    if (each.doing == activity::syncing || each.doing == activity::held_by_copy) await_ends(each, engines);
    const bool has_end = each.doing == activity::calling || each.doing == activity::returning;
    if (has_end && (first == nullptr || each.until < first->until)) first = &each;
  }
  return first;
}

duration simulated_threads::run_until_known(simulated_engines& engines, duration deadline,
                                            duration host_time) {
  for (;;) {
    thread* first = next_to_end_a_call(engines);
    const duration limit = std::max(std::min(deadline, engines.first_known()), host_time);
    if (engines.step(first == nullptr ? limit : std::min(limit, first->until))) continue;
    if (first == nullptr || first->until > limit) return limit == duration::max() ? host_time : limit;
    now_ = first->until;
    end_call(*first, engines);
  }
}

}  // namespace dovetail::detail
