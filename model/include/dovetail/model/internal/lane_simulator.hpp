#pragma once

#include <optional>
#include <span>
#include <vector>

#include "dovetail/model/detail/shared_flows.hpp"
#include "dovetail/model/internal/program.hpp"

namespace dovetail::detail {

/// Simulates a schedule that needs no policy: the host issues whole tasks in a given order, all at the start,
/// each command on its engine's own stream. Each engine then runs its commands one by one, so there are no
/// queues to choose among. It gives the very times that `simulator` does under the default dispatch, several
/// times as fast.
class lane_simulator {
public:
  struct outcome {
    duration makespan{};
    double sum_of_ends_us = 0;  ///< Over all commands.
  };

  /// The machine must outlive it.
  explicit lane_simulator(const machine& target);

  /// Whether the host can issue all of a planned workload without waiting, and all of it takes the lanes.
  [[nodiscard]] bool can_run(const workload& planned, const program& lowered) const;

  /// Takes a program that it can run. Gives nothing if in this order a task waits for a later one.
  [[nodiscard]] std::optional<outcome> run(const program& lowered, std::span<const task_id> order);

private:
  struct issued_operation {
    operation_id id = 0;
    bool has_waits = false;  ///< For other lanes.
    duration earliest{};     ///< As far as its call goes.
  };

  enum class phase : std::uint8_t { blocked, ready, in_latency, running, drained };

  struct lane {
    const engine* rules = nullptr;
    engine_id id = 0;
    std::vector<issued_operation> queue;
    std::size_t head = 0;
    const operation* current = nullptr;  ///< That of the head.
    phase state = phase::blocked;
    duration due = duration::max();  ///< When its phase ends, if no flow decides that.
    duration last_end{};
  };

  [[nodiscard]] bool issue_all(std::span<const task_id> order);
  void try_to_unblock(lane& own);
  void start(lane& own);
  void start_flow(lane& own);
  void finish(lane& own);

  const machine* machine_;
  std::vector<lane> lanes_;  // Of the GPU's engines, by rank.
  std::vector<std::size_t> lane_of_engine_;
  shared_flows flows_;

  // Of the current run.
  const program* program_ = nullptr;
  std::vector<duration> ends_;  // By operation.
  duration now_{};
  int copies_running_ = 0;
  outcome outcome_;
};

}  // namespace dovetail::detail
