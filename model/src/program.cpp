#include "dovetail/model/internal/program.hpp"

#include "dovetail/model/internal/task_graph.hpp"

namespace dovetail::detail {

operation lower(const command& what, const machine& target, const engine_table& engine_of) {
  operation lowered{.alone = time_alone(target, what),
                    .engine = engine_of(what.kind),
                    .kind = what.kind,
                    .memory_bound = what.memory_bound};
  switch (what.kind) {
    case command_kind::h2d:
    case command_kind::d2h: {
      const link_direction& link = link_for(target, what.kind);
      lowered.latency = link.latency;
      lowered.call = target.host.copy + what.call + (what.pageable ? link.staging_time(what) : duration{});
      lowered.contention = link.rate_duplex(what).bytes_per_second / link.rate_alone(what).bytes_per_second;
      lowered.is_small = link.is_small(what);
      lowered.holds_host = link.holds_host(what);
      break;
    }
    case command_kind::kernel:
    case command_kind::memset:
    case command_kind::d2d:
      lowered.call = target.host.launch + what.call;
      if (target.memory_contention) lowered.contention = memory_demand(target, what);
      break;
    case command_kind::cpu:
      lowered.contention = what.link_drag;
      break;
    case command_kind::host:
    case command_kind::sync:
      return lowered;  // The issuing thread is no engine with a capacity.
  }
  lowered.parts = static_cast<std::int32_t>(
      target.engines[lowered.engine].runs_waves ? blocks_of(what, target) : parts_of(what));
  return lowered;
}

program::program(const workload& work, const machine& target) : first_of_task_{0}, first_input_{0} {
  first_of_task_.reserve(work.tasks.size() + 1);
  for (const task& each : work.tasks)
    first_of_task_.push_back(first_of_task_.back() + static_cast<operation_id>(each.commands.size()));
  operations_.reserve(first_of_task_.back());
  first_input_.reserve(first_of_task_.back() + 1);
  inputs_.reserve(first_of_task_.back());

  const engine_table engine_of(target);
  for (task_id id = 0; id < work.tasks.size(); ++id) {
    for (command_ref ref{id, 0}; const command& what : work.tasks[id].commands) {
      operations_.push_back(lower(what, target, engine_of));
      for_each_predecessor(work, ref, [&](command_ref input) { inputs_.push_back(id_of(input)); });
      first_input_.push_back(static_cast<std::uint32_t>(inputs_.size()));
      ++ref.index;
    }
  }
}

}  // namespace dovetail::detail
