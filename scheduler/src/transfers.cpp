// The tasks that a plan puts between one task and the next: copies for data that crosses the link, and joins
// between tasks in very many tiles.

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "dovetail/scheduler/internal/pieces.hpp"
#include "plan_context.hpp"

namespace dovetail::detail {
namespace {

/// Each piece of a task waits for each piece of the tasks before it. Beyond this many dependencies between
/// two tasks, the pieces wait for one join instead.
constexpr std::size_t most_direct_dependencies = 100'000;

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

/// A join is a step of the issuing thread that takes no time. Each stands in front of the first piece that
/// waits for it.
std::vector<task_id> plan_context::add_joins(planner& batch, std::span<const task_id> sequence) const {
  std::unordered_map<task_id, std::size_t> pieces_of;
  for (const task_id id : sequence) pieces_of[batch[id].source] += batch[id].is_transfer ? 0 : 1;
  std::vector<task_id> result;
  std::unordered_map<task_id, task_id> join_after;
  for (const task_id id : sequence) {
    for (const task_id earlier : batch[id].is_transfer ? std::vector<task_id>{} : batch[id].after) {
      const task& part = batch[id];
      if (pieces_of[part.source] * (pieces_of[earlier] + planned_for_[earlier].size()) <=
          most_direct_dependencies)
        continue;
      const auto [join, is_new] = join_after.try_emplace(earlier);
      if (is_new) {
        const std::string name = source_.tasks[earlier].name + "/done";
        join->second = result.emplace_back(
            batch.add({.work = transfer_to(part, source_, earlier, name, {.kind = command_kind::host})}));
      }
      plan_node& waiter = batch.edit(id);
      std::erase(waiter.work.after, earlier);
      waiter.after_nodes.push_back(join->second);
      seal(waiter);
    }
    result.push_back(id);
  }
  return result;
}

bool plan_context::may_need_joins(const planner& batch) const {
  const std::size_t pieces = batch.nodes_.size() - batch_sources_.size();
  return !planned_for_.empty() && pieces * (pieces + pieces_.size()) > most_direct_dependencies;
}

std::vector<task_id> plan_context::add_transfers(planner& batch, std::span<const task_id> sequence) const {
  const bool has_many_tiles = may_need_joins(batch);
  const std::vector<task_id> with_copies = add_copies(batch, sequence);
  return has_many_tiles ? add_joins(batch, with_copies) : with_copies;
}

}  // namespace dovetail::detail
