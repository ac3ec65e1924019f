#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "dovetail/model/detail/simulated_engines.hpp"
#include "dovetail/model/device.hpp"

namespace dovetail::detail {

/// CUDA's rules over a clock; docs/model.md states them. This is the host's side: its calls and its streams.
///
/// The engines run behind the host and catch up only when it needs to know of them. That is safe because a
/// command cannot affect anything that happens before its issue.
template <typename Clock>
class basic_simulator final : public device {
public:
  /// The machine must outlive it. Only a foreign clock needs a source.
  explicit basic_simulator(const machine& target, std::uint32_t history = 0, const clock_source& source = {});

  [[nodiscard]] duration now() const override { return host_time_; }
  ticket issue(const request& next) override;
  void wait(std::optional<duration> deadline, std::vector<completion>& finished) override;

  /// Spares it from growing while a policy issues this many commands at once.
  void reserve(std::size_t commands) { engines_.reserve(commands); }

  /// Whether another history could have given another timeline.
  [[nodiscard]] bool was_contested() const { return engines_.was_contested(); }

private:
  using phase = simulated_command::phase;

  struct stream_state {
    ticket last = no_ticket;
    std::optional<engine_id> engine;
  };

  void run_on_host(ticket number, const request& next);
  void charge_call(const request& next, duration own_cost, bool changes_engine);
  void enqueue(ticket number, const request& next, const operation& lowered);
  void order_after_all_streams(ticket number);
  void hold_host_until_finished(ticket number);
  [[nodiscard]] stream_state& state_of(stream_id stream, command_kind kind);
  [[nodiscard]] duration known_at(const simulated_command& done) const;

  const machine* machine_;
  simulated_engines<Clock> engines_;
  duration host_time_{};
  bool has_made_call_ = false;
  std::vector<stream_state> streams_;  // The default stream comes first.
  std::vector<stream_state> workers_;
  ticket first_unsynced_ = 0;  // A sync of the whole device has waited for all before it.

  // A command on the default stream waits for all before it. But it can leave out those that an earlier one
  // has waited for, once the default stream has run for longer than any handoff from them could take.
  duration longest_handoff_{};
  ticket first_awaited_ = 0;
  ticket next_first_awaited_ = no_ticket;  // A command on the default stream,
  duration default_stream_time_{};         // and the least time that the stream has run from there on.
};

/// A copy goes on from where the original stood.
using simulator = basic_simulator<native_clock>;
using foreign_simulator = basic_simulator<std::unique_ptr<simulation_clock>>;

extern template class basic_simulator<native_clock>;
extern template class basic_simulator<std::unique_ptr<simulation_clock>>;

}  // namespace dovetail::detail
