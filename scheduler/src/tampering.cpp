#include "tampering.hpp"

#include <functional>

#include <fmt/core.h>

#include "dovetail/model/files.hpp"
#include "dovetail/model/internal/text.hpp"
#include "dovetail/scheduler/internal/plugin_checks.hpp"

namespace dovetail::detail {

std::uint64_t checksum_of(const task& work) {
  std::uint64_t sum = 0;
  const auto add = [&sum]<typename... Value>(const Value&... values) {
    constexpr std::uint64_t large_odd_number = 0x9e3779b97f4a7c15;
    ((sum = (sum ^ (sum >> 32U) ^ std::hash<Value>{}(values)) * large_odd_number + 1), ...);
  };
  add(work.name, work.arrival.count(), work.deadline.value_or(duration::min()).count(), work.priority,
      work.stream, work.memory.has_value(), work.memory.value_or(byte_count{}).count, work.divisible,
      work.mergeable, work.cpu_time.value_or(duration::min()).count(), work.is_transfer, work.source_name,
      work.source, work.placed, work.commands.size(), work.after.size(), work.waits.size());
  add(work.class_name, work.thread, work.urgent, work.is_graph, work.may_be_rejected, work.is_rejected,
      work.device);
  for (const command& each : work.commands) {
    add(each.kind, each.pageable, each.memory_bound, each.whole_device, each.rows, each.share,
        each.bytes.count, each.time.count(), each.call.count(), each.link_drag, each.waves, each.pieces,
        each.sends.count, each.peer, each.is_collective);
  }
  for (const task_id earlier : work.after) add(earlier);
  for (const event_wait& wait : work.waits) add(wait.index, wait.on.task, wait.on.index);
  if (work.use) add(work.use->shape, work.use->size, work.use->first, work.use->count, work.use->step);
  for (const buffer_access& access : work.accesses) add(access.buffer, access.mode, access.version);
  for (const task& job : work.members) add(checksum_of(job));
  return sum;
}

void refuse_tampering(std::string_view policy_name, std::string_view what) {
  refuse_policy(policy_name, fmt::format("altered {}, which a policy may only read", what));
}

guarded_run::guarded_run(const workload& planned, const machine& target, std::string_view policy_name)
    : original_work_(&planned),
      original_machine_(&target),
      policy_name_(policy_name),
      tasks_(planned.tasks),
      machine_(target) {}

ticket guarded_run::issue(const request& next) {
  const task& owner = original_work_->tasks[next.ref.task];
  const bool is_rejected = owner.may_be_rejected && next.what == command{.kind = command_kind::host};
  if (next.what != owner.commands[next.ref.index] && !is_rejected)
    refuse_tampering(policy_name_, "the " + describe(owner, next.ref.index));
  return inner_->issue(next);
}

void guarded_run::check_copies() const {
  for (task_id id = 0; id < tasks_.size(); ++id) {
    const task& original = original_work_->tasks[id];
    if (checksum_of(tasks_[id]) != checksum_of(original))
      refuse_tampering(policy_name_, "task " + quote(original.name));
  }
  if (to_json(machine_) != to_json(*original_machine_)) refuse_tampering(policy_name_, "the machine");
}

}  // namespace dovetail::detail
