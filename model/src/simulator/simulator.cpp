#include "dovetail/model/internal/simulator.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "dovetail/model/internal/interruption.hpp"

namespace dovetail::detail {

simulator::simulator(const machine& target, std::uint32_t history, const clock_source& source)
    : costs_(&target.host),
      engines_(std::make_shared<const machine_graph>(target), history, source),
      first_call_(target.host.first_call),
      devices_(target.device_count()),
      workers_(cpu_threads(target)) {
  for (const engine& unit : target.engines)
    longest_handoff_ = std::max({longest_handoff_, unit.handoff, unit.peer_handoff});
}

// A simulation spends its time in this and in `wait`, each of which is compiled as one function.
[[gnu::flatten]] ticket simulator::issue(const request& next) {
  constexpr command_number commands_between_checks = 256;
  const operation lowered = lower(next.what, engines_.graph(), next.on_device);
  const auto number = static_cast<command_number>(engines_.commands().past_last());
  if ((number + 1) % commands_between_checks == 0) allow_interruption();
  simulated_command& op = engines_.commands().push();
  op.ref = next.ref;
  op.stream = next.stream;
  op.end = lowered.alone;
  op.parts = lowered.parts;
  op.contention = lowered.contention;
  op.queue_engine = lowered.queue_engine;
  op.resource = lowered.resource;
  op.way = lowered.way;
  op.sends = lowered.sends;
  op.device = next.on_device;
  op.card = engines_.graph().parameters->card_of(op.device);
  op.waves = lowered.waves;
  op.takes_no_engine = lowered.takes_no_engine;
  op.memory_bound = lowered.memory_bound;
  op.is_watched = next.is_watched;
  if (next.thread) {
    hand_to_thread(number, lowered, next);
  } else if (lowered.runs_on_host()) {
    run_on_host(number, lowered);
  } else {
    engines_.submit(number, host_time_ += link(number, lowered, next));
    if (lowered.wait == host_wait::own_end) hold_host_until_finished(number);
  }
  return number;
}

[[gnu::noinline]] void simulator::hand_to_thread(command_number number, const operation& lowered,
                                                 const request& next) {
  const bool drains_all = lowered.wait == host_wait::stream && next.stream == default_stream;
  threads_.add({.number = number,
                .cost = lowered.runs_on_host() ? lowered.call : link(number, lowered, next),
                .handed_over = host_time_,
                .wait = drains_all ? host_wait::device : lowered.wait,
                .last_on_stream = state_of(engines_.commands()[number]).last},
               next);
}

void simulator::run_on_host(command_number number, const operation& lowered) {
  window<simulated_command>& commands = engines_.commands();
  simulated_command& op = commands[number];
  op.start = host_time_;
  if (lowered.wait == host_wait::stream && op.stream != default_stream) {
    hold_host_until_finished(state_of(op).last);
  } else if (lowered.wait != host_wait::nothing) {
    const ticket first = std::exchange(devices_[op.device].first_unsynced, number);
    for (ticket each = std::max(first, commands.first()); each < number; ++each) {
      if (commands[each].runs_on_gpu() && commands[each].device == op.device) hold_host_until_finished(each);
    }
  }
  op.end = host_time_ += lowered.call;
  engines_.finish(number);
}

/// Orders a command after all that it waits for, and gives the time of its call.
duration simulator::link(command_number number, const operation& lowered, const request& next) {
  simulated_command& op = engines_.commands()[number];
  const bool is_on_gpu = lowered.runs_on_gpu();
  stream_state& stream =
      is_on_gpu ? state_of(op) : workers_[static_cast<std::size_t>(std::max(op.stream, 0)) % workers_.size()];
  const bool changes_engine = stream.last != no_ticket && stream.queue_engine != op.queue_engine;
  duration call = is_on_gpu && next.is_watched ? costs_->record : duration{};
  if (next.in_graph == graph_place::later) {
    op.joint = stream_joint::graph;
    engines_.commands()[number - 1].is_within_graph = true;
  } else if (is_on_gpu) {
    op.joint = stream.is_watched ? stream_joint::event : stream_joint::bare;
    op.begins_graph = next.in_graph == graph_place::first;
    call += op.begins_graph ? costs_->graph.value_or(costs_->copy) + next.what.call : lowered.call;
    call += costs_->wait * std::ssize(next.after) + std::exchange(first_call_, {});
    if (changes_engine) call += costs_->engine_change;
    if (op.stream == default_stream) call += costs_->default_stream;
  } else {
    call = lowered.call;
  }
  op.has_waits = changes_engine || !next.after.empty();

  for (const ticket earlier : next.after) engines_.order_after(number, earlier);
  if (is_on_gpu && op.stream == default_stream) {
    order_after_all_streams(number);
  } else {
    engines_.order_after(number, stream.last);
    if (is_on_gpu) engines_.order_after(number, devices_[op.device].by_slot.front().last);
  }
  stream = {number, op.queue_engine, next.is_watched};
  return call;
}

void simulator::order_after_all_streams(command_number number) {
  window<simulated_command>& commands = engines_.commands();
  const device_id id = commands[number].device;
  device_streams& own = devices_[id];
  for (ticket each = std::max(own.first_awaited, commands.first()); each < number; ++each) {
    const simulated_command& earlier = commands[each];
    if (earlier.runs_on_gpu() && earlier.device == id && state_of(earlier).last == each)
      engines_.order_after(number, each);
  }
  constexpr int most_commands_per_handoff = 256;  // Or commands that take no time would make this quadratic.
  own.next_first_awaited = std::min<ticket>(own.next_first_awaited, number);
  own.default_stream_time += std::max(commands[number].end, longest_handoff_ / most_commands_per_handoff);
  if (own.default_stream_time < longest_handoff_) return;
  own.first_awaited = std::exchange(own.next_first_awaited, no_ticket);
  own.default_stream_time = {};
}

void simulator::hold_host_until_finished(ticket number) {
  if (!engines_.commands().holds(number)) return;
  if (!engines_.finishes_by(number, duration::max())) throw std::logic_error("the simulator lost a command");
  host_time_ = std::max(host_time_, engines_.known_at(engines_.commands()[number]));
}

simulator::stream_state& simulator::state_of(const simulated_command& op) {
  std::vector<stream_state>& streams = devices_[op.device].by_slot;
  const std::size_t slot = slot_of(op.stream);
  if (slot >= streams.size()) streams.resize(slot + 1);
  return streams[slot];
}

[[gnu::flatten]] void simulator::wait(std::optional<duration> deadline, std::vector<completion>& finished) {
  const duration until = deadline.value_or(duration::max());
  host_time_ = threads_.is_unused() ? engines_.run_until_known(until, host_time_)
                                    : threads_.run_until_known(engines_, until, host_time_);
  engines_.take_known(host_time_, [&](command_number number, const simulated_command& op) {
    // The last command of a stream gets an event in any case, once the host waits.
    if (op.runs_on_gpu() && (op.is_watched || state_of(op).last == number)) host_time_ += costs_->poll;
    completion& done = finished.emplace_back();
    done.number = number;
    done.ref = op.ref;
    done.start = op.start;
    done.end = op.end;
    if (!threads_.is_unused()) done.issued = threads_.take_issue_time(number);
  });
}

}  // namespace dovetail::detail
