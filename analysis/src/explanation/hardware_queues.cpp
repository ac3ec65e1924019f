#include "explanation/hardware_queues.hpp"

#include <unordered_set>

#include "dovetail/analysis/validity.hpp"
#include "dovetail/model/internal/arbiter.hpp"
#include "explanation/holds.hpp"

namespace dovetail::detail {
namespace {

/// A small copy travels in its stream's kernel queue.
engine_id queueing_engine(const timeline_entry& entry, const machine& target) {
  const bool is_small = is_copy(entry.kind) &&
                        link_for(target, entry.kind).is_small({.kind = entry.kind, .bytes = entry.bytes});
  return is_small ? engine_for(target, command_kind::kernel) : entry.engine;
}

}  // namespace

hardware_queues::hardware_queues(const holds& held, const machine* target) {
  const timeline& run = *held.order().run;
  if (target == nullptr || names_of_engines(*target) != run.engines) return;
  std::vector<std::unordered_set<stream_id>> streams(run.engines.size());
  for (const timeline_entry& entry : run.entries) {
    if (runs_on_gpu(entry.kind)) streams[queueing_engine(entry, *target)].insert(entry.stream);
  }
  for (std::size_t each = 0; each < target->engines.size(); ++each) {
    const std::uint32_t queues = target->engines[each].queues;
    if (queues == 0 || streams[each].size() <= queues) continue;
    shared_.push_back({static_cast<engine_id>(each), streams[each].size(), queues});
    find_blockers(held, *target, shared_.back().engine);
  }
}

void hardware_queues::find_blockers(const holds& held, const machine& target, engine_id engine) {
  const precedence& order = held.order();
  blockers_.resize(order.by_issue.size(), nobody);
  arbiter queues(target.engines[engine], 0);
  for (const position at : order.by_issue) {
    const timeline_entry& entry = order[at];
    if (!runs_on_gpu(entry.kind) || queueing_engine(entry, target) != engine) continue;
    const duration known_until = entry.issued + held.usual().call(entry.kind) - target.host.reaction;
    const auto has_ended = [&](ticket last) {
      return last == no_ticket || order.end_of(static_cast<position>(last)) < known_until;
    };
    const ticket joined_behind = queues.join(entry.stream, at, has_ended).ahead;
    if (joined_behind == no_ticket) continue;
    const auto ahead = static_cast<position>(joined_behind);
    if (order[ahead].start > entry.start + measured_rules.tolerance)
      continue;  // A real driver chose otherwise.
    const position head = blockers_[ahead] != nobody ? blockers_[ahead] : ahead;
    if (order[head].stream != entry.stream && held.ready(head) > held.ready(at) + held.usual().patience())
      blockers_[at] = head;
  }
}

}  // namespace dovetail::detail
