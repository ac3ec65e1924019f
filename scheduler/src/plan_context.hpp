#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "dovetail/scheduler/schedule.hpp"
#include "simulation.hpp"

namespace dovetail::detail {

/// What a plan puts in place of a task of the batch, or a piece that it adds. A task that the plan only
/// orders has none.
struct plan_node {
  task work;  ///< Its `after` names tasks of the user's workload, and its `waits` name nodes.
  std::vector<task_id> replaced_by;
  bool is_final = false;       ///< Its commands must stay as they are.
  std::uint64_t checksum = 0;  ///< Of `work` as the planner left it, if the context checks for tampering.
};

/// Called now and then while a policy plans. It may throw to cut that short.
using watchdog = std::function<void()>;

/// What the batches of one plan share: the user's tasks, the order so far, and a simulation of that. The
/// tasks stay where they are, and become the schedule's in the end.
class plan_context {
public:
  plan_context(workload source, const machine& target, const policy_choice& chosen, watchdog watch = {});

  /// The schedule still lacks the copies of its buffers, which `stage_buffers` adds.
  [[nodiscard]] schedule plan(policy& rules) &&;

  /// As `plan`, but it throws `run_error` if the policy alters a task, an edge or the machine.
  [[nodiscard]] schedule plan_guarded(policy& rules) &&;

  /// Under `plan_guarded`, the planner seals each task that it makes or changes, and checks the seal of each
  /// that it builds on. Otherwise these do nothing.
  void seal(plan_node& node) const;
  void check_seal(const planner& batch, task_id id) const;

  /// For a heuristic that goes on for long without a call of the planner.
  static void show_progress(const planner& batch) { batch.context_->tick(); }

  void tick() {
    constexpr std::uint32_t ticks_per_call = 16;
    if (watch_ && ++ticks_ % ticks_per_call == 0) watch_();
  }

  [[nodiscard]] const machine& target() const { return *machine_; }
  [[nodiscard]] const std::string& policy_name() const { return chosen_->name; }

  /// A task of the batch as it came, and whether its commands must stay so.
  [[nodiscard]] const task& original(task_id id) const { return source_.tasks[batch_sources_[id]]; }
  [[nodiscard]] bool is_final(task_id id) const { return has_events_[batch_sources_[id]]; }

  /// The device that the workload itself gives a task of the batch.
  [[nodiscard]] std::optional<device_id> pin_of(const task& piece) const {
    return source_.tasks[piece.source].device;
  }

  /// The number in the batch being planned of a task of the user's workload, if it is in that batch.
  [[nodiscard]] std::optional<task_id> node_of(task_id source) const;

  [[nodiscard]] std::span<const buffer> buffers() const { return source_.buffers; }
  [[nodiscard]] std::span<const data_edge> data_for(task_id source) const;
  [[nodiscard]] forecast cost(const planner& batch, std::span<const task_id> sequence);

private:
  void open_batch();
  void check_seal(const task& work, std::uint64_t checksum) const;
  void check_batch(const planner& batch) const;
  void number_nodes(const planner& batch, std::span<const task_id> sequence);
  [[nodiscard]] bool needs_renumbering(const planner& batch, task_id id) const;
  void renumber(const planner& batch, task_id id, task& work) const;
  void commit(planner& batch);
  [[nodiscard]] task& take_task(planner& batch, task_id id);
  void make_names_unique();
  [[nodiscard]] workload take_workload();

  // In tile_dependencies.cpp.
  [[nodiscard]] bool has_many_tiles(const planner& batch) const;
  void thin_dependencies(planner& batch, std::span<const task_id> sequence) const;

  // In forecast.cpp.
  [[nodiscard]] forecast simulate(const planner& batch, std::span<const task_id> sequence);
  [[nodiscard]] bool stage_trial();
  void simulate_until_batch();

  workload source_;
  const machine* machine_;
  std::optional<byte_count> largest_memory_ = largest_memory(*machine_);
  const policy_choice* chosen_;
  watchdog watch_;
  std::uint32_t ticks_ = 0;
  bool is_guarded_ = false;

  // By the tasks of the user's workload.
  std::vector<bool> has_events_;  // It waits, or is waited for, in mid-chain.
  std::vector<bool> has_dependents_;
  std::vector<task_id> rank_;                      // By the time that it becomes known.
  std::vector<std::uint64_t> checksums_;           // Under `plan_guarded`.
  mutable std::vector<task_id> inputs_;            // Kept, so that `renumber` seldom allocates.
  std::vector<std::vector<task_id>> planned_for_;  // Only of those with dependents; empty if none has any.

  // The batch being planned.
  task_id batch_rank_ = 0;
  duration batch_time_{};
  std::span<const task_id> batch_sources_;
  std::unordered_map<task_id, std::vector<event_wait>> waits_on_planned_;  // On tasks of earlier batches.

  // The plan so far.
  std::vector<task*> planned_;                      // Each is a task of `source_` or one of `pieces_`.
  std::vector<std::shared_ptr<plan_node>> pieces_;  // The tiles and merged launches.
  std::size_t dependencies_ = 0;
  std::unique_ptr<policy> planned_policy_;
  std::optional<simulation> planned_state_;  // Made when a cost is first asked for.

  // Scratch.
  std::optional<simulation> trial_;
  std::vector<task_id> number_of_;  // By node.
  std::deque<task> trial_tasks_;
  std::vector<task> staged_trial_;
  std::vector<const task*> trial_batch_;
};

}  // namespace dovetail::detail
