// Finds the commands that were ready, but stood in a hardware queue behind another stream's that was not. A
// timeline does not record queues, so this hands them out again by the simulator's rule.

#include "dovetail/analysis/validity.hpp"
#include "dovetail/model/internal/arbiter.hpp"
#include "dovetail/model/internal/engines.hpp"
#include "explanation/holds.hpp"

namespace dovetail::detail {

void holds::find_blockers(const engine& rules, engine_id id) {
  const engine_table engine_of(*machine_);
  const auto queues_here = [&](const timeline_entry& entry) {
    const bool runs_its_kernels = id == engine_of.on(entry.device, command_kind::kernel);
    if (is_urgent(entry.stream) && runs_its_kernels) return false;  // It has queues of its own there.
    if (is_copy(entry.kind) &&
        travels_with_kernels(*machine_, {.kind = entry.kind, .bytes = entry.bytes, .peer = entry.peer}))
      return runs_its_kernels;
    return entry.engine == id && runs_on_gpu(entry.kind);
  };
  shared_queues found{.engine = id, .queues = rules.queues};
  position_by_stream last_on;
  for (position at = 0; at < order_.size(); ++at) {
    if (queues_here(order_[at]) && std::exchange(last_on[order_[at]], at) == nobody) ++found.streams;
  }
  if (found.streams <= found.queues) return;
  shared_.push_back(found);

  blockers_.resize(order_.size(), nobody);
  arbiter queues(rules, 0);
  for (position at = 0; at < order_.size(); ++at) {
    const timeline_entry& entry = order_[at];
    if (!queues_here(entry)) continue;
    const duration known_until = entry.issued + usual_.call(entry.kind) - machine_->host.reaction;
    const auto has_ended = [&](ticket last) {
      return last == no_ticket || order_.end_of(static_cast<position>(last)) < known_until;
    };
    const ticket joined_behind =
        queues.join(engine_of.key_of(entry.device, entry.stream), at, has_ended).ahead;
    if (joined_behind == no_ticket) continue;
    const auto ahead = static_cast<position>(joined_behind);
    // If that started later, a real driver chose otherwise.
    if (order_[ahead].start > entry.start + measured_rules.tolerance) continue;
    const position head = blockers_[ahead] != nobody ? blockers_[ahead] : ahead;
    if (!order_[head].shares_stream_with(entry) && ready(head) > ready(at) + usual_.patience())
      blockers_[at] = head;
  }
}

}  // namespace dovetail::detail
