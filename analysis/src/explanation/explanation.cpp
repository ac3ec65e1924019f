#include <algorithm>

#include "explanation/parts.hpp"

namespace dovetail::detail {
namespace {

/// Goes back from the end, and keeps the times from which on each device's copies and kernels have been
/// counted.
overlap_achieved overlap_of_copies(const precedence& order) {
  overlap_achieved result;
  std::vector counted_from(max_devices, std::pair(order.run().makespan, order.run().makespan));
  for (const position at : std::views::reverse(order.by_end())) {
    const timeline_entry& entry = order[at];
    auto& [copies_from, kernels_from] = counted_from[entry.device];
    // Returns the time that the command adds to its own side.
    const auto count = [&](duration& own_from, duration other_from) {
      const duration end = std::min(entry.end, own_from);
      if (entry.start >= end) return duration{};
      own_from = entry.start;
      if (other_from < end) result.hidden += end - std::max(entry.start, other_from);
      return end - entry.start;
    };
    if (is_copy(entry.kind)) result.copying += count(copies_from, kernels_from);
    if (entry.kind == command_kind::kernel) count(kernels_from, copies_from);
  }
  return result;
}

/// Only the machine can tell for an engine that ran nothing.
bool is_on_gpu(engine_id id, const precedence& order, const machine* target) {
  const std::span<const position> own = order.starts_on(id);
  if (!own.empty() || target == nullptr)
    return std::ranges::any_of(own, [&](position at) { return runs_on_gpu(order[at].kind); });
  const auto unit =
      std::ranges::find_if(target->engines, [&name = order.run().engines[id]](const engine& each) {
        return each.name == name || each.name == without_device(name);
      });
  return unit != target->engines.end() && std::ranges::any_of(unit->runs, runs_on_gpu);
}

explanation explain_sorted(const timeline& run, explanation_context context, listing_limits most) {
  const holds held(run, context);
  explanation result{.overlap = overlap_of_copies(held.order())};
  for (std::size_t each = 0; each < run.engines.size(); ++each) {
    const auto id = static_cast<engine_id>(each);
    if (!is_on_gpu(id, held.order(), context.target)) continue;
    result.overlap.busy += result.engines.emplace_back(account_for(id, held, most.gaps)).busy;
  }
  add_critical_path(result, held, most.segments);
  result.queue_limits = costly_shared_queues(result.engines, held);
  result.links = use_of_links(run, held.planned(), context.target);
  return result;
}

}  // namespace

explanation explain(const timeline& run, explanation_context context, listing_limits most) {
  if (std::ranges::is_sorted(run.entries, {}, &timeline_entry::issued))
    return explain_sorted(run, context, most);

  const sorted_timeline sorted(run);
  explanation found = explain_sorted(sorted.run, context, most);
  const auto restore = [&](auto&... at) { ((at = at == nobody ? nobody : sorted.given_position[at]), ...); };
  for (path_segment& each : found.critical_path) restore(each.command);
  for (queue_wait& each : found.queue_waits) restore(each.waiting, each.behind);
  for (shared_queues& each : found.queue_limits) restore(each.longest.waiting, each.longest.behind);
  for (engine_account& account : found.engines) {
    for (idle_gap& gap : account.gaps)
      restore(gap.waiting, gap.blamed, gap.queued.waiting, gap.queued.behind);
  }
  return found;
}

}  // namespace dovetail::detail
