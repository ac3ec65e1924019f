#include "dovetail/model/internal/machine_graph.hpp"

namespace dovetail::detail {

machine_graph::machine_graph(const machine& target)
    : parameters(&target),
      engine_of(target),
      resources{target.memory_contention.value_or(0),
                target.is_plain() ? nullptr : std::make_shared<const route_table>(target)},
      engines(engine_of.size() - 1) {
  const std::size_t devices = target.device_count();
  for (const device_id id : device_ids(devices)) {
    latencies.insert(latencies.end(), {target.h2d.latency, target.d2h.latency});
    for (const engine& rules : target.engines) {
      const command_kind first = std::ranges::min(rules.runs);
      engines[engine_of.on(id, first)] = {.rules = &rules,
                                          .device = is_on_each_device(rules, target) ? id : device_id{0},
                                          .capacity = capacity_of(rules, target),
                                          .rank = static_cast<std::uint32_t>(first)};
    }
  }
  latencies.resize((2 + devices) * devices, target.peer.value_or(peer_link{}).latency);
}

}  // namespace dovetail::detail
