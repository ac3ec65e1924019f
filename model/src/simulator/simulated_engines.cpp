#include "dovetail/model/detail/simulated_engines.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace dovetail::detail {

clock_tag simulated_engines::event::tag() const {
  return clock_tag{number} << 32U | static_cast<clock_tag>(parts) << 2U | static_cast<clock_tag>(what);
}

simulated_engines::event simulated_engines::event::from(clock_tag tag) {
  return {.number = static_cast<command_number>(tag >> 32U),
          .parts = static_cast<std::int32_t>(static_cast<std::uint32_t>(tag) >> 2U),
          .what = static_cast<type>(tag & 3U)};
}

simulated_engines::simulated_engines(std::shared_ptr<const machine_graph> graph, std::uint32_t history,
                                     const clock_source& source)
    : graph_(std::move(graph)),
      reaction_(graph_->parameters->host.reaction),
      plain_clock_(shared_flows(graph_->resources.copy_draw)),
      devices_(graph_->parameters->device_count()) {
  if (source) {
    foreign_clock_ = source(graph_->resources);
  } else if (graph_->resources.routes) {
    routed_clock_.emplace(routed_flows(graph_->resources));
  }
  is_on_plain_clock_ = !foreign_clock_ && !routed_clock_;
  engines_.reserve(graph_->engines.size());
  for (const engine_node& node : graph_->engines)
    engines_.push_back({.node = node, .queues = {*node.rules, history}, .free_parts = node.capacity});
}

bool simulated_engines::was_contested() const {
  return std::ranges::any_of(engines_, [](const engine_state& unit) { return unit.queues.was_contested(); });
}

void simulated_engines::order_after(command_number number, ticket earlier) {
  if (!commands_.holds(earlier)) return;
  simulated_command& input = commands_[earlier];
  if (input.state == phase::finished) delay_after(input, commands_[number]);
  if (input.state >= phase::finished) return;
  ++commands_[number].unmet_conditions;
  if (input.first_dependent == no_command) {
    input.first_dependent = number;
  } else {
    dependents_.push(input.other_dependents, number);
  }
}

void simulated_engines::submit(command_number number, duration call_end) {
  simulated_command& op = commands_[number];
  op.call_end = call_end;
  op.start = std::max(op.start, call_end + engines_[op.queue_engine].node.rules->start);
  const auto [queue, ahead] =
      queues_of(op).join(graph_->engine_of.key_of(op.device, op.stream), number, [&](ticket last) {
        return !commands_.holds(last) || finishes_by(last, call_end - reaction_ - duration{1});
      });
  op.queue = queue;
  if (commands_.holds(ahead) && commands_[ahead].state == phase::waiting) {
    commands_[ahead].next_in_queue = number;
    ++op.unmet_conditions;
  }
  meet_condition(number);
}

[[gnu::flatten, gnu::noinline]] bool simulated_engines::finishes_by(ticket number, duration limit) {
  const simulated_command& op = commands_[number];
  while (op.state < phase::finished) {
    if (!step(limit)) return false;
  }
  return op.end <= limit;
}

duration simulated_engines::run_until_known(duration deadline, duration host_time) {
  for (;;) {
    const duration limit = std::max(std::min(deadline, first_known_), host_time);
    if (!step(limit)) return limit == duration::max() ? host_time : limit;
  }
}

bool simulated_engines::step(duration limit) {
  // Engines choose only here, when all that ended at this moment has been taken in.
  for (; devices_to_choose_ != 0; devices_to_choose_ &= devices_to_choose_ - 1) {
    const auto id = static_cast<device_id>(std::countr_zero(devices_to_choose_));
    for (std::uint32_t& ranks = devices_[id].engines_to_choose; ranks != 0; ranks &= ranks - 1)
      grant(engines_[graph_->engine_of.on(id, static_cast<command_kind>(std::countr_zero(ranks)))]);
  }
  const bool has_moved = on_clock([&](auto& clock) {
    if (!clock.advance(limit, ended_)) return false;
    now_ = clock.now();
    return true;
  });
  if (!has_moved) return false;
  for (const clock_tag tag : ended_) {
    switch (const event next = event::from(tag); next.what) {
      case event::type::end:
        end(next);
        break;
      case event::type::flow_start:
        begin_flow(commands_[next.number], {next.number, next.parts});
        break;
      case event::type::small_copy_start:
        mark_started(commands_[next.number], now_);
        set_timer(now_ + commands_[next.number].end, {next.number, next.parts});
        break;
      case event::type::engine_alarm:
        let_choose(engines_[next.number]);
    }
  }
  return true;
}

void simulated_engines::set_timer(duration when, event next) {
  on_clock([&](auto& clock) { clock.set_timer(when, next.tag()); });
}

