#include "dovetail/model/internal/simulator.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace dovetail::detail {

simulator::simulator(const machine& target, std::uint32_t history, const clock_source& source)
    : costs_(&target.host),
      engines_(std::make_shared<const machine_graph>(target), history, source),
      first_call_(target.host.first_call),
      workers_(cpu_threads(target)) {
  for (const engine& unit : target.engines)
    longest_handoff_ = std::max({longest_handoff_, unit.handoff, unit.peer_handoff});
}

// A simulation spends its time in this and in `wait`, each of which is compiled as one function.
[[gnu::flatten]] ticket simulator::issue(const request& next) {
  const operation lowered = lower(next.what, engines_.graph());
  const auto number = static_cast<command_number>(engines_.commands().past_last());
  simulated_command& op = engines_.commands().push();
  op.ref = next.ref;
  op.stream = next.stream;
  op.end = lowered.alone;
  op.parts = lowered.parts;
  op.contention = lowered.contention;
  op.queue_engine = lowered.queue_engine;
  op.resource = lowered.resource;
  op.link = lowered.link;
  op.is_small = lowered.is_small;
  op.memory_bound = lowered.memory_bound;
  if (lowered.runs_on_host()) {
    run_on_host(number, lowered);
  } else {
    enqueue(number, lowered, next.after);
    if (lowered.wait == host_wait::own_end) hold_host_until_finished(number);
  }
  return number;
}

void simulator::run_on_host(command_number number, const operation& lowered) {
  window<simulated_command>& commands = engines_.commands();
  simulated_command& op = commands[number];
  op.start = host_time_;
  if (lowered.wait == host_wait::stream && op.stream != default_stream) {
    hold_host_until_finished(state_of(op.stream).last);
  } else if (lowered.wait != host_wait::nothing) {
    for (ticket each = std::max(first_unsynced_, commands.first()); each < number; ++each) {
      if (commands[each].runs_on_gpu()) hold_host_until_finished(each);
    }
    first_unsynced_ = number;
  }
  op.end = host_time_ += lowered.call;
  engines_.finish(number);
}

void simulator::enqueue(command_number number, const operation& lowered, std::span<const ticket> after) {
  simulated_command& op = engines_.commands()[number];
  const bool is_on_gpu = lowered.runs_on_gpu();
  stream_state& stream = is_on_gpu
                             ? state_of(op.stream)
                             : workers_[static_cast<std::size_t>(std::max(op.stream, 0)) % workers_.size()];
  const bool changes_engine = stream.last != no_ticket && stream.queue_engine != op.queue_engine;
  if (is_on_gpu) {
    host_time_ += lowered.call + costs_->wait * std::ssize(after) + std::exchange(first_call_, {});
    if (changes_engine) host_time_ += costs_->engine_change;
    if (op.stream == default_stream) host_time_ += costs_->default_stream;
  }
  op.has_waits = changes_engine || !after.empty();
  op.start = host_time_ + engines_.graph().engines[op.queue_engine].rules->start;

  for (const ticket earlier : after) engines_.order_after(number, earlier);
  if (is_on_gpu && op.stream == default_stream) {
    order_after_all_streams(number);
  } else {
    engines_.order_after(number, stream.last);
    if (is_on_gpu) engines_.order_after(number, streams_.front().last);
  }
  stream = {number, op.queue_engine};
  engines_.submit(number, host_time_ - costs_->reaction);
}

void simulator::order_after_all_streams(command_number number) {
  window<simulated_command>& commands = engines_.commands();
  for (ticket each = std::max(first_awaited_, commands.first()); each < number; ++each) {
    const simulated_command& earlier = commands[each];
    if (earlier.runs_on_gpu() && state_of(earlier.stream).last == each) engines_.order_after(number, each);
  }
  constexpr int most_commands_per_handoff = 256;  // Or commands that take no time would make this quadratic.
  next_first_awaited_ = std::min<ticket>(next_first_awaited_, number);
  default_stream_time_ += std::max(commands[number].end, longest_handoff_ / most_commands_per_handoff);
  if (default_stream_time_ < longest_handoff_) return;
  first_awaited_ = std::exchange(next_first_awaited_, no_ticket);
  default_stream_time_ = {};
}

void simulator::hold_host_until_finished(ticket number) {
  if (!engines_.commands().holds(number)) return;
  if (!engines_.finishes_by(number, duration::max())) throw std::logic_error("the simulator lost a command");
  host_time_ = std::max(host_time_, engines_.known_at(engines_.commands()[number]));
}

simulator::stream_state& simulator::state_of(stream_id stream) {
  const auto slot = static_cast<std::size_t>(stream - default_stream);
  if (slot >= streams_.size()) streams_.resize(slot + 1);
  return streams_[slot];
}

[[gnu::flatten]] void simulator::wait(std::optional<duration> deadline, std::vector<completion>& finished) {
  host_time_ = engines_.run_until_known(deadline.value_or(duration::max()), host_time_);
  engines_.take_known(host_time_, [&](command_number number, const simulated_command& op) {
    if (op.runs_on_gpu()) host_time_ += costs_->poll;
    completion& done = finished.emplace_back();
    done.number = number;
    done.ref = op.ref;
    done.start = op.start;
    done.end = op.end;
  });
}

}  // namespace dovetail::detail
