#include "dovetail/model/internal/simulator.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace dovetail::detail {

template <typename Clock>
basic_simulator<Clock>::basic_simulator(const machine& target, std::uint32_t history,
                                        const clock_source& source)
    : machine_(&target), engines_(target, history, source), workers_(cpu_threads(target)) {
  for (const engine& unit : target.engines)
    longest_handoff_ = std::max({longest_handoff_, unit.handoff, unit.peer_handoff});
}

template <typename Clock>
ticket basic_simulator<Clock>::issue(const request& next) {
  const ticket number = engines_.commands().past_last();
  simulated_command& op = engines_.commands().push();
  op.ref = next.ref;
  op.kind = next.what.kind;
  op.stream = next.stream;
  if (runs_on_host(next.what.kind)) {
    run_on_host(number, next);
  } else {
    const operation lowered = engines_.lower(next.what);
    enqueue(number, next, lowered);
    if (lowered.holds_host) hold_host_until_finished(number);
  }
  return number;
}

template <typename Clock>
void basic_simulator<Clock>::run_on_host(ticket number, const request& next) {
  simulated_command& op = engines_.commands()[number];
  op.start = host_time_;
  if (op.kind == command_kind::host) {
    host_time_ += next.what.time;
  } else {
    if (next.what.whole_device || next.stream == default_stream) {
      for (ticket each = std::max(first_unsynced_, engines_.commands().first()); each < number; ++each) {
        if (runs_on_gpu(engines_.commands()[each].kind)) hold_host_until_finished(each);
      }
      first_unsynced_ = number;
    } else {
      hold_host_until_finished(state_of(next.stream, op.kind).last);
    }
    host_time_ += machine_->host.sync;
  }
  op.end = host_time_;
  op.state = phase::finished;
  engines_.unreported().push_back(number);
}

template <typename Clock>
void basic_simulator<Clock>::charge_call(const request& next, duration own_cost, bool changes_engine) {
  const host_costs& costs = machine_->host;
  host_time_ += own_cost + costs.wait * static_cast<std::int64_t>(next.after.size());
  if (changes_engine) host_time_ += costs.engine_change;
  if (next.stream == default_stream) host_time_ += costs.default_stream;
  if (!std::exchange(has_made_call_, true)) host_time_ += costs.first_call;
}

template <typename Clock>
void basic_simulator<Clock>::enqueue(ticket number, const request& next, const operation& lowered) {
  simulated_command& op = engines_.commands()[number];
  engines_.describe(op, lowered);
  stream_state& stream = state_of(next.stream, op.kind);
  const bool changes_engine = stream.engine && stream.engine != op.engine;
  if (runs_on_gpu(op.kind)) charge_call(next, lowered.call, changes_engine);
  op.has_waits = changes_engine || !next.after.empty();
  op.start = host_time_ + machine_->engines[op.engine].start;

  for (const ticket earlier : next.after) engines_.order_after(number, earlier);
  if (runs_on_gpu(op.kind) && next.stream == default_stream) {
    order_after_all_streams(number);
  } else {
    engines_.order_after(number, stream.last);
    if (runs_on_gpu(op.kind)) engines_.order_after(number, streams_.front().last);
  }

  stream = {number, op.engine};
  engines_.submit(number, host_time_ - machine_->host.reaction);
}

template <typename Clock>
void basic_simulator<Clock>::order_after_all_streams(ticket number) {
  window<simulated_command>& commands = engines_.commands();
  for (ticket each = std::max(first_awaited_, commands.first()); each < number; ++each) {
    const simulated_command& earlier = commands[each];
    if (runs_on_gpu(earlier.kind) && state_of(earlier.stream, earlier.kind).last == each)
      engines_.order_after(number, each);
  }
  constexpr int most_commands_per_handoff = 256;  // Or commands that take no time would make this quadratic.
  next_first_awaited_ = std::min(next_first_awaited_, number);
  default_stream_time_ += std::max(commands[number].end, longest_handoff_ / most_commands_per_handoff);
  if (default_stream_time_ < longest_handoff_) return;
  first_awaited_ = std::exchange(next_first_awaited_, no_ticket);
  default_stream_time_ = {};
}

template <typename Clock>
void basic_simulator<Clock>::hold_host_until_finished(ticket number) {
  if (!engines_.commands().holds(number)) return;
  if (!engines_.finishes_by(number, duration::max())) throw std::logic_error("the simulator lost a command");
  host_time_ = std::max(host_time_, known_at(engines_.commands()[number]));
}

template <typename Clock>
auto basic_simulator<Clock>::state_of(stream_id stream, command_kind kind) -> stream_state& {
  if (kind == command_kind::cpu)
    return workers_[static_cast<std::size_t>(std::max(stream, 0)) % workers_.size()];
  const auto slot = static_cast<std::size_t>(stream - default_stream);
  if (slot >= streams_.size()) streams_.resize(slot + 1);
  return streams_[slot];
}

template <typename Clock>
duration basic_simulator<Clock>::known_at(const simulated_command& done) const {
  return runs_on_gpu(done.kind) ? done.end + machine_->host.reaction : done.end;
}

template <typename Clock>
void basic_simulator<Clock>::wait(std::optional<duration> deadline, std::vector<completion>& finished) {
  window<simulated_command>& commands = engines_.commands();
  std::vector<ticket>& unreported = engines_.unreported();
  duration wake = deadline.value_or(duration::max());
  std::size_t seen = 0;
  do {
    for (; seen < unreported.size(); ++seen) wake = std::min(wake, known_at(commands[unreported[seen]]));
  } while (engines_.step(std::max(wake, host_time_)));
  if (wake != duration::max()) host_time_ = std::max(host_time_, wake);

  const duration looked_at = host_time_;
  std::erase_if(unreported, [&](ticket number) {
    simulated_command& op = commands[number];
    if (known_at(op) > looked_at) return false;
    if (runs_on_gpu(op.kind)) host_time_ += machine_->host.poll;
    completion& done = finished.emplace_back();
    done.number = number;
    done.ref = op.ref;
    done.start = op.start;
    done.end = op.end;
    op.state = phase::reported;
    return true;
  });
  while (!commands.empty() && commands.front().state == phase::reported) commands.drop_front();
}

template class basic_simulator<native_clock>;
template class basic_simulator<std::unique_ptr<simulation_clock>>;

}  // namespace dovetail::detail
