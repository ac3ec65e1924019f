#include "plan_context.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_set>
#include <utility>

#include <fmt/core.h>

#include "dovetail/model/files.hpp"
#include "dovetail/model/internal/buffers.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/task_graph.hpp"
#include "dovetail/model/internal/text.hpp"
#include "dovetail/scheduler/detail/placement.hpp"
#include "dovetail/scheduler/internal/pieces.hpp"
#include "dovetail/scheduler/internal/plugin_checks.hpp"
#include "plugin_policy.hpp"
#include "residency/residency.hpp"
#include "tiling.hpp"

namespace dovetail {
namespace detail {
namespace {

constexpr std::size_t max_dependencies = 50'000'000;
constexpr task_id left_out = std::numeric_limits<task_id>::max();  // In place of a number in the plan.

}  // namespace

plan_context::plan_context(workload source, const machine& target, const policy_choice& chosen,
                           watchdog watch)
    : source_(std::move(source)),
      machine_(&target),
      chosen_(&chosen),
      watch_(std::move(watch)),
      has_events_(source_.tasks.size()),
      has_dependents_(source_.tasks.size()),
      rank_(source_.tasks.size()) {
  add_edge_buffers(source_);
  const std::vector<duration> known_at = times_known(source_);
  for (task_id id = 0; task & each : source_.tasks) {
    if (each.deadline) *each.deadline -= known_at[id] - each.arrival;
    each.arrival = known_at[id];
    each.source = id++;
    for (const task_id earlier : each.after) has_dependents_[earlier] = true;
    for (const event_wait& wait : each.waits)
      has_events_[each.source] = has_events_[wait.on.task] = has_dependents_[wait.on.task] = true;
    if (!each.after.empty() || !each.waits.empty()) planned_for_.resize(source_.tasks.size());
  }
  const std::vector<bool> rejectable = rejectable_tasks(source_);
  for (task& each : source_.tasks) each.may_be_rejected = rejectable[each.source];
  planned_.reserve(source_.tasks.size());
}

schedule plan_context::plan(policy& rules) && {
  const auto arrival = [&](task_id id) { return source_.tasks[id].arrival; };
  std::iota(rank_.begin(), rank_.end(), task_id{0});
  std::vector<task_id> by_time = rank_;
  if (!std::ranges::is_sorted(source_.tasks, {}, &task::arrival)) {
    std::ranges::stable_sort(by_time, {}, arrival);
    for (task_id rank = 0; rank < by_time.size(); ++rank) rank_[by_time[rank]] = rank;
  }
  for (; batch_rank_ < by_time.size(); batch_rank_ += batch_sources_.size()) {
    const std::span<const task_id> rest = std::span(by_time).subspan(batch_rank_);
    batch_time_ = arrival(rest.front());
    batch_sources_ = {rest.begin(), std::ranges::upper_bound(rest, batch_time_, {}, arrival)};
    open_batch();
    planner batch(*this, batch_sources_.size());
    rules.plan(batch);
    if (is_guarded_) check_batch(batch);
    commit(batch);
  }
  for (task_id source = 0; source < checksums_.size(); ++source)
    check_seal(source_.tasks[source], checksums_[source]);
  for (const auto& piece : pieces_) check_seal(piece->work, piece->checksum);
  return {take_workload(), *chosen_};
}

schedule plan_context::plan_guarded(policy& rules) && {
  is_guarded_ = true;
  checksums_.resize(source_.tasks.size());
  const std::vector<data_edge> edges = source_.data;
  const std::string machine_before = to_json(*machine_);
  schedule planned = std::move(*this).plan(rules);
  // NOLINTBEGIN(bugprone-use-after-move): `plan` takes only the tasks.
  if (source_.data != edges) refuse_tampering(policy_name(), "the data between tasks");
  if (to_json(*machine_) != machine_before) refuse_tampering(policy_name(), "the machine");
  // NOLINTEND(bugprone-use-after-move)
  return planned;
}

/// Makes the batch's event waits name the batch's own numbers. A task that an event wait names is never tiled
/// or merged, so it has exactly one number.
void plan_context::open_batch() {
  waits_on_planned_.clear();
  if (planned_for_.empty() && !is_guarded_) return;
  for (const task_id source : batch_sources_) {
    task& work = source_.tasks[source];
    for (const event_wait& wait : std::exchange(work.waits, {})) {
      if (const auto other = node_of(wait.on.task)) {
        work.waits.push_back({wait.index, {*other, wait.on.index}});
      } else {
        waits_on_planned_[rank_[source] - batch_rank_].push_back(
            {wait.index, {planned_for_[wait.on.task].front(), wait.on.index}});
      }
    }
    if (is_guarded_) checksums_[source] = checksum_of(work);
  }
}

void plan_context::seal(plan_node& node) const {
  if (is_guarded_) node.checksum = checksum_of(node.work);
}

void plan_context::check_seal(const task& work, std::uint64_t checksum) const {
  if (is_guarded_ && checksum != checksum_of(work))
    refuse_tampering(policy_name(), "task " + quote(work.name));
}

void plan_context::check_seal(const planner& batch, task_id id) const {
  if (!is_guarded_) return;
  if (id < batch_sources_.size()) check_seal(original(id), checksums_[batch_sources_[id]]);
  if (const auto& node = batch.nodes_[id]) check_seal(node->work, node->checksum);
}

void plan_context::check_batch(const planner& batch) const {
  std::size_t waiting = 0;
  for (task_id id = 0; id < batch.nodes_.size(); ++id) {
    check_seal(batch, id);
    if (!batch.nodes_[id] || batch.nodes_[id]->replaced_by.empty()) ++waiting;
  }
  if (batch.tasks().size() != waiting) refuse_tampering(policy_name(), "the list of waiting tasks");
}

std::optional<task_id> plan_context::node_of(task_id source) const {
  return rank_[source] >= batch_rank_ ? std::optional(rank_[source] - batch_rank_) : std::nullopt;
}

std::span<const data_edge> plan_context::data_for(task_id source) const {
  return std::ranges::equal_range(source_.data, source, {}, &data_edge::to);
}

void plan_context::number_nodes(const planner& batch, std::span<const task_id> sequence) {
  number_of_.assign(batch.nodes_.size(), left_out);
  for (task_id number = planned_.size(); const task_id id : sequence) {
    batch.check_waiting(id);
    if (std::exchange(number_of_[id], number++) != left_out)
      batch.refuse(fmt::format("put {} into a sequence twice", quote(batch[id].name)));
  }
}

bool plan_context::needs_renumbering(const planner& batch, task_id id) const {
  const task& work = batch[id];
  return !work.after.empty() || !work.waits.empty() ||
         (!waits_on_planned_.empty() && waits_on_planned_.contains(id));
}

/// Makes the node's task, or a copy of it, wait for planned tasks by the numbers that `number_nodes` gave.
void plan_context::renumber(const planner& batch, task_id id, task& work) const {
  inputs_.clear();
  std::size_t planned = 0;  // The first so many inputs are of earlier batches, and have their numbers.
  for (const task_id source : work.after) {
    inputs_.insert(inputs_.end(), planned_for_[source].begin(), planned_for_[source].end());
    planned = inputs_.size();
  }
  for (const task_id source : work.after) {
    if (const auto first = node_of(source)) batch.append_pieces(*first, inputs_);
  }
  for (task_id& piece : std::span(inputs_).subspan(planned)) piece = number_of_[piece];
  std::erase(inputs_, left_out);
  work.after.assign(inputs_.begin(), inputs_.end());
  std::ranges::sort(work.after);
  work.after.erase(std::unique(work.after.begin(), work.after.end()), work.after.end());

  for (event_wait& wait : work.waits) wait.on.task = number_of_[wait.on.task];
  std::erase_if(work.waits, [](const event_wait& wait) { return wait.on.task == left_out; });
  if (const auto earlier = waits_on_planned_.find(id); earlier != waits_on_planned_.end())
    work.waits.insert(work.waits.end(), earlier->second.begin(), earlier->second.end());
  std::ranges::sort(work.waits);
}

/// Gives the node's task as the plan has it, at an address that lasts.
task& plan_context::take_task(planner& batch, task_id id) {
  const bool is_piece = id >= batch_sources_.size();
  const bool has_inputs = needs_renumbering(batch, id);
  task& work = is_piece ? batch.edit(id).work : source_.tasks[batch_sources_[id]];
  if (!is_piece && batch.nodes_[id]) work = std::move(batch.edit(id).work);
  if (has_inputs) renumber(batch, id, work);
  if (is_piece) {
    seal(*pieces_.emplace_back(batch.nodes_[id]));
  } else if (is_guarded_) {
    checksums_[work.source] = checksum_of(work);
  }
  return work;
}

void plan_context::commit(planner& batch) {
  const task_id first = planned_.size();
  if (has_many_tiles(batch)) thin_dependencies(batch, batch.tasks());
  number_nodes(batch, batch.tasks());
  for (const task_id id : batch.tasks()) {
    const task& added = *planned_.emplace_back(&take_task(batch, id));
    dependencies_ += added.after.size();
    if (dependencies_ > max_dependencies) {
      throw input_error(fmt::format("{}: its tiles bring the plan past {} dependencies, which is the limit",
                                    place_of(source_, added), max_dependencies));
    }
    const auto room = added.device ? machine_->memory_on(*added.device) : largest_memory_;
    if (room && memory_of(added) > *room) {
      throw input_error(fmt::format("{}: it needs {} of device memory, but {} has {}{}",
                                    place_of(source_, added), pretty(memory_of(added)),
                                    owner_of_memory(*machine_, added.device), pretty(*room),
                                    can_shrink(added) ? "; smaller tiles would fit" : ""));
    }
  }
  const bool is_last_batch = batch_rank_ + batch_sources_.size() == source_.tasks.size();
  for (task_id id = first; id < planned_.size() && !planned_for_.empty() && !is_last_batch; ++id) {
    for (const task& part : jobs_in(*planned_[id])) {
      if (has_dependents_[part.source]) planned_for_[part.source].push_back(id);
    }
  }
}

/// The name of a tile or a merged launch could be one that the user chose for another task.
void plan_context::make_names_unique() {
  std::unordered_set<std::string_view> taken(source_.tasks.size() + pieces_.size());
  for (const task& each : source_.tasks) taken.insert(each.name);
  for (const auto& piece : pieces_) {
    std::string& name = piece->work.name;
    if (name == source_.tasks[piece->work.source].name) continue;
    while (!taken.insert(name).second) name += '\'';
  }
}

workload plan_context::take_workload() {
  workload result{.origin = source_.origin, .buffers = std::move(source_.buffers)};
  if (pieces_.empty() && std::ranges::is_sorted(planned_)) {
    result.tasks = std::move(source_.tasks);
    return result;
  }
  if (!pieces_.empty()) make_names_unique();
  result.tasks.reserve(planned_.size());
  for (task* each : planned_) result.tasks.push_back(std::move(*each));
  return result;
}

}  // namespace detail

schedule make_schedule(workload resolved, const machine& target, const policy_choice& chosen,
                       search_scope scope) {
  const std::unique_ptr<policy> rules = chosen.make();
  if (std::optional<schedule> found = rules->search(resolved, target, scope)) {
    found->dispatch = {chosen.name, found->dispatch.make ? found->dispatch.make : chosen.make};
    return std::move(*found);
  }
  // A pipeline plans estimates against the clock, and runs the user's own commands whatever the plan says.
  const bool is_guarded =
      scope == search_scope::everything && dynamic_cast<const detail::plugin_policy*>(rules.get()) != nullptr;
  // A staging shows the policy the plan's own tasks, so these are checked against the workload afterwards.
  const bool is_staged = !resolved.buffers.empty() || !resolved.data.empty();
  const std::optional<workload> given = is_guarded && is_staged ? std::optional(resolved) : std::nullopt;
  schedule planned = is_guarded
                         ? detail::plan_context(std::move(resolved), target, chosen).plan_guarded(*rules)
                         : detail::plan_context(std::move(resolved), target, chosen).plan(*rules);
  planned.work = detail::stage_buffers(std::move(planned.work), target, *rules, chosen.name);
  if (const auto flaw = given ? detail::flaw_in_plan(*given, planned.work, target) : std::nullopt)
    detail::refuse_policy(chosen.name, "altered what a policy may only read: " + *flaw);
  return planned;
}

}  // namespace dovetail
