// Joins the workloads of a job's GPUs into one, on a machine with a device for each.

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_map>

#include <fmt/core.h>

#include "dovetail/analysis/internal/traced_program.hpp"
#include "dovetail/model/files.hpp"
#include "dovetail/model/internal/engines.hpp"
#include "dovetail/model/internal/task_graph.hpp"
#include "traces/iterations.hpp"

namespace dovetail::detail {
namespace {

/// That of the first GPU with most engines, and the quickest launch of all.
machine machine_of_job(std::span<const traced_program> programs, bool gives_sizes) {
  machine target =
      with_devices(std::ranges::max_element(
                       programs, {}, [](const traced_program& each) { return each.target.engines.size(); })
                       ->target,
                   programs.size());
  for (std::size_t gpu = 0; const traced_program& each : programs) {
    target.host.launch = target.host.copy = std::min(target.host.launch, each.target.host.launch);
    if (gives_sizes && each.target.h2d.alone != target.h2d.alone)
      target.devices[gpu].h2d = each.target.h2d.alone;
    if (gives_sizes && each.target.d2h.alone != target.d2h.alone)
      target.devices[gpu].d2h = each.target.d2h.alone;
    ++gpu;
  }
  return target;
}

/// Puts a `wait` before each collective that meets others. It ends when that GPU has reached the collective.
void mark_arrivals(traced_program& program, duration handoff) {
  std::vector<position> places(program.steps.size() + 1);
  for (position at = 0, next = 0; at < places.size(); ++at)
    places[at] = (next += at < program.steps.size() && program.steps[at].meeting ? 2 : 1) - 1;
  for (position& bound : program.iterations) bound = bound == 0 ? 0 : places[bound - 1] + 1;
  places.pop_back();
  move_steps(program, places);
  for (const position at : places) {
    program_step& collective = program.steps[at];
    if (!collective.meeting) continue;
    program_step& arrival = program.steps[at - 1] = collective;
    arrival.what = {.kind = command_kind::wait};
    arrival.in_graph = graph_place::none;
    collective.what.is_collective = true;
    collective.what.time = std::max<duration>(collective.what.time - handoff, std::chrono::nanoseconds{1});
    collective.unstaging = {};
    collective.syncs.clear();
    collective.host = collective.call = {collective.call.end, collective.call.end};
    collective.waits = {at - 1};
  }
}

/// A command in the workload of one GPU.
struct job_ref {
  std::size_t gpu = 0;
  command_ref ref;
};

class workload_joiner {
public:
  workload_joiner(std::span<const traced_program> programs, workload_options options)
      : result_{.target = machine_of_job(programs, options.gives_sizes)} {
    const machine& target = result_.target;
    for (traced_program program : programs) {
      for (program_step& step : program.steps)
        step.call.end += program.target.host.launch - target.host.launch;
      program.target.host.launch = target.host.launch;
      const engine& compute = target.engines[engine_for(target, command_kind::kernel)];
      mark_arrivals(program, compute.peer_handoff);
      add_part(program, to_workload(program, options));
    }
    for (std::size_t gpu = 0; gpu < parts_.size(); ++gpu) {
      for (const auto& [waiter, awaited] : parts_[gpu].own.waits_elsewhere) {
        if (const auto found = commands_.find(awaited); found != commands_.end())
          add_wait({gpu, waiter}, found->second);
      }
    }
    for (const auto& [number, members] : meetings_) {
      for (const job_ref& waiter : members.collectives) {
        for (const job_ref& arrival : members.arrivals) add_wait(waiter, arrival);
      }
    }
  }

  imported_program join() && {
    for (part* next = choose_next(); next != nullptr; next = choose_next()) take_task_of(*next);
    result_.work.origin = parts_.front().own.work.origin;
    result_.work.machine_json = to_json(result_.target);
    result_.traced.engines = names_of_engines(result_.target);
    result_.traced.dependencies = dependencies_in(result_.traced, result_.work);
    return std::move(result_);
  }

private:
  struct part {
    imported_program own;
    std::vector<task_id> ids;  ///< In the result, of its tasks that have been taken.
    std::size_t next_entry = 0;
    std::multimap<task_id, std::pair<std::uint32_t, job_ref>>
        waits;  ///< For other GPUs, with the waiter's index.
  };

