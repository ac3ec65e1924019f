#include <algorithm>
#include <unordered_map>

#include "dovetail/analysis/internal/explanation.hpp"
#include "dovetail/model/internal/task_graph.hpp"

namespace dovetail::detail {
namespace {

/// The user's tasks behind each of the timeline's, as far as the workload has them.
std::vector<std::vector<task_id>> sources_in(const timeline& run, const workload& resolved) {
  std::unordered_map<std::string_view, task_id> ids;
  for (task_id id = 0; id < resolved.tasks.size(); ++id) ids.emplace(resolved.tasks[id].name, id);
  std::vector<std::vector<task_id>> sources(run.tasks.size());
  for (task_id id = 0; id < sources.size(); ++id) {
    const auto add = [&](const std::string& name) {
      if (const auto found = ids.find(name); found != ids.end()) sources[id].push_back(found->second);
    };
    if (const auto listed = run.sources.find(id); listed != run.sources.end()) {
      std::ranges::for_each(listed->second, add);
    } else {
      add(run.tasks[id]);
    }
  }
  return sources;
}

/// A piece may lack commands of its source, so where the positions do not agree, the kind decides. The
/// source is taken to have been cut evenly into its `tiles`.
void inherit_flags(task& piece, const task& source, std::uint64_t tiles) {
  for (std::size_t index = 0; index < piece.commands.size(); ++index) {
    command& own = piece.commands[index];
    const bool is_in_place = index < source.commands.size() && source.commands[index].kind == own.kind;
    const auto like = is_in_place ? source.commands.begin() + static_cast<std::ptrdiff_t>(index)
                                  : std::ranges::find(source.commands, own.kind, &command::kind);
    if (like == source.commands.end()) continue;
    own.pageable = like->pageable;
    own.whole_device = like->whole_device;
    if (like->sends.count > 0) {
      own.time = like->time / static_cast<std::int64_t>(tiles);
      own.sends = {like->sends.count / tiles};
      own.peer = like->peer;
    }
    if (!is_in_place || source.divisible) continue;
    own.time = like->time;
    own.pieces = like->pieces;
  }
}

bool uses_only_cpu(const task& piece) {
  return std::ranges::all_of(piece.commands,
                             [](const command& each) { return each.kind == command_kind::cpu; });
}

}  // namespace

workload recover_plan(const timeline& run, const workload& resolved) {
  workload plan{.origin = resolved.origin, .tasks = std::vector<task>(run.tasks.size())};
  for (const timeline_entry& entry : run.entries) plan.tasks[entry.ref.task].commands.emplace_back();
  for (const timeline_entry& entry : run.entries) {
    std::vector<command>& chain = plan.tasks[entry.ref.task].commands;
    if (entry.ref.index < chain.size()) chain[entry.ref.index] = {.kind = entry.kind, .bytes = entry.bytes};
  }

  const auto sources = sources_in(run, resolved);
  std::vector<std::uint64_t> pieces_on_gpu(resolved.tasks.size());
  for (task_id id = 0; id < sources.size(); ++id) {
    for (const task_id source : sources[id]) pieces_on_gpu[source] += uses_only_cpu(plan.tasks[id]) ? 0 : 1;
  }
  const std::vector<duration> known = times_known(resolved);
  for (task_id id = 0; id < sources.size(); ++id) {
    task& piece = plan.tasks[id];
    piece.name = run.tasks[id];
    byte_count memory;
    bool states_memory = false;
    for (const task_id source : sources[id]) {
      const task& whole = resolved.tasks[source];
      piece.arrival = std::max(piece.arrival, known[source]);
      const std::uint64_t tiles = std::max<std::uint64_t>(1, pieces_on_gpu[source]);
      inherit_flags(piece, whole, tiles);
      if (uses_only_cpu(piece) && !uses_only_cpu(whole)) continue;
      states_memory = states_memory || whole.memory.has_value();
      memory += {memory_of(whole).count / tiles};
    }
    if (states_memory) piece.memory = memory;
    if (id < run.copied.size() && run.copied[id] != no_buffer && !piece.commands.empty()) {
      piece.memory = byte_count{};
      piece.commands.front().pageable =
          run.copied[id] < resolved.buffers.size() && resolved.buffers[run.copied[id]].pageable;
    }
  }
  return plan;
}

task_service recover_service(const timeline& run, const workload& resolved) {
  const auto sources = sources_in(run, resolved);
  std::vector<duration> ends(resolved.tasks.size());
  for (const timeline_entry& entry : run.entries) {
    const duration end = run.is_rejected(entry.ref.task) ? duration::max() : entry.end;
    for (const task_id source : sources[entry.ref.task]) ends[source] = std::max(ends[source], end);
  }
  return service_of_all(ends, terms_of(resolved), run.makespan);
}

}  // namespace dovetail::detail
