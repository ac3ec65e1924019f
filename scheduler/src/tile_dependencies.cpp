// Keeps the dependencies between tasks in very many tiles from growing with the product of their counts.

#include <algorithm>
#include <unordered_map>

#include "dovetail/scheduler/internal/pieces.hpp"
#include "plan_context.hpp"

namespace dovetail::detail {
namespace {

/// Each piece of a task waits for each piece of the tasks before it. Beyond this many dependencies between
/// two tasks, only the leading tiles do.
constexpr std::size_t most_direct_dependencies = 100'000;
constexpr std::size_t leading_tiles = 32;

}  // namespace

/// Makes a task's later tiles wait for the first command of its first tile, which waits for all that they
/// need. That command has usually ended before the leading tiles have, so the timeline is as with every
/// dependency.
void plan_context::thin_dependencies(planner& batch, std::span<const task_id> sequence) const {
  struct tile_group {
    std::size_t count = 0;
    std::size_t seen = 0;
    task_id first = 0;
  };
  std::unordered_map<task_id, tile_group> tiles_of;
  for (const task_id id : sequence) tiles_of[batch[id].source].count += 1;
  for (const task_id id : sequence) {
    const task& part = batch[id];
    const bool has_cpu_thread = part.placed && !uses_gpu(part);
    if (!part.members.empty() || has_cpu_thread) continue;
    tile_group& group = tiles_of[part.source];
    if (group.seen++ == 0) group.first = id;
    const auto has_too_many_tiles = [&](task_id earlier) {
      return group.count * (tiles_of[earlier].count + planned_for_[earlier].size()) >
             most_direct_dependencies;
    };
    if (group.seen <= leading_tiles || std::ranges::none_of(part.after, has_too_many_tiles)) continue;
    plan_node& follower = batch.edit(id);
    std::erase_if(follower.work.after, has_too_many_tiles);
    follower.work.waits.push_back({0, {group.first, 0}});
    seal(follower);
  }
}

bool plan_context::has_many_tiles(const planner& batch) const {
  const std::size_t pieces = batch.nodes_.size() - batch_sources_.size();
  return !planned_for_.empty() && pieces * (pieces + pieces_.size()) > most_direct_dependencies;
}

}  // namespace dovetail::detail