void simulated_engines::meet_condition(command_number number) {
  simulated_command& op = commands_[number];
  if (--op.unmet_conditions > 0) return;
  if (op.takes_no_engine) {
    set_timer(std::max(op.start, now_), {number, op.parts, event::type::small_copy_start});
    return;
  }
  engine_state& unit = engines_[op.queue_engine];
  queues_of(op).offer(op.start, number, op.queue);
  if (unit.free_parts > 0) let_choose(unit);
}

arbiter& simulated_engines::queues_of(const simulated_command& op) {
  engine_state& unit = engines_[op.queue_engine];
  const bool has_priority =
      is_urgent(op.stream) && op.queue_engine == graph_->engine_of.on(op.device, command_kind::kernel);
  return has_priority ? unit.urgent_queues : unit.queues;
}

/// The urgent queues, unless only the others have a command that is ready, or will have one sooner.
arbiter* simulated_engines::next_to_serve(engine_state& unit) {
  arbiter* plain = unit.queues.has_claims() ? &unit.queues : nullptr;
  if (!unit.urgent_queues.has_claims()) return plain;
  const duration ready_at = unit.urgent_queues.choose(now_).ready_at;
  const bool is_passed = plain != nullptr && std::max(now_, plain->choose(now_).ready_at) < ready_at;
  return is_passed ? plain : &unit.urgent_queues;
}

/// Starts as many of the engine's commands as are ready and fit.
void simulated_engines::grant(engine_state& unit) {
  const engine& rules = *unit.node.rules;
  for (arbiter* queues = nullptr; unit.free_parts > 0 && (queues = next_to_serve(unit)) != nullptr;) {
    const arbiter::claim next = queues->choose(now_);
    if (next.ready_at > now_) {
      if (std::exchange(unit.alarm, next.ready_at) != next.ready_at)
        set_timer(next.ready_at, {.number = static_cast<command_number>(&unit - engines_.data()),
                                  .what = event::type::engine_alarm});
      return;
    }
    const auto number = static_cast<command_number>(next.number);
    simulated_command& op = commands_[number];
    const auto serve = [&] {
      queues->serve();
      unit.last_queue = op.queue;
    };
    if (op.is_split) {
      if (start_blocks(unit, *find_split(number), std::max(now_, op.start))) serve();
      continue;
    }
    if (unit.running == rules.most_at_once) return go_on_with_split_kernels(unit);
    const bool must_split = op.waves > 1 || op.parts > unit.free_parts;
    if (must_split && op.waves == 1 && !rules.runs_waves) return;
    const duration when = start_of(op, unit);
    ++unit.running;
    unit.copying += static_cast<std::uint32_t>(op.is_copy());
    devices_[op.card].copying += static_cast<std::uint32_t>(op.is_copy());
    if (must_split) {
      op.is_split = true;
      if (start_blocks(unit, split_kernels_.emplace_back(next, std::int64_t{op.parts} * op.waves), when))
        serve();
    } else {
      serve();
      unit.free_parts -= op.parts;
      begin(op, {number, op.parts}, when, op.end);
    }
    mark_started(op, when);
  }
}

/// The engine can take no further kernel, so those that it has begun go first.
void simulated_engines::go_on_with_split_kernels(engine_state& unit) {
  for (split_kernel& split : split_kernels_) {
    const simulated_command& op = commands_[split.claim.number];
    const bool can_go_on = split.is_claiming && unit.free_parts > 0 && &engines_[op.queue_engine] == &unit;
    if (can_go_on && start_blocks(unit, split, std::max(now_, op.start)))
      queues_of(op).withdraw(split.claim.number);
  }
}

/// Starts as many of a kernel's blocks as fit into the engine, and into the kernel's own share of it. Gives
/// whether that meets its claim for now.
bool simulated_engines::start_blocks(engine_state& unit, split_kernel& split, duration when) {
  const auto number = static_cast<command_number>(split.claim.number);
  const simulated_command& op = commands_[number];
  const auto parts = static_cast<std::int32_t>(
      std::min({split.parts_to_start, unit.free_parts, std::int64_t{op.parts - split.parts_running}}));
  // The first waves take the picoseconds that are left over, so that all together take the kernel's time.
  const bool is_longer = op.waves - (split.parts_to_start - 1) / op.parts <= op.end.count() % op.waves;
  unit.free_parts -= parts;
  split.parts_to_start -= parts;
  split.parts_running += parts;
  split.is_claiming = split.parts_to_start > 0 && split.parts_running < op.parts;
  begin(op, {number, parts}, when, op.end / op.waves + duration{is_longer ? 1 : 0});
  return !split.is_claiming;
}

/// Gives whether they were the kernel's last.
bool simulated_engines::end_blocks(simulated_command& op, event run) {
  const auto split = find_split(run.number);
  split->parts_running -= run.parts;
  if (split->parts_to_start > 0 && !std::exchange(split->is_claiming, true))
    queues_of(op).offer(split->claim.ready_at, split->claim.number, split->claim.queue);
  if (split->parts_to_start > 0 || split->parts_running > 0) return false;
  split_kernels_.erase(split);
  return true;
}

