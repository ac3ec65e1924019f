// Copies for the data that one task hands to another across the link.

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "dovetail/scheduler/internal/pieces.hpp"
#include "plan_context.hpp"

namespace dovetail::detail {
namespace {

/// Of tasks that are partly on the CPU, the parts on the same side are taken to belong together.
std::optional<command> crossing_of(const data_edge& edge, double sender_on_cpu, double receiver_on_cpu) {
  const double upward = static_cast<double>(edge.bytes.count) * (sender_on_cpu - receiver_on_cpu);
  const byte_count bytes{static_cast<std::uint64_t>(std::llround(std::abs(upward)))};
  if (bytes.count == 0) return std::nullopt;
  return command{.kind = upward > 0 ? command_kind::h2d : command_kind::d2h, .bytes = bytes};
}

}  // namespace

std::span<const data_edge> plan_context::data_for(task_id source) const {
  return std::ranges::equal_range(source_->data, source, {}, &data_edge::to);
}

double plan_context::cpu_share_in(const planner& batch, task_id source) const {
  const task& whole = source_->tasks[source];
  double share = 0;
  for (const task_id id : planned_for_[source]) share += cpu_share_of(planned_[id], whole);
  if (const auto first = node_of(source)) {
    std::vector<task_id> pieces;
    batch.append_pieces(*first, pieces);
    for (const task_id id : pieces) share += cpu_share_of(batch[id], whole);
  }
  return std::min(share, 1.0);
}

/// Gives the sequence with each copy in front of the first piece that waits for it.
std::vector<task_id> plan_context::add_transfers(planner& batch, std::span<const task_id> sequence) const {
  std::vector<task_id> result;
  std::unordered_map<task_id, std::vector<task_id>> copies_for;
  const auto make_copies = [&](const task& part) {
    std::vector<task_id> made;
    const task& whole = source_->tasks[part.source];
    const std::span<const data_edge> edges = data_for(part.source);
    const double on_cpu = edges.empty() ? 0 : cpu_share_in(batch, part.source);
    for (const data_edge& edge : edges) {
      const auto copy = crossing_of(edge, cpu_share_in(batch, edge.from), on_cpu);
      if (!copy) continue;
      made.push_back(batch.add({.work = {.name = source_->tasks[edge.from].name + "->" + whole.name,
                                         .commands = {*copy},
                                         .after = {edge.from},
                                         .arrival = part.arrival,
                                         .deadline = part.deadline,
                                         .priority = part.priority,
                                         .stream = part.stream,
                                         .line = part.line,
                                         .is_transfer = true,
                                         .source_name = whole.name,
                                         .source = part.source}}));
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

}  // namespace dovetail::detail
