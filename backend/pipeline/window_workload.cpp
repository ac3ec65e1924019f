// From the tasks of a window to the workload that a policy plans, and from its plan back.

#include <algorithm>
#include <cmath>
#include <ranges>

#include "dovetail/model/internal/buffers.hpp"
#include "dovetail/scheduler/internal/pieces.hpp"
#include "window_planner.hpp"

namespace dovetail::detail {
namespace {

using namespace std::chrono_literals;

/// It leaves out the staging of pageable memory, and waits for events.
std::vector<command> commands_of(const task_list& list, const queued_task& given, const estimates& known) {
  std::vector<command> chain;
  chain.reserve(given.steps.count);
  for (const queued_step& step : given.steps.in(list.steps)) {
    if (const auto* copy = std::get_if<copy_step>(&step))
      chain.push_back(
          {.kind = copy->is_output ? command_kind::d2h : command_kind::h2d, .bytes = {copy->bytes}});
    const kernel_load load = load_of(given, step);
    if (load.work == 0) continue;
    const double blocks =
        given.may_share_launches ? std::get<launch_step>(step).shape.blocks.count() : HUGE_VAL;
    chain.push_back({.share = std::min(1.0, blocks / std::max(1U, known.target().multiprocessors)),
                     .time = std::max<duration>(known.kernel_time(load), 1ns)});
  }
  if (chain.empty()) chain.push_back({.time = 1ns});
  // The planner merges only tasks of this form. The steps still run in their own order.
  if (given.may_share_copies) std::ranges::stable_sort(chain, {}, &command::kind);
  return chain;
}

task task_for(const task_list& list, const queued_task& given, const estimates& known) {
  task work{.name = given.label(),
            .commands = commands_of(list, given, known),
            .priority = given.priority,
            .memory = byte_count{given.failure ? 0 : given.device_bytes},
            .divisible = given.parts > 1 && given.device_bytes > 0,
            .mergeable = given.may_share_copies,
            .launches_apart = given.may_share_copies && !given.may_share_launches};
  work.device = given.device;
  for (const queued_buffer& each : given.buffers.in(list.buffers)) {
    if (each.handle != nullptr) work.accesses.push_back({each.handle->buffer, each.mode});
  }
  return work;
}

bool is_tiny(const task_list& list, const queued_task& given, const estimates& known) {
  return may_fuse(given) && std::ranges::all_of(given.steps.in(list.steps), [&](const queued_step& step) {
           const kernel_load load = load_of(given, step);
           return load.work == 0 || (known.has_timed(load.kernel) && known.kernel_time(load) <= 15us);
         });
}

planned_piece piece_for(const task& work, const task_window& next, const estimates& known) {
  planned_piece piece{.is_fetch = work.is_transfer && work.commands.front().kind == command_kind::h2d,
                      .placed = work.placed,
                      .device = work.device,
                      .peer = work.is_transfer ? work.commands.front().peer : std::nullopt};
  for (const task& job : jobs_in(work)) {
    if (!work.is_transfer) piece.tasks.push_back(static_cast<std::uint32_t>(job.source));
    for (const buffer_access& each : job.accesses) piece.stays.emplace_back(each.buffer, each.stay);
  }
  std::ranges::sort(piece.tasks);
  if (piece.tasks.size() != 1) return piece;
  const queued_task& whole = *next.tasks.at(piece.tasks.front());
  if (!work.source_name.empty())
    piece.share = static_cast<double>(memory_of(work).count) / static_cast<double>(whole.device_bytes);
  piece.is_tiny = !piece.placed && is_tiny(next.source->list, whole, known);
  return piece;
}

}  // namespace

workload workload_of(const task_window& next, std::vector<buffer> buffers, const estimates& known) {
  workload work{.origin = "pipeline", .buffers = std::move(buffers)};
  work.tasks.reserve(next.tasks.size());
  for (const queued_task* each : next.tasks) work.tasks.push_back(task_for(next.source->list, *each, known));
  for (const task_edge each : next.edges) work.tasks[each.to].after.push_back(each.from);
  if (!work.buffers.empty()) order_by_buffers(work);
  return work;
}

window_plan digest(const workload& planned, const task_window& next, const estimates& known) {
  const std::size_t devices = known.target().device_count();
  window_plan plan{.tasks = next.tasks.size(),
                   .reuses_memory = !planned.handovers.empty(),
                   .first_stays = std::vector<stay_id>(devices * planned.buffers.size(), no_stay),
                   .is_dropped = std::vector<bool>(devices * planned.buffers.size()),
                   .devices = devices};
  for (stay_id id = 0; const planned_stay& each : planned.stays) {
    if (each.is_initial) plan.first_stays[plan.replica_of(each.buffer, each.device)] = id;
    plan.is_dropped[plan.replica_of(each.buffer, each.device)] =
        each.is_evicted || planned.buffers[each.buffer].is_scratch;
    ++id;
  }
  std::vector<std::uint32_t> positions(planned.tasks.size());
  plan.pieces.reserve(planned.tasks.size());
  for (const task_id id : with_inputs_first(planned.tasks, {})) {
    positions[id] = static_cast<std::uint32_t>(plan.pieces.size());
    const task& work = planned.tasks[id];
    planned_piece& piece = plan.pieces.emplace_back(piece_for(work, next, known));
    plan.has_merges |= piece.tasks.size() > 1;
    for (const task_id earlier :
         std::span(work.after).first(work.commands.size() == 1 ? work.after.size() : 0))
      piece.after.push_back(positions[earlier]);
  }
  std::vector<bool> has_later_tile(next.tasks.size());
  for (planned_piece& each : std::views::reverse(plan.pieces)) {
    if (each.tasks.empty()) continue;
    each.is_last_tile = !has_later_tile[each.tasks.front()];
    has_later_tile[each.tasks.front()] = true;
  }
  return plan;
}

}  // namespace dovetail::detail
