#include "dovetail/model/internal/machine_graph.hpp"

namespace dovetail::detail {

machine_graph::machine_graph(const machine& target)
    : parameters(&target),
      engine_of(target),
      memories{{}, {.capacity = target.memory, .copy_draw = target.memory_contention}},
      links{{memory_id::host, memory_id::device, &target.h2d},
            {memory_id::device, memory_id::host, &target.d2h}} {
  engines.reserve(target.engines.size());
  for (const engine& rules : target.engines) {
    const command_kind first = std::ranges::min(rules.runs);
    engines.push_back({.rules = &rules,
                       .memory = runs_on_gpu(first) ? memory_id::device : memory_id::host,
                       .capacity = capacity_of(rules, target),
                       .rank = static_cast<std::uint32_t>(first)});
  }
}

}  // namespace dovetail::detail
