#include "dovetail/scheduler/internal/execution.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "dovetail/model/internal/emulator.hpp"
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

const std::vector<task>& tasks_shown_to(const policy& rules, const workload* planned) {
  const guarded_run* guard = guard_of(rules);
  return guard != nullptr ? guard->tasks() : planned->tasks;
}

}  // namespace

execution::execution(const schedule& planned, const machine& target)
    : work_(&planned.work),
      emulated_(planned.emulated ? &*planned.emulated : nullptr),
      commands_(command_numbers(planned.work).size()),
      policy_(policy_for(planned, machine_seen(planned, target))),
      dispatcher_(
          guard_of(*policy_) != nullptr ? guard_of(*policy_)->target() : machine_seen(planned, target),
          planned.dispatch.name) {
  timeline_.tasks.reserve(work_->tasks.size());
  for (const task& each : work_->tasks) {
    const task_id id = timeline_.tasks.size();
    timeline_.tasks.push_back(each.name);
    if (!each.source_name.empty()) timeline_.sources[id] = {each.source_name};
    for (const task& job : each.members) timeline_.sources[id].push_back(job.name);
  }
  timeline_.engines = names_of_engines(machine_seen(planned, target));
  timeline_.entries.reserve(commands_);
  submit_arrived(dispatcher_, tasks_shown_to(*policy_, work_), duration{});
}

void execution::feed_all(device& target) {
  // The timeline grows by degrees, since the commands that wait hold memory until they have ended.
  const auto record = [this](ticket number, const timeline_entry& entry) {
    constexpr std::size_t growth = 256;
    std::vector<timeline_entry>& entries = timeline_.entries;
    if (number >= entries.size()) entries.resize(std::min(number + growth, commands()));
    entries.at(number) = entry;
  };
  guarded_run* guard = guard_of(*policy_);
  if (guard != nullptr) guard->forward_to(target);
  try {
    feed(dispatcher_, tasks_shown_to(*policy_, work_), *policy_, guard != nullptr ? *guard : target,
         std::nullopt, record);
  } catch (const memory_error& error) {
    throw input_error(fmt::format("{}: {}", place_of(*work_, work_->tasks[error.id]), error.what()));
  }
}

timeline execution::run(device& target) && {
  if (emulated_ != nullptr) {
    emulator strict(*emulated_, target);
    feed_all(strict);
  } else {
    feed_all(target);
  }
  timeline_.makespan = target.now();
  if (const guarded_run* guard = guard_of(*policy_)) guard->check_copies();
  timeline_.dependencies = dependencies_in(timeline_, *work_);
  return std::move(timeline_);
}

}  // namespace dovetail::detail
