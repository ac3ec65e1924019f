#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "dovetail/model/detail/shared_flows.hpp"
#include "dovetail/model/internal/program.hpp"

namespace dovetail::detail {

/// A planned workload whose schedules need no policy: the host issues whole tasks in some order, all at the
/// start, each command on its engine's own stream. Each engine then runs its commands one by one, so there
/// are no queues to choose among. It gives the very times that `simulator` does under the default dispatch,
/// several times as fast.
class lane_simulator {
public:
  struct outcome {
    duration makespan{};
    double sum_of_ends_us = 0;  ///< Over all commands.
  };

  /// The graph must outlive it. There is none if the host would have to wait before it has issued all, if a
  /// command takes no lane, or unless the machine is plain and has three engines: in, compute and out.
  [[nodiscard]] static std::optional<lane_simulator> of(const workload& planned, const machine_graph& graph);

  /// Gives nothing if in this order a task waits for a later one.
  [[nodiscard]] std::optional<outcome> run(std::span<const task_id> order);

private:
  static constexpr std::size_t lane_count = 3;

  /// An operation, with what is the same in every order.
  struct lane_operation {
    duration host_time{};  ///< To issue it, with its waits.
    duration alone{};
    duration latency{};
    double contention = 0;  ///< 0 if nothing can slow it.
    std::uint8_t lane = 0;
    route_id way = 0;
    bool is_copy = false;
    bool has_waits = false;  ///< For other lanes.

    // Of the current run.
    duration earliest{};  ///< As far as its call goes.
    duration end{};
    operation_id next_in_lane = 0;
  };

  enum class phase : std::uint8_t { blocked, ready, in_latency, running, drained };

  struct lane {
    // The engine's delays before a start.
    duration after_call{};
    duration after_own{};
    duration after_other{};
    duration busy_after_call{};  ///< In place of `after_call`, while another engine copies.
    duration busy_handoff{};
    std::array<std::array<duration, 2>, 2>
        pauses{};  ///< By whether the command has waits, and the link is busy.

    operation_id head = 0;
    phase state = phase::blocked;
    duration due = duration::max();  ///< When its phase ends, if no flow decides that.
    duration last_end{};             ///< Far in the past until a command has ended.
  };

  lane_simulator(const workload& planned, const machine_graph& graph);

  [[nodiscard]] bool issue_all(std::span<const task_id> order);
  void try_to_unblock(lane& own);
  void start(lane& own);
  void start_flow(lane& own);
  void finish(lane& own);

  const host_costs* costs_;
  program program_;
  std::vector<lane_operation> operations_;
  std::array<lane, lane_count> lanes_;  // By rank.
  shared_flows flows_;

  // Of the current run.
  duration now_{};
  int copies_running_ = 0;
  outcome outcome_;
};

}  // namespace dovetail::detail
