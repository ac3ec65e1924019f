#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "dovetail/model/detail/simulated_threads.hpp"
#include "dovetail/model/device.hpp"

namespace dovetail::detail {

/// CUDA's rules over a clock; docs/model.md states them. This is the host's side: its calls and its streams.
///
/// The engines run behind the host and catch up only when it needs to know of them. That is safe because a
/// command cannot affect anything that happens before its issue.
///
/// On the native clock it can be copied, and the copy goes on from where the original stood.
class simulator final : public device {
public:
  /// The machine must outlive it. An empty source stands for the native clock.
  explicit simulator(const machine& target, std::uint32_t history = 0, const clock_source& source = {});

  [[nodiscard]] duration now() const override { return host_time_; }
  ticket issue(const request& next) override;
  void wait(std::optional<duration> deadline, std::vector<completion>& finished) override;

  /// Spares it from growing while a policy issues this many commands at once.
  void reserve(std::size_t commands) { engines_.commands().reserve_more(commands); }

  /// Whether another history could have given another timeline.
  [[nodiscard]] bool was_contested() const { return engines_.was_contested(); }

private:
  struct stream_state {
    ticket last = no_ticket;
    engine_id queue_engine = 0;  ///< Of that command.
    bool is_watched = true;
  };

  /// The streams of one device.
  struct device_streams {
    std::vector<stream_state> by_slot{1};  ///< By `slot_of`.
    ticket first_unsynced = 0;             ///< A sync of the whole device has waited for all before it.

    // A command on the default stream waits for all before it. But it can leave out those that an earlier one
    // has waited for, once the default stream has run for longer than any handoff from them could take.
    ticket first_awaited = 0;
    ticket next_first_awaited = no_ticket;  ///< A command on the default stream,
    duration default_stream_time{};         ///< and the least time that the stream has run from there on.
  };

  void run_on_host(command_number number, const operation& lowered);
  [[nodiscard]] duration link(command_number number, const operation& lowered, const request& next);
  void hand_to_thread(command_number number, const operation& lowered, const request& next);
  void order_after_all_streams(command_number number);
  void hold_host_until_finished(ticket number);
  [[nodiscard]] stream_state& state_of(const simulated_command& op);

  const host_costs* costs_;
  simulated_engines engines_;
  simulated_threads threads_;
  duration host_time_{};
  duration first_call_;  // What the next call takes more: nothing, after the first.
  std::vector<device_streams> devices_;
  std::vector<stream_state> workers_;
  duration longest_handoff_{};
};

}  // namespace dovetail::detail
