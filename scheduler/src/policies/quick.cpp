// The pipeline's default. Works where planning must cost next to nothing. Fails to find what only a
// simulation shows, such as which layers of a cycle should stay on the device.

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "dovetail/model/internal/buffers.hpp"
#include "ordering/blocked_orders.hpp"
#include "ordering/depths.hpp"
#include "ordering/methods.hpp"
#include "policies/built_in.hpp"
#include "policies/laned_policy.hpp"
#include "tiling.hpp"

namespace dovetail::detail {
namespace {

using namespace std::chrono_literals;

/// A copy of this size runs at nearly the link's full rate, so smaller tiles gain only overlap.
constexpr byte_count ample_size = mebibytes(8);

/// A batch of few tasks gets tiles, so that the engines have enough to overlap.
void tile_large_tasks(planner& waiting) {
  constexpr std::size_t enough_pieces = 32;
  const std::vector<task_id> tasks = waiting.tasks();
  for (const task_id id : tasks) {
    if (!waiting.can_tile(id)) continue;
    const std::size_t to_overlap =
        std::min(enough_pieces / tasks.size(), 2 * memory_of(waiting[id]).count / ample_size.count);
    const std::size_t chunks =
        std::max(to_overlap, fewest_chunks_for(waiting[id], waiting.buffers(), waiting.target()));
    if (chunks > 1) waiting.tile(id, {std::vector<double>(chunks, 1)});
  }
}

/// Kernels that keep their own launches run one after another, which only short ones can afford.
bool gains_from_merging(const planner& waiting, task_id id) {
  return waiting.can_merge(id) && (!waiting[id].launches_apart || job_for(waiting, id).compute() <= 50us);
}

/// Each group costs its calls, and the first and the last overlap nothing. The sum is least at a square root.
std::size_t jobs_in_a_group(const planner& waiting, std::span<const task_id> jobs) {
  const double calls_us = 5.0 * static_cast<double>(1 + waiting[jobs.front()].commands.size());
  double copies_us = 0;
  for (const task_id id : jobs) {
    for (const command& each : waiting[id].commands)
      copies_us += is_copy(each.kind)
                       ? to_us(link_for(waiting.target(), each.kind).alone.time_for(each.bytes)) / 2
                       : 0;
  }
  const double groups = std::max(1.0, std::floor(std::sqrt(copies_us / calls_us)));
  // Launches of their own take so long to issue that the copies need not be as large.
  const std::size_t most = waiting[jobs.front()].launches_apart ? 64 : 1'024;
  return std::min(most, static_cast<std::size_t>(std::ceil(static_cast<double>(jobs.size()) / groups)));
}

/// Neighbours stay together, since their memory on the host often is too.
void merge_neighbours(planner& waiting, std::span<const task_id> jobs) {
  constexpr byte_count for_each_call = mebibytes(2);  // Beside which the call costs little.
  const std::uint64_t most_bytes =
      std::min(for_each_call.count * (1 + waiting[jobs.front()].commands.size()),
               waiting.target().memory.value_or(byte_count{UINT64_MAX}).count / 4);
  for (const std::size_t most = jobs_in_a_group(waiting, jobs); !jobs.empty();) {
    std::size_t count = 0;
    for (std::uint64_t bytes = 0; count < std::min(most, jobs.size()); ++count) {
      bytes += memory_with_buffers(waiting[jobs[count]], waiting.buffers()).count;
      if (count > 0 && bytes > most_bytes) break;
    }
    if (count > 1) waiting.merge(jobs.first(count));
    jobs = jobs.subspan(count);
  }
}

void merge_small_tasks(planner& waiting) {
  if (std::ranges::count_if(waiting.tasks(), [&](task_id id) { return waiting.can_merge(id); }) < 2) return;
  for (const std::vector<task_id>& level : by_depth(waiting).levels) {
    std::map<std::pair<int, bool>, std::vector<task_id>> alike;
    for (const task_id id : level) {
      if (gains_from_merging(waiting, id))
        alike[{waiting[id].priority, waiting[id].launches_apart}].push_back(id);
    }
    for (const auto& [kind, jobs] : alike) merge_neighbours(waiting, jobs);
  }
}

bool is_short_of_memory(const planner& waiting) {
  byte_count all;
  for (const buffer& each : waiting.buffers()) all += each.size;
  return all > waiting.target().memory.value_or(all);
}

/// Tasks that do not have the shape of a product keep their order.
void order_in_blocks(planner& waiting) {
  const std::vector<task_id> ids = waiting.tasks();
  std::unordered_map<task_id, task_id> positions;
  for (const task_id id : ids) positions.emplace(id, positions.size());
  std::vector<task> outlines(ids.size());
  for (std::size_t at = 0; at < ids.size(); ++at) {
    outlines[at].accesses = waiting[ids[at]].accesses;
    for (const task_id earlier : waiting.predecessors(ids[at]))
      outlines[at].after.push_back(positions[earlier]);
  }
  // The rest of the memory takes what is fetched ahead.
  const byte_count for_blocks{waiting.target().memory.value_or(byte_count{}).count / 5 * 4};
  const blocked_orders orders(outlines, waiting.buffers());
  for (const blocking& best : orders.fitting(for_blocks, 1)) {
    std::vector<task_id> order = orders.order({best.down, best.across, 2});
    for (task_id& each : order) each = ids[each];
    waiting.order(std::move(order));
  }
}

class quick final : public laned_policy {
public:
  explicit quick(const arguments& given)
      : laned_policy({.kernel_lanes = static_cast<std::uint32_t>(given.integer("lanes", 1, 64))}) {}

  void plan(planner& waiting) override {
    tile_large_tasks(waiting);
    if (is_short_of_memory(waiting)) return order_in_blocks(waiting);
    merge_small_tasks(waiting);
    if (!waiting.buffers().empty() || waiting.tasks().size() < 2) return;
    std::vector<task_id> order;
    for (std::vector<job>& group : independent_groups(waiting))
      order_by_flow_shop(waiting, std::move(group), order);
    waiting.order(std::move(order));
  }
};

}  // namespace

policy_info quick_policy() {
  return {.name = "quick",
          .summary = "Tiles, merges, orders and blocks by rules of thumb, without simulating",
          .parameters = {{"lanes", "3", "for kernels"}},
          .make = [](const arguments& given) { return std::make_unique<quick>(given); }};
}

}  // namespace dovetail::detail
