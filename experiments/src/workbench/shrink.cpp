#include "experiments/src/workbench/shrink.hpp"

#include <algorithm>

#include "dovetail/model/files.hpp"

namespace dovetail::experiments {
namespace {

constexpr duration round_time = std::chrono::microseconds{100};
constexpr byte_count round_size = mebibytes(1);

void drop_command(workload& work, command_ref gone) {
  std::vector<command>& chain = work.tasks[gone.task].commands;
  chain.erase(chain.begin() + gone.index);
  for (task_id id = 0; id < work.tasks.size(); ++id) {
    std::vector<event_wait>& waits = work.tasks[id].waits;
    std::erase_if(waits, [&](const event_wait& wait) {
      return wait.on == gone || command_ref{id, wait.index} == gone;
    });
    for (event_wait& wait : waits) {
      if (id == gone.task && wait.index > gone.index) --wait.index;
      if (wait.on.task == gone.task && wait.on.index > gone.index) --wait.on.index;
    }
  }
}

// The ways to simplify a task and a command. Each leads toward a form that none changes, so shrinking ends.
constexpr auto task_steps = std::to_array<void (*)(task&)>({
    [](task& each) { each.after.clear(); },
    [](task& each) { each.waits.clear(); },
    [](task& each) { each.accesses.clear(); },
    [](task& each) { each.arrival = {}; },
    [](task& each) { each.arrival = each.arrival > duration{} ? round_time : duration{}; },
    [](task& each) { each.deadline.reset(); },
    [](task& each) { each.priority = 0; },
    [](task& each) { each.stream.reset(); },
    [](task& each) { each.thread.reset(); },
    [](task& each) { each.device.reset(); },
    [](task& each) { each.urgent = false; },
    [](task& each) { each.is_graph = false; },
    [](task& each) { each.divisible = false; },
    [](task& each) { each.mergeable = false; },
    [](task& each) { each.cpu_time.reset(); },
    [](task& each) {
      if (!each.use) return;
      each.use = {};
      each.commands = {{.kind = command_kind::h2d, .bytes = round_size},
                       {.kind = command_kind::kernel, .time = round_time},
                       {.kind = command_kind::d2h, .bytes = round_size}};
    },
});
constexpr auto command_steps = std::to_array<void (*)(command&)>({
    [](command& what) { what = {.kind = what.kind, .bytes = what.bytes, .time = what.time}; },
    [](command& what) { what.bytes = moves_bytes(what.kind) ? round_size : byte_count{}; },
    [](command& what) { what.time = what.time > duration{} ? round_time : duration{}; },
});

/// Returns the workloads that are one step simpler, the largest steps first. Some may be no different.
std::vector<workload> simpler_than(const workload& work) {
  std::vector<workload> found;
  for (task_id id = 0; id < work.tasks.size() && work.tasks.size() > 1; ++id)
    found.push_back(without_task(work, id));
  found.emplace_back(work).data.clear();
  if (std::ranges::all_of(work.tasks, [](const task& each) { return each.accesses.empty(); }))
    found.emplace_back(work).buffers.clear();
  for (task_id id = 0; id < work.tasks.size(); ++id) {
    for (const auto step : task_steps) step(found.emplace_back(work).tasks[id]);
    const std::size_t length = work.tasks[id].commands.size();
    for (std::uint32_t index = 0; index < length; ++index) {
      if (length > 1) drop_command(found.emplace_back(work), {id, index});
      for (const auto step : command_steps) step(found.emplace_back(work).tasks[id].commands[index]);
    }
  }
  return found;
}

}  // namespace

workload without_task(workload work, task_id gone) {
  const auto close_up = [&](task_id& id) { id -= id > gone ? 1 : 0; };
  work.tasks.erase(work.tasks.begin() + static_cast<std::ptrdiff_t>(gone));
  for (task& each : work.tasks) {
    std::erase(each.after, gone);
    std::ranges::for_each(each.after, close_up);
    std::erase_if(each.waits, [&](const event_wait& wait) { return wait.on.task == gone; });
    for (event_wait& wait : each.waits) close_up(wait.on.task);
  }
  std::erase_if(work.data, [&](const data_edge& edge) { return edge.from == gone || edge.to == gone; });
  for (data_edge& edge : work.data) {
    close_up(edge.from);
    close_up(edge.to);
  }
  return work;
}

workload shrink(workload work, const std::function<bool(const workload&)>& still) {
  for (;;) {
    const std::string as_it_is = to_json(work);
    std::vector<workload> trials = simpler_than(work);
    const auto kept = std::ranges::find_if(
        trials, [&](const workload& trial) { return to_json(trial) != as_it_is && still(trial); });
    if (kept == trials.end()) return work;
    work = std::move(*kept);
  }
}

}  // namespace dovetail::experiments
