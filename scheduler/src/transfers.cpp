// What a plan puts between one task and the next: copies for data that crosses the link, and the dependencies
// between tasks in very many tiles.

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "dovetail/scheduler/internal/pieces.hpp"
#include "plan_context.hpp"

namespace dovetail::detail {
namespace {

/// Each piece of a task waits for each piece of the tasks before it. Beyond this many dependencies between
/// two tasks, only the leading tiles do.
constexpr std::size_t most_direct_dependencies = 100'000;
constexpr std::size_t leading_tiles = 32;

/// Of tasks that are partly on the CPU, the parts on the same side are taken to belong together.
std::optional<command> crossing_of(const data_edge& edge, double sender_on_cpu, double receiver_on_cpu) {
  const double upward = static_cast<double>(edge.bytes.count) * (sender_on_cpu - receiver_on_cpu);
  const byte_count bytes{static_cast<std::uint64_t>(std::llround(std::abs(upward)))};
  if (bytes.count == 0) return std::nullopt;
  return command{.kind = upward > 0 ? command_kind::h2d : command_kind::d2h, .bytes = bytes};
}

/// A task of one command that runs after `earlier`, on behalf of `receiver`.
task transfer_to(const task& receiver, const workload& source, task_id earlier, std::string name,
                 const command& what) {
  return {.name = std::move(name),
          .commands = {what},
          .after = {earlier},
          .arrival = receiver.arrival,
          .deadline = receiver.deadline,
          .priority = receiver.priority,
          .stream = receiver.stream,
          .line = receiver.line,
          .is_transfer = true,
          .source_name = source.tasks[receiver.source].name,
          .source = receiver.source};
}

}  // namespace

std::span<const data_edge> plan_context::data_for(task_id source) const {
  return std::ranges::equal_range(source_.data, source, {}, &data_edge::to);
}

double plan_context::cpu_share_in(const planner& batch, task_id source) const {
  const task& whole = source_.tasks[source];
  double share = 0;
  for (const task_id id : planned_for_[source]) share += cpu_share_of(*planned_[id], whole);
  if (const auto first = node_of(source)) {
    std::vector<task_id> pieces;
    batch.append_pieces(*first, pieces);
    for (const task_id id : pieces) share += cpu_share_of(batch[id], whole);
  }
  return std::min(share, 1.0);
}

/// Gives the sequence with each copy in front of the first piece that waits for it.
std::vector<task_id> plan_context::add_copies(planner& batch, std::span<const task_id> sequence) const {
  std::vector<task_id> result;
  std::unordered_map<task_id, std::vector<task_id>> copies_for;
  const auto make_copies = [&](const task& part) {
    std::vector<task_id> made;
    const std::span<const data_edge> edges = data_for(part.source);
    const double on_cpu = edges.empty() ? 0 : cpu_share_in(batch, part.source);
    for (const data_edge& edge : edges) {
      const auto copy = crossing_of(edge, cpu_share_in(batch, edge.from), on_cpu);
      if (!copy) continue;
      const std::string name = source_.tasks[edge.from].name + "->" + source_.tasks[part.source].name;
      made.push_back(batch.add({.work = transfer_to(part, source_, edge.from, name, *copy)}));
    }
    result.insert(result.end(), made.begin(), made.end());
    return made;
  };
  for (const task_id id : sequence) {
    std::vector<task_id> awaited;
    const auto gather = [&](const task& part) {
      const auto [copies, is_new] = copies_for.try_emplace(part.source);
      if (is_new) copies->second = make_copies(part);
      awaited.insert(awaited.end(), copies->second.begin(), copies->second.end());
    };
    if (batch[id].members.empty()) gather(batch[id]);
    std::ranges::for_each(batch[id].members, gather);
    if (!awaited.empty()) batch.edit(id).after_nodes = std::move(awaited);
    result.push_back(id);
  }
  return result;
}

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
  for (const task_id id : sequence) tiles_of[batch[id].source].count += batch[id].is_transfer ? 0 : 1;
  for (const task_id id : sequence) {
    const task& part = batch[id];
    const bool has_cpu_thread = part.placed && !uses_gpu(part);
    if (part.is_transfer || !part.members.empty() || has_cpu_thread) continue;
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

std::vector<task_id> plan_context::add_transfers(planner& batch, std::span<const task_id> sequence) const {
  if (has_many_tiles(batch)) thin_dependencies(batch, sequence);
  return add_copies(batch, sequence);
}

}  // namespace dovetail::detail
