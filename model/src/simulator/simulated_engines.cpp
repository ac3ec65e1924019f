#include "dovetail/model/detail/simulated_engines.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace dovetail::detail {
namespace {

/// The tags from here on are of timers that only wake an engine. Lower ones are slots of activities.
constexpr clock_tag first_alarm = clock_tag{1} << 63U;

template <typename Clock>
Clock make_clock(const machine& target, const clock_source& source) {
  const double copy_draw = target.memory_contention.value_or(0);
  if constexpr (std::is_same_v<Clock, native_clock>) {
    return native_clock(copy_draw);
  } else {
    return source(copy_draw);
  }
}

template <typename Clock>
auto& use(Clock& clock) {
  if constexpr (std::is_same_v<std::remove_const_t<Clock>, native_clock>) {
    return clock;
  } else {
    return *clock;
  }
}

}  // namespace

template <typename Clock>
simulated_engines<Clock>::simulated_engines(const machine& target, std::uint32_t history,
                                            const clock_source& source)
    : machine_(&target), engine_of_(target), clock_(make_clock<Clock>(target, source)) {
  engines_.reserve(target.engines.size());
  for (const engine& rules : target.engines) {
    engines_.push_back(
        {.queues = {rules, history}, .free_parts = capacity_of(rules, target), .rank = rank_of(rules)});
  }
}

template <typename Clock>
bool simulated_engines<Clock>::was_contested() const {
  return std::ranges::any_of(engines_, [](const engine_state& unit) { return unit.queues.was_contested(); });
}

template <typename Clock>
void simulated_engines<Clock>::reserve(std::size_t commands) {
  commands_.reserve_more(commands);
  dependents_.reserve(commands);
}

template <typename Clock>
void simulated_engines<Clock>::describe(simulated_command& op, const operation& what) const {
  op.end = what.alone;
  op.engine = what.is_small ? engine_of_(command_kind::kernel) : what.engine;
  op.parts = what.parts;
  op.contention = what.contention;
  op.is_small = what.is_small;
  op.memory_bound = what.memory_bound;
}

template <typename Clock>
void simulated_engines<Clock>::order_after(ticket number, ticket earlier) {
  if (!commands_.holds(earlier)) return;
  simulated_command& input = commands_[earlier];
  if (input.state == phase::reported) return;
  if (input.state == phase::finished) {
    delay_after(input, commands_[number]);
  } else {
    dependents_.push(input.dependents, number);
    ++commands_[number].unmet_conditions;
  }
}

template <typename Clock>
void simulated_engines<Clock>::submit(ticket number, duration known_until) {
  simulated_command& op = commands_[number];
  const auto [queue, ahead] = engines_[op.engine].queues.join(op.stream, number, [&](ticket last) {
    return !commands_.holds(last) || finishes_by(last, known_until - duration{1});
  });
  op.queue = queue;
  if (commands_.holds(ahead) && commands_[ahead].state == phase::waiting) {
    commands_[ahead].behind = number;
    ++op.unmet_conditions;
  }
  meet_condition(number);
}

template <typename Clock>
bool simulated_engines<Clock>::finishes_by(ticket number, duration limit) {
  const simulated_command& op = commands_[number];
  while (op.state < phase::finished) {
    if (!step(limit)) return false;
  }
  return op.end <= limit;
}

template <typename Clock>
bool simulated_engines<Clock>::step(duration limit) {
  // Engines choose only here, when all that ended at this moment has been taken in.
  for (; engines_to_choose_ != 0; engines_to_choose_ &= engines_to_choose_ - 1)
    grant(engine_of_(static_cast<command_kind>(std::countr_zero(engines_to_choose_))));
  if (!use(clock_).advance(limit, ended_)) return false;
  for (const clock_tag slot : ended_) {
    if (slot >= first_alarm) {
      engines_to_choose_ |= 1U << (slot - first_alarm);
      continue;
    }
    switch (activities_[slot].next) {
      case activity::awaiting::start:
        mark_started(commands_[activities_[slot].owner], use(clock_).now());
        begin(slot, use(clock_).now());
        break;
      case activity::awaiting::flow:
        begin_flow(slot);
        break;
      case activity::awaiting::end:
        end(slot);
    }
  }
  return true;
}

template <typename Clock>
void simulated_engines<Clock>::meet_condition(ticket number) {
  simulated_command& op = commands_[number];
  if (--op.unmet_conditions > 0) return;
  if (op.is_small) {
    use(clock_).set_timer(std::max(op.start, use(clock_).now()),
                          activities_.add({number, op.parts, activity::awaiting::start}));
  } else {
    engines_[op.engine].queues.offer(op.start, number, op.queue);
    engines_to_choose_ |= 1U << engines_[op.engine].rank;
  }
}

template <typename Clock>
void simulated_engines<Clock>::grant(engine_id id) {
  engine_state& unit = engines_[id];
  const engine& rules = machine_->engines[id];
  const duration now = use(clock_).now();
  while (unit.free_parts > 0 && unit.queues.has_claims()) {
    const arbiter::claim next = unit.queues.choose(now);
    if (next.ready_at > now) {
      if (std::exchange(unit.alarm, next.ready_at) != next.ready_at)
        use(clock_).set_timer(next.ready_at, first_alarm + unit.rank);
      return;
    }
    simulated_command& op = commands_[next.number];
    const std::int32_t wanted = op.parts - op.parts_started;
    if (wanted > unit.free_parts && !rules.runs_waves) return;
    const auto parts = static_cast<std::int32_t>(std::min<std::int64_t>(wanted, unit.free_parts));
    const bool is_first = op.parts_started == 0;
    if (is_first && unit.running == rules.most_at_once) return;
    const duration when = is_first ? start_of(op, id) : std::max(now, op.start);
    if (parts == wanted) unit.queues.serve();
    op.parts_started += parts;
    unit.free_parts -= parts;
    if (is_first) {
      ++unit.running;
      if (is_copy(op.kind)) ++unit.copying;
      mark_started(op, when);
    }
    begin(activities_.add({next.number, parts}), when);
  }
}

