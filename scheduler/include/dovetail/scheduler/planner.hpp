#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "dovetail/model/machine.hpp"
#include "dovetail/model/workload.hpp"

namespace dovetail {

namespace detail {
class plan_context;
struct plan_node;
}  // namespace detail

/// When things end, counted from the batch's arrival, with the earlier work that is still in flight.
struct forecast {
  duration makespan{};  ///< `duration::max()` if the work cannot fit into device memory.
  duration h2d_done{};
  duration kernels_done{};
  duration d2h_done{};
  duration cpu_done{};  ///< Of the batch's CPU work that waits for nothing in mid-chain.
};

/// How to cut a task.
struct tiling {
  std::vector<double> weights{1};  ///< A tile on the GPU for each, in proportion.
  double cpu_share = 0;            ///< The part that goes to the CPU instead,
  std::uint32_t threads = 1;       ///< in a tile for each of this many threads.
};

/// A batch of waiting tasks, and the steps that may rewrite it. A step that the workload does not permit
/// throws `run_error`. To try something, copy the planner; to keep it, assign the copy back.
class planner {
public:
  planner(detail::plan_context& context, std::size_t size);

  /// The machine that the plan is for.
  [[nodiscard]] const machine& target() const;

  /// The waiting tasks, at first in the workload's order. The numbers hold within this batch only.
  [[nodiscard]] const std::vector<task_id>& tasks() const;

  /// A waiting task. Throws `run_error` for a number that is none.
  [[nodiscard]] const task& operator[](task_id id) const;

  /// The other waiting tasks that it depends on, at its start or in mid-chain.
  [[nodiscard]] std::vector<task_id> predecessors(task_id id) const;

  /// By `buffer_id`. They include the data on edges.
  [[nodiscard]] std::span<const buffer> buffers() const;

  /// The data that its source takes from other tasks, on edges or in buffers. They are named as
  /// `task::source` names them. `cost` and the final plan have the copies of what crosses the link.
  [[nodiscard]] std::span<const data_edge> data_for(task_id id) const;

  /// Takes a permutation of `tasks()`. Dependencies hold under any order.
  void order(std::vector<task_id> sequence);

  /// Runs the task's whole chain on one stream instead of on lanes.
  void place(task_id id, stream_id stream);

  /// Runs all of the task on that device. Its tiles go with it.
  void place_on(task_id id, device_id device);
  /// Whether the device exists and can hold it, and the task is not pinned to another. Tiles that share
  /// buffers or an input stay together, so such a task must be placed before it is tiled.
  [[nodiscard]] bool can_place_on(task_id id, device_id device) const;

  // What comes of `tile`, `merge` and `offload` can only be ordered and placed.

  /// Replaces a task by its tiles, and by the steps that copy their shared input and combine their results.
  void tile(task_id id, const tiling& how);
  [[nodiscard]] bool can_tile(task_id id) const;

  /// Replaces independent jobs by one task with one launch, in which they take their blocks in this order.
  /// Gives that task.
  task_id merge(std::span<const task_id> jobs);
  [[nodiscard]] bool can_merge(task_id id) const;

  /// Runs the task on CPU thread `thread`, of `threads` that the plan uses.
  void offload(task_id id, std::uint32_t thread, std::uint32_t threads);
  [[nodiscard]] bool can_offload(task_id id) const;

  /// The task does not run, and nothing is fetched for it. It stays among `tasks()`.
  void reject(task_id id);
  /// Whether it is whole, has a deadline, and is needed by nothing else.
  [[nodiscard]] bool can_reject(task_id id) const;

  /// Simulates these tasks in this order, under a fresh copy of the policy's `dispatch`, to which the earlier
  /// work that is still pending arrives with them. Waiting tasks that are left out count as done, and
  /// what they or earlier batches wrote as being where it is needed. Other buffers start where the workload
  /// puts them.
  [[nodiscard]] forecast cost(std::span<const task_id> sequence) const;
  [[nodiscard]] forecast cost() const { return cost(tasks()); }

private:
  friend class detail::plan_context;

  void check_waiting(task_id id) const;
  [[nodiscard]] bool is_final(task_id id) const;
  [[nodiscard]] detail::plan_node& edit(task_id id);
  void replace(task_id id, std::vector<task_id> pieces);
  task_id add(detail::plan_node piece);
  void check_offload(task_id id, std::uint32_t thread, std::uint32_t threads) const;
  [[nodiscard]] std::optional<std::size_t> common_depth(std::span<const task_id> jobs);
  void check_independent(std::span<const task_id> jobs) const;
  void append_pieces(task_id id, std::vector<task_id>& pieces) const;
  [[noreturn]] void refuse(const std::string& cause) const;

  detail::plan_context* context_;
  // Null for a task that is as it came. Copies of the planner share the others until one edits.
  std::vector<std::shared_ptr<detail::plan_node>> nodes_;
  mutable std::vector<task_id> order_;
  mutable bool order_is_stale_ = false;  // Pieces take their task's place on demand, which keeps steps cheap.
  // By node, the length of the longest chain of tasks that it waits for. It is made when a merge first needs
  // it, and emptied by a step that changes it.
  std::vector<std::optional<std::size_t>> depths_;
  bool has_several_tasks_;  // A tile on the CPU then runs beside other tasks' copies, which slow it.
};

}  // namespace dovetail
