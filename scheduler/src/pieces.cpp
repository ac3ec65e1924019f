#include "dovetail/scheduler/internal/pieces.hpp"

#include <ranges>

namespace dovetail::detail {
namespace {

bool is_tile_or_whole(const task& piece) {
  return piece.members.empty() && !piece.is_transfer && (!piece.use || piece.use->step == kernel_step::range);
}

}  // namespace

double cpu_share_of(const task& piece, const task& whole) {
  if (uses_gpu(piece) || !is_tile_or_whole(piece)) return 0;
  if (piece.use) return static_cast<double>(piece.use->count) / static_cast<double>(piece.use->size);
  return whole.cpu_time > duration{} ? to_us(piece.cpu_time.value()) / to_us(*whole.cpu_time) : 1;
}

std::vector<division> divisions_in(const workload& given, const workload& planned) {
  std::vector<division> all(given.tasks.size());
  for (const task& piece : planned.tasks) {
    if (!is_tile_or_whole(piece)) continue;
    division& parts = all[piece.source];
    ++(uses_gpu(piece) ? parts.on_gpu : parts.on_cpu);
    parts.cpu_share = std::min(1.0, parts.cpu_share + cpu_share_of(piece, given.tasks[piece.source]));
  }
  return all;
}

std::vector<std::vector<task_id>> pieces_by_source(const workload& planned, std::size_t sources) {
  std::vector<std::vector<task_id>> pieces(sources);
  for (task_id id = 0; id < planned.tasks.size(); ++id) {
    const task& piece = planned.tasks[id];
    if (piece.members.empty() && !piece.is_transfer) pieces[piece.source].push_back(id);
    for (const task& job : piece.members) pieces[job.source].push_back(id);
  }
  return pieces;
}

std::vector<bool> rejectable_tasks(const workload& resolved) {
  std::vector<bool> found(resolved.tasks.size());
  for (task_id id = 0; const task& each : resolved.tasks) {
    found[id++] = each.deadline && each.waits.empty() &&
                  std::ranges::all_of(each.commands, runs_on_gpu, &command::kind) &&
                  std::ranges::none_of(each.accesses, &buffer_access::writes);
  }
  for (const task& each : resolved.tasks) {
    for (const task_id earlier : each.after) found[earlier] = false;
    for (const event_wait& wait : each.waits) found[wait.on.task] = false;
  }
  return found;
}

std::vector<task_id> with_inputs_first(std::span<const task> tasks, std::span<const task_id> wanted) {
  std::vector<task_id> order;
  order.reserve(tasks.size());
  std::vector<bool> is_seen(tasks.size());
  std::vector<std::pair<task_id, bool>> stack;  // With whether its inputs have been placed.
  const auto add = [&](task_id root) {
    for (stack.emplace_back(root, false); !stack.empty();) {
      const auto [id, has_inputs] = stack.back();
      stack.pop_back();
      if (has_inputs) order.push_back(id);
      if (is_seen[id]) continue;
      is_seen[id] = true;
      stack.emplace_back(id, true);
      for (const task_id earlier : std::views::reverse(tasks[id].after)) stack.emplace_back(earlier, false);
    }
  };
  std::ranges::for_each(wanted, add);
  for (task_id id = 0; id < tasks.size(); ++id) add(id);
  return order;
}

}  // namespace dovetail::detail
