#pragma once

// Commands lowered onto one machine: with their engines chosen and their costs worked out.

#include <cstdint>
#include <ranges>
#include <span>
#include <vector>

#include "dovetail/model/internal/engines.hpp"
#include "dovetail/model/workload.hpp"

namespace dovetail::detail {

/// A command as one machine runs it.
struct operation {
  duration alone{};    ///< Its time with the machine to itself.
  duration latency{};  ///< The part of that time which nothing can slow.
  duration call{};     ///< The host's time to issue it, whatever its stream and whatever it waits for.
  /// What it does to the others. For a copy, the part of its speed that it keeps while another runs the other
  /// way. On the compute engine, the part of the memory's bandwidth that it draws. On the CPU, its
  /// `link_drag`.
  double contention = 0;
  std::int32_t parts = 0;  ///< Of its engine's capacity.
  engine_id engine = 0;
  command_kind kind = command_kind::kernel;
  bool is_small = false;    ///< A copy that takes no copy engine.
  bool holds_host = false;  ///< A pageable copy whose call returns only when it has ended.
  bool memory_bound = false;

  /// On the compute engine: the part of the memory's bandwidth that so many of its parts draw.
  [[nodiscard]] double demand_of(std::int32_t running) const { return contention * running / parts; }
};

/// The command must be resolved, and `engine_of` the machine's.
[[nodiscard]] operation lower(const command& what, const machine& target, const engine_table& engine_of);

/// A position among a workload's commands, counted task by task.
using operation_id = std::uint32_t;

/// A whole workload, lowered into flat arrays.
class program {
public:
  /// The workload must be resolved.
  program(const workload& work, const machine& target);

  [[nodiscard]] std::span<const operation> operations() const { return operations_; }
  [[nodiscard]] const operation& operator[](operation_id id) const { return operations_[id]; }
  [[nodiscard]] operation_id id_of(command_ref ref) const { return first_of_task_[ref.task] + ref.index; }

  /// A task's operations, in the order of its chain.
  [[nodiscard]] auto chain_of(task_id id) const {
    return std::views::iota(first_of_task_[id], first_of_task_[id + 1]);
  }

  /// Those that must finish before it starts.
  [[nodiscard]] std::span<const operation_id> inputs_of(operation_id id) const {
    return std::span(inputs_).subspan(first_input_[id], first_input_[id + 1] - first_input_[id]);
  }

private:
  std::vector<operation> operations_;
  std::vector<operation_id> first_of_task_;  // For each task, and then the end.
  std::vector<std::uint32_t> first_input_;   // For each operation, and then the end.
  std::vector<operation_id> inputs_;
};

}  // namespace dovetail::detail
