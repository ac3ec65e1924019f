#include "dovetail/scheduler/internal/execution.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "dovetail/model/internal/buffers.hpp"
#include "dovetail/model/internal/emulator.hpp"
#include "dovetail/model/internal/task_graph.hpp"
#include "plugin_policy.hpp"

namespace dovetail::detail {
namespace {

/// Null unless the policy is a plug-in's.
guarded_run* guard_of(const policy& rules) {
  const auto* foreign = dynamic_cast<const plugin_policy*>(&rules);
  return foreign == nullptr ? nullptr : foreign->guard.get();
}

std::unique_ptr<policy> policy_for(const schedule& planned, const machine& target) {
  std::unique_ptr<policy> rules = planned.dispatch.make();
  if (auto* foreign = dynamic_cast<plugin_policy*>(rules.get()))
    foreign->guard = std::make_unique<guarded_run>(planned.work, target, planned.dispatch.name);
  return rules;
}

}  // namespace

execution::execution(const schedule& planned, const machine& target)
    : work_(&planned.work),
      emulated_(planned.emulated ? &*planned.emulated : nullptr),
      policy_(policy_for(planned, machine_seen(planned, target))) {
  const guarded_run* guard = guard_of(*policy_);
  std::size_t commands = 0;
  tasks_.reserve(work_->tasks.size());
  for (const task& each : guard != nullptr ? guard->tasks() : work_->tasks) {
    tasks_.push_back(&each);
    commands += each.commands.size();
  }
  timeline_.engines = names_of_engines(machine_seen(planned, target));
  timeline_.entries.resize(commands);
  dispatcher_ = std::make_unique<dispatcher>(
      guard != nullptr ? guard->target() : machine_seen(planned, target), planned.dispatch.name);
  dispatcher_->record_into(timeline_.entries);
  dispatcher_->submit_arrived(tasks_, duration{});
}

void execution::feed_all(device& target) try {
  guarded_run* guard = guard_of(*policy_);
  if (guard != nullptr) guard->forward_to(target);
  const auto is_done = [&] { return dispatcher_->is_idle() && dispatcher_->submitted() == tasks_.size(); };
  dispatcher_->run(tasks_, *policy_, guard != nullptr ? *guard : target, std::nullopt, is_done,
                   [](const completion& /*done*/) {});
} catch (const memory_error& error) {
  throw input_error(fmt::format("{}: {}", place_of(*work_, work_->tasks[error.id]), error.what()));
}

void execution::run_on(device& target) {
  if (emulated_ != nullptr) {
    emulator strict(*emulated_, target);
    feed_all(strict);
  } else {
    feed_all(target);
  }
  timeline_.makespan = target.now();
  if (const guarded_run* guard = guard_of(*policy_)) guard->check_copies();
}

timeline execution::finish() && {
  timeline_.rejected.assign(dispatcher_->rejected().begin(), dispatcher_->rejected().end());
  std::ranges::sort(timeline_.rejected);
  dispatcher_.reset();
  timeline_.tasks.reserve(work_->tasks.size());
  for (task_id id = 0; const task& each : work_->tasks) {
    timeline_.tasks.push_back(each.name);
    if (!each.source_name.empty()) timeline_.sources[id] = {each.source_name};
    for (const task& job : each.members) timeline_.sources[id].push_back(job.name);
    ++id;
  }
  timeline_.dependencies = dependencies_in(timeline_, *work_);
  add_residency(timeline_, *work_);
  return std::move(timeline_);
}

}  // namespace dovetail::detail