  struct meeting {
    std::vector<job_ref> arrivals;
    std::vector<job_ref> collectives;
  };

  void add_part(const traced_program& program, imported_program own) {
    std::unordered_map<const gpu_operation*, std::size_t> meeting_of;
    for (const program_step& step : program.steps) {
      if (step.meeting) meeting_of[step.traced] = *step.meeting;
    }
    for (std::size_t at = 0; at < own.operations.size(); ++at) {
      const timeline_entry& entry = own.traced.entries[at];
      const job_ref ref{parts_.size(), entry.ref};
      commands_[own.operations[at]] = ref;
      if (const auto found = meeting_of.find(own.operations[at]); found != meeting_of.end()) {
        meeting& members = meetings_[found->second];
        (entry.kind == command_kind::wait ? members.arrivals : members.collectives).push_back(ref);
      }
    }
    parts_.push_back({std::move(own)});
  }

  void add_wait(job_ref waiter, job_ref awaited) {
    if (waiter.gpu != awaited.gpu)
      parts_[waiter.gpu].waits.emplace(waiter.ref.task, std::pair(waiter.ref.index, awaited));
  }

  [[nodiscard]] bool is_taken(job_ref command) const {
    return command.ref.task < parts_[command.gpu].ids.size();
  }

  /// The part whose next task was issued first, among those that wait for nothing still to be taken. Null at
  /// the end.
  [[nodiscard]] part* choose_next() {
    part* best = nullptr;
    std::pair<bool, duration> best_rank;
    for (part& each : parts_) {
      if (each.next_entry == each.own.traced.entries.size()) continue;
      const auto [first, last] = each.waits.equal_range(each.ids.size());
      const std::pair rank(
          !std::all_of(first, last, [&](const auto& wait) { return is_taken(wait.second.second); }),
          each.own.traced.entries[each.next_entry].issued);
      if (best == nullptr || rank < best_rank) std::tie(best, best_rank) = std::pair(&each, rank);
    }
    return best;
  }

  /// Each GPU's busiest thread has the GPU's number, and the others come behind those as far as there are
  /// any.
  [[nodiscard]] thread_id thread_for(std::size_t gpu, std::optional<thread_id> side) const {
    const std::size_t number = gpu + parts_.size() * side.value_or(0);
    return static_cast<thread_id>(number <= max_thread ? number : gpu);
  }

  /// A wait for a task that is not taken yet would close a circle, so it is left out.
  void take_task_of(part& from) {
    const auto gpu = static_cast<device_id>(&from - parts_.data());
    const task_id old_id = from.ids.size();
    const task_id id = from.ids.emplace_back(result_.work.tasks.size());
    task& work = result_.work.tasks.emplace_back(std::move(from.own.work.tasks[old_id]));
    work.name = fmt::format("gpu{} {}", gpu, work.name);
    work.device = gpu;
    work.thread = thread_for(gpu, work.thread);
    for (event_wait& wait : work.waits) wait.on.task = from.ids[wait.on.task];
    for (auto [wait, last] = from.waits.equal_range(old_id); wait != last; ++wait) {
      const auto [index, awaited] = wait->second;
      if (is_taken(awaited))
        work.waits.push_back({index, {parts_[awaited.gpu].ids[awaited.ref.task], awaited.ref.index}});
    }
    result_.traced.tasks.push_back(work.name);
    for (std::size_t count = 0; count < work.commands.size(); ++count, ++from.next_entry) {
      timeline_entry& entry = result_.traced.entries.emplace_back(from.own.traced.entries[from.next_entry]);
      entry.ref.task = id;
      entry.device = gpu;
      entry.thread = work.thread;
      entry.engine = engine_of_.on(gpu, entry.kind);
      result_.traced.makespan = std::max(result_.traced.makespan, entry.end);
      result_.operations.push_back(from.own.operations[from.next_entry]);
    }
  }

  imported_program result_;
  engine_table engine_of_{result_.target};
  std::vector<part> parts_;
  std::unordered_map<const gpu_operation*, job_ref> commands_;
  std::map<std::size_t, meeting> meetings_;
};

}  // namespace

imported_program to_workload(std::span<const traced_program> programs, workload_options options) {
  return programs.size() == 1 ? to_workload(programs.front(), options)
                              : workload_joiner(programs, options).join();
}

}  // namespace dovetail::detail
