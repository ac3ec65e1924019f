#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "dovetail/model/internal/simulator.hpp"
#include "dovetail/scheduler/internal/dispatcher.hpp"
#include "dovetail/scheduler/schedule.hpp"

namespace dovetail::detail {

/// A task of the batch being planned, or a piece of one.
struct plan_node {
  task work;  ///< Its `after` names tasks of the user's workload, and its `waits` name nodes.
  std::vector<event_wait> waits_on_planned;  ///< On tasks of earlier batches.
  std::vector<task_id> after_nodes;          ///< The copies that bring it its data.
  std::vector<task_id> replaced_by;
  bool is_final = false;       ///< Its commands must stay as they are.
  std::uint64_t checksum = 0;  ///< Of `work` as the planner left it, if the context checks for tampering.
};

/// Called now and then while a policy plans. It may throw to cut that short.
using watchdog = std::function<void()>;

/// What the batches of one plan share: the user's workload, the tasks planned so far, and a simulation of
/// those.
class plan_context {
public:
  plan_context(const workload& source, const machine& target, const policy_choice& chosen,
               watchdog watch = {});

  [[nodiscard]] schedule plan(policy& rules) &&;

  /// As `plan`, but it throws `run_error` if the policy alters a task, an edge or the machine.
  [[nodiscard]] schedule plan_guarded(policy& rules) &&;

  /// Under `plan_guarded`, the planner seals each task that it makes or changes, and checks the seal of each
  /// that it builds on. Otherwise these do nothing.
  void seal(plan_node& node) const;
  void check_seal(const plan_node& node) const;

  /// For a heuristic that goes on for long without a call of the planner.
  static void show_progress(const planner& batch) { batch.context_->tick(); }

  void tick() {
    constexpr std::uint32_t ticks_per_call = 16;
    if (watch_ && ++ticks_ % ticks_per_call == 0) watch_();
  }

  [[nodiscard]] const machine& target() const { return *machine_; }
  [[nodiscard]] const std::string& policy_name() const { return chosen_->name; }

  /// A task of the batch as it came. These are made on demand, since many policies never look.
  [[nodiscard]] const plan_node& original(task_id id);

  /// The node that a task of the user's workload began as, if it is in the batch being planned.
  [[nodiscard]] std::optional<task_id> node_of(task_id source) const;

  [[nodiscard]] std::span<const data_edge> data_for(task_id source) const;
  [[nodiscard]] forecast cost(const planner& batch, std::span<const task_id> sequence);

private:
  /// A dispatcher and the simulator under it, stopped at some moment.
  struct snapshot {
    dispatcher work;
    simulator model;
  };

  [[nodiscard]] plan_node node_for(task_id source) const;
  void number_nodes(const planner& batch, std::span<const task_id> sequence);
  [[nodiscard]] task renumbered(const planner& batch, plan_node node) const;
  [[nodiscard]] double cpu_share_in(const planner& batch, task_id source) const;
  [[nodiscard]] std::vector<task_id> add_transfers(planner& batch, std::span<const task_id> sequence) const;
  [[nodiscard]] forecast simulate(const planner& batch, std::span<const task_id> sequence);
  void check_batch(const planner& batch) const;
  void commit(planner& batch);
  void simulate_until_batch();

  const workload* source_;
  const machine* machine_;
  const policy_choice* chosen_;
  watchdog watch_;
  std::uint32_t ticks_ = 0;
  bool is_guarded_ = false;
  std::vector<duration> known_at_;
  std::vector<bool> is_awaited_;  // In mid-chain.
  std::vector<bool> has_dependents_;
  std::vector<task_id> rank_;  // Of each source task, by the time that it becomes known.
  task_id batch_rank_ = 0;
  duration batch_time_{};
  std::span<const task_id> batch_sources_;
  std::vector<plan_node> originals_;

  std::vector<task> planned_;
  std::vector<std::vector<task_id>> planned_for_;  // Only for source tasks with dependents.
  std::size_t dependencies_ = 0;
  std::deque<task> simulated_tasks_;  // Those of `planned_` that it has needed so far. It points into them.
  std::unique_ptr<policy> planned_policy_;
  std::optional<snapshot> planned_state_;  // Made when a cost is first asked for.

  // Scratch for `cost`.
  std::optional<snapshot> trial_;
  std::vector<std::optional<task_id>> number_of_;
  std::deque<task> trial_tasks_;
  std::vector<const task*> trial_batch_;
};

}  // namespace dovetail::detail
