#include "dovetail/model/internal/program.hpp"

namespace dovetail::detail {
namespace {

void lower_copy(operation& lowered, const command& what, const machine_graph& graph) {
  const link_direction& rates = link_for(*graph.parameters, what.kind);
  lowered.way = what.kind == command_kind::h2d ? route_in : route_out;
  lowered.call = graph.parameters->host.copy + what.call;
  if (what.pieces > 0) lowered.call += rates.batching_time(what);
  if (what.pageable) lowered.call += rates.staging_time(what);
  lowered.contention = rates.rate_duplex(what).bytes_per_second / rates.rate_alone(what).bytes_per_second;
  lowered.takes_no_engine = travels_with_kernels(*graph.parameters, what);
  if (lowered.takes_no_engine) lowered.queue_engine = graph.engine_of(command_kind::kernel);
  if (rates.holds_host(what)) lowered.wait = host_wait::own_end;
}

/// As on a plain machine.
operation lower_plainly(const command& what, const machine_graph& graph) {
  const machine& target = *graph.parameters;
  const engine_id unit = graph.engine_of(what.kind);
  operation lowered{.alone = time_alone(target, what),
                    .engine = unit,
                    .queue_engine = unit,
                    .resource = resource_of(what.kind),
                    .memory_bound = what.memory_bound};
  switch (what.kind) {
    case command_kind::h2d:
    case command_kind::d2h:
      lower_copy(lowered, what, graph);
      break;
    case command_kind::kernel:
    case command_kind::memset:
    case command_kind::d2d:
      lowered.call = target.host.launch + what.call;
      lowered.waves = static_cast<std::uint16_t>(std::min<std::uint32_t>(what.waves, most_simulated_waves));
      if (target.memory_contention) lowered.contention = memory_demand(target, what);
      break;
    case command_kind::wait:
      lowered.call = what.call;
      lowered.takes_no_engine = true;
      return lowered;
    case command_kind::cpu:
      lowered.call = target.host.cpu_call;
      lowered.contention = what.link_drag;
      break;
    case command_kind::host:
      lowered.call = what.time;
      return lowered;  // The issuing thread is no engine with a capacity.
    case command_kind::sync:
      lowered.call = target.host.sync;
      lowered.wait = what.whole_device ? host_wait::device : host_wait::stream;
      return lowered;
  }
  lowered.parts =
      static_cast<std::int32_t>(target.engines[unit].runs_waves ? blocks_of(what, target) : parts_of(what));
  return lowered;
}

[[gnu::noinline]] void move_to_device(operation& lowered, const command& what, const machine_graph& graph,
                                      device_id on) {
  const machine& target = *graph.parameters;
  lowered.alone = time_alone(target, what, on);
  lowered.engine = graph.engine_of.on(on, what.kind);
  lowered.queue_engine =
      lowered.takes_no_engine ? graph.engine_of.on(on, command_kind::kernel) : lowered.engine;
  const std::optional<route> way = route_of(target, what, on);
  if (!way) return;
  lowered.way = graph.resources.routes->id_of(*way);
  const bandwidth rate{graph.resources.routes->rate_of(lowered.way)};
  lowered.sends = !lowered.is_copy();
  if (lowered.sends) {
    lowered.contention =
        std::max(to_us(rate.time_for(what.sends)), 1e-6) / std::max(to_us(lowered.alone), 1e-6);
  } else {
    const link_direction& link = link_for(target, what.kind);
    const bandwidth most = link.holds_host(what) ? link.pageable.value_or(rate) : rate;
    lowered.contention = std::min(1.0, most.bytes_per_second / rate.bytes_per_second);
  }
}

}  // namespace

[[gnu::flatten]] operation lower(const command& what, const machine_graph& graph, device_id on) {
  operation lowered = lower_plainly(what, graph);
  if (graph.resources.routes) move_to_device(lowered, what, graph, on);
  return lowered;
}

program::program(const workload& work, const machine_graph& graph)
    : number_(work), first_input_(number_.size() + 1) {
  operations_.reserve(number_.size());
  inputs_.reserve(number_.size());
  for (task_id id = 0, next = 1; id < work.tasks.size(); ++id) {
    for (command_ref ref{id, 0}; const command& what : work.tasks[id].commands) {
      operations_.push_back(lower(what, graph, work.tasks[id].device.value_or(0)));
      for_each_predecessor(work, ref, [&](command_ref input) { inputs_.push_back(id_of(input)); });
      first_input_[next++] = static_cast<std::uint32_t>(inputs_.size());
      ++ref.index;
    }
  }
}

}  // namespace dovetail::detail
