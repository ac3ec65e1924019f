#include "dovetail/model/internal/lane_simulator.hpp"

#include <algorithm>

namespace dovetail::detail {
namespace {

// In place of an operation's end.
constexpr duration not_issued = duration::min();
constexpr duration not_ended = duration::max();

}  // namespace

lane_simulator::lane_simulator(const machine& target)
    : machine_(&target),
      lane_of_engine_(target.engines.size()),
      flows_(target.memory_contention.value_or(0)) {
  for (engine_id id = 0; const engine& rules : target.engines) {
    if (runs_on_gpu(rules.runs.front())) lanes_.push_back({.rules = &rules, .id = id});
    ++id;
  }
  std::ranges::sort(lanes_, {}, [](const lane& each) { return rank_of(*each.rules); });
  for (std::size_t at = 0; at < lanes_.size(); ++at) lane_of_engine_[lanes_[at].id] = at;
}

bool lane_simulator::can_run(const workload& planned, const program& lowered) const {
  // Where both directions share an engine, the default dispatch keeps readbacks for last.
  if (engine_for(*machine_, command_kind::h2d) == engine_for(*machine_, command_kind::d2h)) return false;
  byte_count memory;
  for (const task& each : planned.tasks) {
    if (each.arrival > duration{} || each.placed) return false;
    memory += memory_of(each);
  }
  const auto takes_its_lane = [](const operation& each) {
    return runs_on_gpu(each.kind) && !each.is_small && !each.holds_host;
  };
  return memory <= machine_->memory.value_or(memory) &&
         std::ranges::all_of(lowered.operations(), takes_its_lane);
}

bool lane_simulator::issue_all(std::span<const task_id> order) {
  const host_costs& costs = machine_->host;
  duration host_time = costs.first_call;
  for (const task_id task : order) {
    for (const operation_id id : program_->chain_of(task)) {
      const operation& next = (*program_)[id];
      unsigned awaited_engines = 0;
      for (const operation_id input : program_->inputs_of(id)) {
        if (ends_[input] == not_issued) return false;
        const unsigned other = 1U << (*program_)[input].engine;
        if ((*program_)[input].engine != next.engine && (awaited_engines & other) == 0) {
          awaited_engines |= other;
          host_time += costs.wait;
        }
      }
      ends_[id] = not_ended;
      host_time += next.call;
      lane& own = lanes_[lane_of_engine_[next.engine]];
      own.queue.push_back({id, awaited_engines != 0, host_time + own.rules->start});
    }
  }
  outcome_ = {.makespan = host_time};
  return true;
}

void lane_simulator::try_to_unblock(lane& own) {
  if (own.head == own.queue.size()) {
    own.state = phase::drained;
    return;
  }
  const issued_operation& next = own.queue[own.head];
  duration ready = next.earliest;
  for (const operation_id input : program_->inputs_of(next.id)) {
    if (ends_[input] == not_ended) return;
    if ((*program_)[input].engine != own.id) ready = std::max(ready, ends_[input] + own.rules->handoff);
  }
  own.current = &(*program_)[next.id];
  own.state = phase::ready;
  own.due = own.head == 0 ? ready : std::max(ready, own.last_end + delay_in_stream(*own.rules));
}

void lane_simulator::start(lane& own) {
  const operation& next = *own.current;
  const bool is_link_busy = copies_running_ > 0;
  duration when = is_link_busy ? now_ + own.rules->busy_handoff : now_;
  if (own.head > 0)
    when = std::max(when,
                    own.last_end + pause_of(*own.rules, false, own.queue[own.head].has_waits, is_link_busy));
  if (is_copy(next.kind)) ++copies_running_;
  if (next.contention == 0 || next.alone <= next.latency) {
    own.state = phase::running;  // Nothing can slow it.
    own.due = when + next.alone;
  } else if (when + next.latency > now_) {
    own.state = phase::in_latency;
    own.due = when + next.latency;
  } else {
    start_flow(own);
  }
}

void lane_simulator::start_flow(lane& own) {
  const operation& next = *own.current;
  const auto name = static_cast<clock_tag>(&own - lanes_.data());
  own.state = phase::running;
  own.due = duration::max();
  if (is_copy(next.kind)) {
    flows_.start(transfer{name, next.kind == command_kind::h2d, next.alone - next.latency, next.contention},
                 now_);
  } else {
    flows_.start(traffic{name, next.alone, next.demand_of(next.parts)}, now_);
  }
}

void lane_simulator::finish(lane& own) {
  ends_[own.queue[own.head++].id] = own.last_end = now_;
  if (is_copy(own.current->kind)) --copies_running_;
  own.state = phase::blocked;
  own.due = duration::max();
  outcome_.sum_of_ends_us += to_us(now_);
  outcome_.makespan = std::max(outcome_.makespan, now_ + machine_->host.reaction) + machine_->host.poll;
}

std::optional<lane_simulator::outcome> lane_simulator::run(const program& lowered,
                                                           std::span<const task_id> order) {
  program_ = &lowered;
  ends_.assign(lowered.operations().size(), not_issued);
  for (lane& each : lanes_) {
    each.queue.clear();
    each.head = 0;
    each.state = phase::blocked;
  }
  if (!issue_all(order)) return std::nullopt;

  for (now_ = {}; now_ != duration::max();) {
    // As in `simulator`, engines choose only when all that ended at this moment has been taken in.
    if (flows_.next_end() == now_) flows_.end_next([&](clock_tag name) { finish(lanes_[name]); });
    for (lane& each : lanes_) {
      if (each.due != now_) continue;
      if (each.state == phase::running) finish(each);
      if (each.state == phase::in_latency) start_flow(each);
    }
    duration next = duration::max();
    for (lane& each : lanes_) {
      if (each.state == phase::blocked) try_to_unblock(each);
      if (each.due == now_ && each.state == phase::ready) start(each);
      next = std::min(next, each.due);
    }
    now_ = std::min(next, flows_.next_end());
  }
  return outcome_;
}

}  // namespace dovetail::detail
