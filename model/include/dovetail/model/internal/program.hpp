#pragma once

// Commands lowered onto one machine: with their engines and links chosen and their costs worked out. What
// simulates or bounds a run reads these, and never asks for a command's kind.

#include <cstdint>
#include <ranges>
#include <span>
#include <vector>

#include "dovetail/model/internal/machine_graph.hpp"
#include "dovetail/model/internal/task_graph.hpp"

namespace dovetail::detail {

/// What the issuing thread waits for before it goes on.
enum class host_wait : std::uint8_t { nothing, own_end, stream, device };

/// Each wave is an event of the simulation, so a kernel with more counts as having fewer, longer ones.
inline constexpr std::uint16_t most_simulated_waves = 1'024;

/// A command as one machine runs it.
struct operation {
  duration alone{};  ///< Its time with the machine to itself.
  duration call{};   ///< The host's time to issue it, whatever its stream and whatever it waits for.
  /// What it does to the others. If it takes a route, its `transfer::weight`. Otherwise, on the compute
  /// engine, the part of the memory's bandwidth that it draws, and on the CPU its `link_drag`.
  double contention = 0;
  std::int32_t parts = 0;   ///< Of its engine's capacity.
  std::uint16_t waves = 1;  ///< Up to `most_simulated_waves`.
  engine_id engine = 0;
  engine_id queue_engine = 0;  ///< Whose queues it travels in. Only for a small copy is that another engine.
  command_resource resource = command_resource::multiprocessors;
  route_id way = 0;  ///< Of a copy, or of a kernel that `sends`.
  host_wait wait = host_wait::nothing;
  bool takes_no_engine = false;  ///< A small copy, or a wait.
  bool memory_bound = false;
  bool sends = false;

  [[nodiscard]] bool is_copy() const { return resource == command_resource::link; }
  [[nodiscard]] bool runs_on_gpu() const { return resource <= command_resource::stream; }
  [[nodiscard]] bool runs_on_host() const { return resource == command_resource::issuing_thread; }
};

/// The command must be resolved.
[[nodiscard]] operation lower(const command& what, const machine_graph& graph, device_id on = 0);

/// A position among a workload's commands, counted task by task.
using operation_id = std::uint32_t;

/// A whole workload, lowered into flat arrays.
class program {
public:
  /// The workload must be resolved. A task without a device is lowered for device 0.
  program(const workload& work, const machine_graph& graph);

  [[nodiscard]] std::size_t size() const { return operations_.size(); }
  [[nodiscard]] const operation& operator[](operation_id id) const { return operations_[id]; }
  [[nodiscard]] operation_id id_of(command_ref ref) const { return static_cast<operation_id>(number_(ref)); }

  /// A task's operations, in the order of its chain.
  [[nodiscard]] auto chain_of(task_id id) const {
    return std::views::iota(id_of({id, 0}), id_of({id + 1, 0}));
  }

  /// Those that must finish before it starts.
  [[nodiscard]] std::span<const operation_id> inputs_of(operation_id id) const {
    return {inputs_.data() + first_input_[id], inputs_.data() + first_input_[id + 1]};
  }

private:
  command_numbers number_;
  std::vector<operation> operations_;
  std::vector<std::uint32_t> first_input_;  // For each operation, and then the end.
  std::vector<operation_id> inputs_;
};

}  // namespace dovetail::detail