auto simulated_engines::find_split(command_number number) -> std::vector<split_kernel>::iterator {
  return std::ranges::find(split_kernels_, number,
                           [](const split_kernel& each) { return each.claim.number; });
}

duration simulated_engines::start_of(const simulated_command& op, const engine_state& unit) const {
  const bool is_link_busy = devices_[op.card].copying > unit.copying;
  const duration earliest =
      std::max(now_, is_link_busy ? unit.node.start_on_busy_link(op.start, op.call_end) : op.start);
  if (!unit.last_end) return earliest;
  const bool changes_queue = op.queue != unit.last_queue;
  return std::max(earliest,
                  *unit.last_end + unit.node.pause(changes_queue, op.has_waits, is_link_busy, op.joint));
}

void simulated_engines::mark_started(simulated_command& op, duration when) {
  op.state = phase::running;
  const duration ready_at = std::exchange(op.start, when);
  if (op.next_in_queue == no_command) return;
  commands_[op.next_in_queue].start = std::max(commands_[op.next_in_queue].start, ready_at);
  meet_condition(op.next_in_queue);
}

void simulated_engines::begin(const simulated_command& op, event run, duration when, duration length) {
  const duration latency = op.is_copy() ? graph_->latency_of(op.way) : duration{};
  const bool is_on_cpu = op.resource == command_resource::worker_thread;
  if (is_on_cpu) add_link_drag(op.contention);
  if (is_on_cpu || op.contention == 0 || length <= latency) {
    set_timer(when + length, run);  // Nothing can slow it.
  } else if (when + latency > now_) {
    set_timer(when + latency, {run.number, run.parts, event::type::flow_start});
  } else {
    begin_flow(op, run);
  }
}

void simulated_engines::begin_flow(const simulated_command& op, event run) {
  const duration length = std::max(op.end / op.waves, duration{1});
  if (op.is_copy() || op.sends) {
    const transfer bytes =
        op.sends ? transfer{run.tag(), op.way, length, op.contention * run.parts / op.parts}
                 : transfer{run.tag(), op.way, op.end - graph_->latency_of(op.way), op.contention};
    on_clock([&](auto& clock) { clock.start_transfer(bytes); });
    return;
  }
  // A wave moves its part of the kernel's traffic. If memory is the limit, it may do so sooner than the
  // whole.
  traffic work{run.tag(), length, op.contention * run.parts / op.parts, op.card};
  if (op.memory_bound && run.parts < op.parts) {
    const auto capacity = static_cast<double>(engines_[op.queue_engine].node.capacity);
    const double most = std::min(1.0, run.parts / (graph_->parameters->saturating_share * capacity));
    work = {work.name, std::max(duration{1}, from_us(to_us(length) * work.demand / most)), most, op.card};
  }
  on_clock([&](auto& clock) { clock.start_traffic(work); });
}

void simulated_engines::end(event run) {
  simulated_command& op = commands_[run.number];
  if (!op.takes_no_engine) {
    engine_state& unit = engines_[op.queue_engine];
    unit.free_parts += run.parts;
    unit.last_end = now_;
    const bool is_over = !op.is_split || end_blocks(op, run);
    if (unit.queues.has_claims() || unit.urgent_queues.has_claims()) let_choose(unit);
    if (!is_over) return;
    --unit.running;
    unit.copying -= op.is_copy() ? 1 : 0;
    devices_[op.card].copying -= op.is_copy() ? 1 : 0;
  }
  op.end = now_;
  finish(run.number);
  if (op.resource == command_resource::worker_thread) add_link_drag(-op.contention);

  const auto release = [&](command_number waiter) {
    delay_after(op, commands_[waiter]);
    meet_condition(waiter);
  };
  dependents_.drain(op.other_dependents, release);
  if (op.first_dependent != no_command) release(op.first_dependent);
}

void simulated_engines::finish(command_number number) {
  commands_[number].state = phase::finished;
  if (commands_[number].is_within_graph) return;
  unreported_.push_back(number);
  first_known_ = std::min(first_known_, known_at(commands_[number]));
}

void simulated_engines::add_link_drag(double change) {
  if (change == 0) return;
  link_drag_parts_ += std::llround(change * parts_per_slot);
  on_clock([&](auto& clock) { clock.slow_link(1 + static_cast<double>(link_drag_parts_) / parts_per_slot); });
}

void simulated_engines::delay_after(const simulated_command& done, simulated_command& waiter) const {
  const duration delay =
      engines_[waiter.queue_engine].node.handoff(done.stream != waiter.stream || done.device != waiter.device,
                                                 done.queue_engine != waiter.queue_engine, waiter.joint);
  const duration entry =
      waiter.begins_graph ? engines_[waiter.queue_engine].node.rules->graph_entry : duration{};
  waiter.start = std::max(waiter.start, done.end + delay + entry);
}

}  // namespace dovetail::detail
