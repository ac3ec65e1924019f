// Whether a planned workload is the user's own work, in pieces that the workload permits.

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/task_graph.hpp"
#include "dovetail/model/internal/text.hpp"
#include "dovetail/scheduler/internal/pieces.hpp"

namespace dovetail::detail {
namespace {

using flaw = std::optional<std::string>;
using piece_lists = std::vector<std::vector<task_id>>;

/// Bytes, time or elements: whatever the pieces of a task must add up to.
std::vector<std::uint64_t> amounts_in(const task& work) {
  if (work.use) return {work.use->step == kernel_step::range ? work.use->count : 0};
  std::vector<std::uint64_t> amounts(command_kind_names.size());
  for (const command& each : work.commands)
    amounts[static_cast<std::size_t>(each.kind)] += each.bytes.count + each.time.count();
  return amounts;
}

/// Directly, or through a task that joins them.
bool runs_after_all(const task& piece, const std::vector<task_id>& earlier, const workload& planned) {
  return std::ranges::includes(piece.after, earlier) || std::ranges::any_of(piece.after, [&](task_id id) {
           return planned.tasks[id].is_transfer && std::ranges::includes(planned.tasks[id].after, earlier);
         });
}

flaw flaw_in_pieces(task_id source, const task& whole, const workload& planned, const piece_lists& pieces) {
  if (pieces[source].empty()) return "is not in the plan";
  if (pieces[source].size() > 1 && !whole.divisible) return "was divided, which it does not permit";
  std::vector<std::uint64_t> sum(amounts_in(whole).size());
  bool was_moved = false;
  for (const task_id id : pieces[source]) {
    const task& piece = planned.tasks[id];
    if (!piece.members.empty() && !whole.mergeable) return "was merged, which it does not permit";
    const task& part =
        piece.members.empty() ? piece : *std::ranges::find(piece.members, source, &task::source);
    if (part.use.has_value() != whole.use.has_value()) return "has pieces that do not add up to it";
    std::ranges::transform(sum, amounts_in(part), sum.begin(), std::plus<>());
    was_moved |= whole.cpu_time && !whole.use && piece.commands.front().kind == command_kind::cpu;
    if (piece.arrival < whole.arrival) return "is planned before it arrives";
    const auto is_kept = [&](task_id earlier) { return runs_after_all(piece, pieces[earlier], planned); };
    if (piece.waits.size() < whole.waits.size() || !std::ranges::all_of(whole.after, is_kept))
      return "has lost a dependency";
    if (!whole.divisible && !whole.cpu_time && sum == amounts_in(whole) &&
        (part.commands != whole.commands || part.memory != whole.memory))
      return "was altered";
  }
  return was_moved || sum == amounts_in(whole) ? std::nullopt : flaw("has pieces that do not add up to it");
}

flaw flaw_in_form(const workload& resolved, const workload& planned) try {
  check_task_graph(planned);
  const auto has_no_source = [&](const task& part) { return part.source >= resolved.tasks.size(); };
  for (const task& piece : planned.tasks) {
    if (has_no_source(piece) || std::ranges::any_of(piece.members, has_no_source))
      return fmt::format("task {} is part of no task of the workload", quote(piece.name));
  }
  if (std::ranges::is_sorted(planned.tasks, {}, &task::arrival)) return std::nullopt;
  return "its tasks are not in the order of their arrival";
} catch (const input_error& error) {
  return error.what();
}

flaw missing_transfer(const workload& resolved, const workload& planned) {
  const std::vector<division> sides = divisions_in(resolved, planned);
  std::vector<int> copies_for(resolved.tasks.size());
  for (const task& piece : planned.tasks)
    copies_for[piece.source] += piece.is_transfer && uses_gpu(piece) ? 1 : 0;
  for (const data_edge& edge : resolved.data) {
    const double crossing = std::abs(sides[edge.from].cpu_share - sides[edge.to].cpu_share);
    if (crossing * static_cast<double>(edge.bytes.count) >= 1 && --copies_for[edge.to] < 0)
      return fmt::format("task {} lacks a copy of its data", quote(resolved.tasks[edge.to].name));
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> flaw_in_plan(const workload& resolved, const workload& planned) {
  if (flaw found = flaw_in_form(resolved, planned)) return found;
  const piece_lists pieces = pieces_by_source(planned, resolved.tasks.size());
  for (task_id source = 0; source < pieces.size(); ++source) {
    if (const flaw found = flaw_in_pieces(source, resolved.tasks[source], planned, pieces))
      return fmt::format("task {} {}", quote(resolved.tasks[source].name), *found);
  }
  return missing_transfer(resolved, planned);
}

}  // namespace dovetail::detail
