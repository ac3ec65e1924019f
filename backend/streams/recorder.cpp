#include "dovetail/backend/detail/recorder.hpp"

#include <algorithm>
#include <map>
#include <thread>
#include <unordered_set>

#include "dovetail/model/files.hpp"
#include "dovetail/model/internal/engines.hpp"
#include "dovetail/model/internal/file_io.hpp"
#include "dovetail/model/internal/task_graph.hpp"

namespace dovetail {
namespace detail {
namespace {

void make_names_unique(workload& work) {
  std::unordered_set<std::string> taken;
  for (std::size_t at = 0; at < work.tasks.size(); ++at) {
    std::string& name = work.tasks[at].name;
    while (!taken.insert(name).second) name += '.' + std::to_string(at);
  }
}

/// From positions to ids. A task that has failed or is still running is not in the recording.
void renumber_inputs(task& work, const std::map<std::uint64_t, task_id>& id_at, task_id own) {
  const auto id_of = [&](std::uint64_t position) {
    return id_at.contains(position) ? id_at.at(position) : own;
  };
  for (task_id& earlier : work.after) earlier = id_of(earlier);
  for (event_wait& wait : work.waits) wait.on.task = id_of(wait.on.task);
  std::erase(work.after, own);
  std::erase_if(work.waits, [&](const event_wait& wait) { return wait.on.task == own; });
  std::ranges::sort(work.after);
  work.after.erase(std::unique(work.after.begin(), work.after.end()), work.after.end());
}

}  // namespace

machine assumed_machine(const gpu_properties& card) {
  using enum command_kind;
  using namespace std::chrono_literals;
  const link_direction link{.alone = {25e9}, .latency = 2us};
  machine target{.name = "assumed",
                 .description = "Round figures for " + card.name + "; not calibrated",
                 .h2d = link,
                 .d2h = link,
                 .device_bandwidth = {5e11},
                 .multiprocessors = card.multiprocessors,
                 .memory = card.memory,
                 .host = {.launch = 5us, .copy = 2us}};
  if (card.copies_both_ways) {
    target.engines = {{"h2d", {h2d}}, {"compute", {kernel, memset, d2d}}, {"d2h", {d2h}}};
  } else {
    target.engines = {{"copy", {h2d, d2h}}, {"compute", {kernel, memset, d2d}}};
  }
  // More threads than this copy no faster.
  target.engines.push_back({"cpu", {cpu}, std::clamp(std::thread::hardware_concurrency() / 2, 1U, 8U)});
  return target;
}

recording recorder::finish(const machine& target, const std::string& policy) const {
  const duration origin = tasks_.empty() ? duration{} : tasks_.begin()->second.work.arrival;

  recording made{.work = {.origin = "recording"},
                 .run = {.source = "cuda", .version = DOVETAIL_VERSION, .policy = policy}};
  timeline& commands = made.run.commands;
  const engine_table engine_of(target);
  std::map<std::uint64_t, task_id> id_at;
  for (const auto& [position, each] : tasks_) {
    const task_id id = id_at[position] = made.work.tasks.size();
    task& work = made.work.tasks.emplace_back(each.work);
    work.arrival -= origin;
    renumber_inputs(work, id_at, id);
    for (timeline_entry entry : each.entries) {
      entry.ref.task = id;
      entry.engine = engine_of.on(entry.device, entry.kind);
      // The GPU's clock is tied to the host's only within microseconds.
      const duration shift = std::max(duration{}, entry.issued - entry.start) - origin;
      entry.issued -= origin;
      entry.start += shift;
      entry.end += shift;
      commands.makespan = std::max(commands.makespan, entry.end);
      commands.entries.push_back(entry);
    }
  }
  make_names_unique(made.work);
  for (const timeline_entry& each : commands.entries) {
    if (!moves_bytes(each.kind)) made.work.tasks[each.ref.task].commands[each.ref.index].time = each.length();
  }
  std::ranges::stable_sort(commands.entries, {}, &timeline_entry::issued);
  commands.dependencies = dependencies_in(commands, made.work);
  for (const task& each : made.work.tasks) commands.tasks.push_back(each.name);
  commands.engines = names_of_engines(target);
  made.run.makespan = commands.makespan;
  made.run.workload_json = to_json(made.work);
  made.run.machine_json = to_json(target);
  return made;
}

}  // namespace detail

void recording::save(const std::string& workload_path, const std::string& run_path) const {
  detail::check_writable(run_path);
  write_file(workload_path, to_json(work));
  write_file(run_path, to_json(run));
}

}  // namespace dovetail
