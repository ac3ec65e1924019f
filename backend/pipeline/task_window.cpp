#include "task_window.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace dovetail::detail {
namespace {

/// Sharing gains no more beyond this, and the engines need several groups to overlap.
constexpr byte_count largest_group = mebibytes(8);

double slots_taken_by(const queued_task& next, const window_rules& rules) {
  constexpr double most_small_tasks = 1'024;
  constexpr double most_without_buffers = 256;
  const auto slots = static_cast<double>(rules.slots);
  if (next.device_bytes > rules.budget)
    return HUGE_VAL;  // A policy that cannot tile it must not fail others too.
  if (next.handle_bytes > 0 && rules.is_short_of_memory) return 0;
  if (next.device_bytes == 0 && (next.handle_bytes > 0 || may_fuse(next)))
    return std::min(1.0, slots / most_without_buffers);
  if (!next.may_share_copies || !rules.policy_merges) return 1;
  return std::min(
      1.0, std::max(slots / most_small_tasks, static_cast<double>(next.device_bytes) / largest_group.count));
}

/// Copies of a handle's data know nothing of the tasks that used its memory before it was tracked, so those
/// must have finished.
bool may_use_handles(const task_window& cut, const queued_task& next, const window_rules& rules) {
  for (const queued_buffer& each : next.buffers.in(cut.source->list.buffers)) {
    if (each.handle == nullptr || !each.handle->is_new || !each.handle->is_tracked) continue;
    const address_range own = range_of(each.handle->host.first, each.handle->host.extent());
    const auto overlaps = [&](const host_access& other) {
      return other.range.first < own.end && own.first < other.range.end;
    };
    if (std::ranges::any_of(cut.accesses, overlaps) || rules.is_in_use(own)) return false;
    each.handle->is_new = false;
    rules.on_first_use(*each.handle, next.position);
  }
  return true;
}

void add_task(task_window& cut, queued_task& next, std::span<const host_access> accesses,
              std::uint64_t window_number) {
  for (const host_access& each : accesses)
    cut.accesses.emplace_back(each).task = static_cast<std::uint32_t>(cut.tasks.size());
  cut.footprint.add(accesses);
  cut.first_accesses.push_back(cut.accesses.size());
  cut.tasks.push_back(&next);
  cut.own_bytes += bytes_in_group(next);
  cut.largest_own = std::max(cut.largest_own, bytes_in_group(next));
  cut.largest_task = std::max(cut.largest_task, next.device_bytes + next.handle_bytes);
  if (next.handle_bytes == 0) return;
  for (const queued_buffer& each : next.buffers.in(cut.source->list.buffers)) {
    if (each.handle == nullptr || std::exchange(each.handle->window, window_number) == window_number)
      continue;
    each.handle->buffer = static_cast<buffer_id>(cut.handles.size());
    cut.handles.push_back(each.handle);
    cut.handle_bytes += round_up(each.bytes, buffer_alignment);
  }
}

void sort_edges(std::vector<task_edge>& edges) {
  std::ranges::sort(edges);
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
}

void add_edges(task_window& cut) {
  if (cut.tasks.size() < 2) return;
  if (cut.footprint.may_have_conflicts()) add_conflicts(cut.accesses, false, cut.host_edges);
  sort_edges(cut.host_edges);
  cut.edges = cut.host_edges;
  add_conflicts(cut.accesses, true, cut.edges);
  for (std::uint32_t later = 0; later < cut.tasks.size(); ++later) {
    for (const std::uint64_t position : cut.tasks[later]->inputs.in(cut.source->list.inputs)) {
      if (position < cut.tasks.front()->position) continue;
      const auto earlier = std::ranges::lower_bound(cut.tasks, position, {}, &queued_task::position);
      cut.edges.push_back({later, static_cast<std::uint32_t>(earlier - cut.tasks.begin())});
    }
  }
  sort_edges(cut.edges);
}

}  // namespace

std::size_t bytes_in_group(const queued_task& member) {
  const std::size_t in_tables =
      member.bytes.count + (argument_alignment + sizeof(job_entry)) * member.steps.count;
  const bool is_small = member.may_share_launches && member.device_bytes <= largest_group.count;
  return member.device_bytes + (is_small ? round_up(in_tables, buffer_alignment) : 0);
}

bool may_fuse(const queued_task& next) {
  return next.only_launches && next.parts == 0 &&
         (next.handle_bytes > 0 || next.inputs.count > 0 || (next.extras && !next.extras->loans.empty()));
}

task_window cut_window(batch& from, const window_rules& rules, driver& calls) {
  task_window cut{.source = &from};
  access_finder finder(from.list, calls);
  double slots_filled = 0;
  cut.accesses.reserve(std::min<std::size_t>(from.list.steps.size(), 16'384));
  for (; from.planned < from.list.tasks.size(); ++from.planned) {
    queued_task& next = from.list.tasks[from.planned];
    from.list.prefetch_task(from.planned + 2);
    if (next.kind != entry_kind::task) {
      cut.requests.push_back(&next);
      if (next.kind == entry_kind::release) continue;
      ++from.planned;
      break;
    }
    slots_filled += slots_taken_by(next, rules);
    const bool is_full =
        slots_filled > static_cast<double>(rules.slots) + 1e-6 || cut.largest_task > rules.budget;
    if ((is_full && !cut.tasks.empty()) || !may_use_handles(cut, next, rules)) break;
    add_task(cut, next, finder.accesses_of(next), rules.number);
  }
  add_edges(cut);
  return cut;
}

}  // namespace dovetail::detail