template <typename Clock>
duration simulated_engines<Clock>::start_of(const simulated_command& op, engine_id id) const {
  const engine_state& unit = engines_[id];
  const engine& rules = machine_->engines[id];
  const auto copies = [&](command_kind kind) {
    return engine_of_(kind) != id && engines_[engine_of_(kind)].copying > 0;
  };
  const bool is_link_busy = copies(command_kind::h2d) || copies(command_kind::d2h);
  const duration earliest =
      std::max(use(clock_).now(), is_link_busy ? op.start + rules.busy_handoff : op.start);
  if (!unit.last_end) return earliest;
  const bool changes_queue = op.queue != unit.queues.last_served();
  return std::max(earliest, *unit.last_end + pause_of(rules, changes_queue, op.has_waits, is_link_busy));
}

template <typename Clock>
void simulated_engines<Clock>::mark_started(simulated_command& op, duration when) {
  op.state = phase::running;
  const duration ready_at = std::exchange(op.start, when);
  if (op.behind == no_ticket) return;
  commands_[op.behind].start = std::max(commands_[op.behind].start, ready_at);
  meet_condition(op.behind);
}

template <typename Clock>
void simulated_engines<Clock>::begin(clock_tag slot, duration when) {
  activity& run = activities_[slot];
  const simulated_command& op = commands_[run.owner];
  const duration latency = is_copy(op.kind) ? link_for(*machine_, op.kind).latency : duration{};
  if (op.kind == command_kind::cpu) add_link_drag(op.contention);
  if (op.kind == command_kind::cpu || op.is_small || op.contention == 0 || op.end <= latency) {
    run.next = activity::awaiting::end;  // Nothing can slow it.
    use(clock_).set_timer(when + op.end, slot);
  } else if (when + latency > use(clock_).now()) {
    run.next = activity::awaiting::flow;
    use(clock_).set_timer(when + latency, slot);
  } else {
    begin_flow(slot);
  }
}

template <typename Clock>
void simulated_engines<Clock>::begin_flow(clock_tag slot) {
  activity& run = activities_[slot];
  run.next = activity::awaiting::end;
  const simulated_command& op = commands_[run.owner];
  if (is_copy(op.kind)) {
    use(clock_).start_transfer(
        {slot, op.kind == command_kind::h2d, op.end - link_for(*machine_, op.kind).latency, op.contention});
    return;
  }
  // A wave moves its part of the kernel's traffic. If memory is the limit, it may do so sooner than the
  // whole.
  const double demand = op.contention * run.parts / op.parts;
  if (!op.memory_bound || run.parts == op.parts) {
    use(clock_).start_traffic({slot, op.end, demand});
    return;
  }
  const double most = std::min(1.0, run.parts / (machine_->saturating_share * machine_->multiprocessors));
  use(clock_).start_traffic({slot, std::max(duration{1}, from_us(to_us(op.end) * demand / most)), most});
}

template <typename Clock>
void simulated_engines<Clock>::end(clock_tag slot) {
  const activity run = activities_[slot];
  activities_.remove(slot);
  simulated_command& op = commands_[run.owner];
  op.parts_ended += run.parts;
  if (!op.is_small) {
    engine_state& unit = engines_[op.engine];
    unit.free_parts += run.parts;
    if (op.parts_ended == op.parts) --unit.running;
    if (is_copy(op.kind)) --unit.copying;
    engines_to_choose_ |= 1U << engines_[op.engine].rank;
    unit.last_end = use(clock_).now();
  }
  if (op.parts_ended < op.parts) return;

  op.end = use(clock_).now();
  op.state = phase::finished;
  unreported_.push_back(run.owner);
  if (op.kind == command_kind::cpu) add_link_drag(-op.contention);
  dependents_.drain(op.dependents, [&](ticket waiter) {
    delay_after(op, commands_[waiter]);
    meet_condition(waiter);
  });
}

template <typename Clock>
void simulated_engines<Clock>::add_link_drag(double change) {
  if (change == 0) return;
  link_drag_parts_ += std::llround(change * parts_per_slot);
  use(clock_).slow_link(1 + static_cast<double>(link_drag_parts_) / parts_per_slot);
}

template <typename Clock>
void simulated_engines<Clock>::delay_after(const simulated_command& done, simulated_command& waiter) const {
  const engine& rules = machine_->engines[waiter.engine];
  duration delay{};
  if (done.stream != waiter.stream) {
    delay = done.engine == waiter.engine ? rules.peer_handoff : rules.handoff;
  } else if (done.engine != waiter.engine) {
    delay = rules.stream_handoff.value_or(rules.handoff);
  } else {
    delay = delay_in_stream(rules);
  }
  waiter.start = std::max(waiter.start, done.end + delay);
}

template class simulated_engines<native_clock>;
template class simulated_engines<std::unique_ptr<simulation_clock>>;

}  // namespace dovetail::detail
