#include "plan_context.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_set>
#include <utility>

#include <fmt/core.h>

#include "dovetail/model/files.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/task_graph.hpp"
#include "dovetail/model/internal/text.hpp"
#include "dovetail/scheduler/internal/execution.hpp"
#include "dovetail/scheduler/internal/searching_policy.hpp"
#include "plugin_policy.hpp"
#include "tiling.hpp"

namespace dovetail {
namespace detail {
namespace {

constexpr std::uint64_t most_simulated_backlog = 96;  // Commands.
constexpr std::size_t max_dependencies = 50'000'000;

/// The name of a tile or a merged launch could be one that the user chose for another task.
void make_names_unique(workload& planned, const workload& source) {
  const auto is_renamed = [&](const task& each) { return each.name != source.tasks[each.source].name; };
  if (std::ranges::none_of(planned.tasks, is_renamed)) return;
  std::unordered_set<std::string> taken;
  for (const task& each : source.tasks) taken.insert(each.name);
  for (task& each : planned.tasks) {
    if (!is_renamed(each)) continue;
    while (!taken.insert(each.name).second) each.name += '\'';
  }
}

}  // namespace

plan_context::plan_context(const workload& source, const machine& target, const policy_choice& chosen,
                           watchdog watch)
    : source_(&source),
      machine_(&target),
      chosen_(&chosen),
      watch_(std::move(watch)),
      known_at_(times_known(source)),
      is_awaited_(source.tasks.size()),
      has_dependents_(source.tasks.size()),
      rank_(source.tasks.size()),
      planned_for_(source.tasks.size()) {
  planned_.reserve(source.tasks.size());
  for (const task& each : source.tasks) {
    for (const task_id earlier : each.after) has_dependents_[earlier] = true;
    for (const event_wait& wait : each.waits)
      is_awaited_[wait.on.task] = has_dependents_[wait.on.task] = true;
  }
}

schedule plan_context::plan(policy& rules) && {
  std::vector<task_id> by_time(source_->tasks.size());
  std::iota(by_time.begin(), by_time.end(), task_id{0});
  std::ranges::stable_sort(by_time, {}, [&](task_id id) { return known_at_[id]; });
  for (task_id rank = 0; rank < by_time.size(); ++rank) rank_[by_time[rank]] = rank;

  while (batch_rank_ < by_time.size()) {
    const std::span<const task_id> rest = std::span(by_time).subspan(batch_rank_);
    batch_time_ = known_at_[rest.front()];
    originals_.clear();
    batch_sources_ = std::span(
        rest.begin(), std::ranges::find_if(rest, [&](task_id id) { return known_at_[id] != batch_time_; }));
    planner batch(*this, batch_sources_.size());
    rules.plan(batch);
    if (is_guarded_) check_batch(batch);
    commit(batch);
    batch_rank_ += batch_sources_.size();
  }

  workload result{.origin = source_->origin, .tasks = std::move(planned_)};
  make_names_unique(result, *source_);
  return {std::move(result), *chosen_};
}

schedule plan_context::plan_guarded(policy& rules) && {
  is_guarded_ = true;
  const workload& source = *source_;
  const machine& target = *machine_;
  const std::vector<data_edge> edges = source.data;
  const std::string machine_before = to_json(target);
  schedule planned = std::move(*this).plan(rules);
  if (source.data != edges) refuse_tampering(planned.dispatch.name, "the data between tasks");
  if (to_json(target) != machine_before) refuse_tampering(planned.dispatch.name, "the machine");
  return planned;
}

void plan_context::seal(plan_node& node) const {
  if (is_guarded_) node.checksum = checksum_of(node.work);
}

void plan_context::check_seal(const plan_node& node) const {
  if (is_guarded_ && node.checksum != checksum_of(node.work))
    refuse_tampering(chosen_->name, "task " + quote(node.work.name));
}

void plan_context::check_batch(const planner& batch) const {
  for (const plan_node& each : originals_) check_seal(each);
  std::size_t waiting = 0;
  for (const auto& node : batch.nodes_) {
    if (node) check_seal(*node);
    if (!node || node->replaced_by.empty()) ++waiting;
  }
  if (batch.tasks().size() != waiting) refuse_tampering(chosen_->name, "the list of waiting tasks");
}

plan_node plan_context::node_for(task_id source) const {
  plan_node node{.work = source_->tasks[source]};
  node.work.source = source;
  if (node.work.deadline) *node.work.deadline -= known_at_[source] - node.work.arrival;
  node.work.arrival = known_at_[source];
  node.is_final = is_awaited_[source] || !node.work.waits.empty();
  // What a command waits for is final, and so stays one task.
  for (const event_wait& wait : std::exchange(node.work.waits, {})) {
    if (const auto other = node_of(wait.on.task)) {
      node.work.waits.push_back({wait.index, {*other, wait.on.index}});
    } else {
      node.waits_on_planned.push_back({wait.index, {planned_for_[wait.on.task].front(), wait.on.index}});
    }
  }
  return node;
}

const plan_node& plan_context::original(task_id id) {
  if (originals_.empty()) {
    originals_.reserve(batch_sources_.size());
    for (const task_id source : batch_sources_) seal(originals_.emplace_back(node_for(source)));
  }
  return originals_[id];
}

std::optional<task_id> plan_context::node_of(task_id source) const {
  return rank_[source] >= batch_rank_ ? std::optional(rank_[source] - batch_rank_) : std::nullopt;
}

void plan_context::number_nodes(const planner& batch, std::span<const task_id> sequence) {
  number_of_.assign(batch.nodes_.size(), std::nullopt);
  for (std::size_t at = 0; at < sequence.size(); ++at) {
    batch.check_waiting(sequence[at]);
    if (std::exchange(number_of_[sequence[at]], planned_.size() + at)) {
      batch.refuse(fmt::format("put {} into a sequence twice", quote(batch[sequence[at]].name)));
    }
  }
}

/// The node's task, waiting for planned tasks by the numbers that `number_nodes` gave.
task plan_context::renumbered(const planner& batch, plan_node node) const {
  task result = std::move(node.work);
  std::vector<task_id> pieces = std::move(node.after_nodes);
  for (const task_id source : std::exchange(result.after, {})) {
    result.after.insert(result.after.end(), planned_for_[source].begin(), planned_for_[source].end());
    if (const auto first = node_of(source)) batch.append_pieces(*first, pieces);
  }
  for (const task_id piece : pieces) {
    if (const auto number = number_of_[piece]) result.after.push_back(*number);
  }
  std::ranges::sort(result.after);
  result.after.erase(std::unique(result.after.begin(), result.after.end()), result.after.end());

  for (const event_wait& wait : std::exchange(result.waits, std::move(node.waits_on_planned))) {
    if (const auto number = number_of_[wait.on.task])
      result.waits.push_back({wait.index, {*number, wait.on.index}});
  }
  std::ranges::sort(result.waits);
  return result;
}

void plan_context::commit(planner& batch) {
  const task_id first = planned_.size();
  if (!source_->data.empty()) batch.order_ = add_transfers(batch, std::vector(batch.tasks()));
  number_nodes(batch, batch.tasks());
  for (const task_id id : batch.tasks()) {
    tick();
    const task& added = planned_.emplace_back(
        renumbered(batch, batch.nodes_[id] ? *batch.nodes_[id] : node_for(batch_sources_[id])));
    dependencies_ += added.after.size();
    if (dependencies_ > max_dependencies) {
      throw input_error(fmt::format("{}: its tiles bring the plan past {} dependencies, which is the limit",
                                    place_of(*source_, added), max_dependencies));
    }
    if (machine_->memory && memory_of(added) > *machine_->memory) {
      throw input_error(fmt::format("{}: it needs {} of device memory, but machine {} has {}{}",
                                    place_of(*source_, added), pretty(memory_of(added)),
                                    quote(machine_->name), pretty(*machine_->memory),
                                    can_shrink(added) ? "; smaller tiles would fit" : ""));
    }
  }
  for (task_id id = first; id < planned_.size(); ++id) {
    const auto note = [&](const task& part) {
      if (has_dependents_[part.source] && !part.is_transfer) planned_for_[part.source].push_back(id);
    };
    if (planned_[id].members.empty()) note(planned_[id]);
    std::ranges::for_each(planned_[id].members, note);
  }
}

/// Simulates the tasks planned so far up to the batch's arrival. If work has piled up by then, it runs on
/// until little is left: the batch would queue behind that anyway, and every candidate would have to simulate
/// it again.
void plan_context::simulate_until_batch() {
  if (!planned_state_) {
    planned_policy_ = chosen_->make();
    planned_state_ = {dispatcher(*machine_, chosen_->name), simulator(*machine_)};
  }
  const timeline_sink ignore = [](ticket, const timeline_entry&) {};
  while (simulated_tasks_.size() < planned_.size())
    simulated_tasks_.push_back(planned_[simulated_tasks_.size()]);
  feed(planned_state_->work, simulated_tasks_, *planned_policy_, planned_state_->model, batch_time_, ignore);
  while (planned_state_->work.backlog() > most_simulated_backlog)
    planned_state_->work.step(*planned_policy_, planned_state_->model, std::nullopt, ignore);
}

forecast plan_context::cost(const planner& batch, std::span<const task_id> sequence) {
  if (source_->data.empty()) return simulate(batch, sequence);
  planner with_transfers = batch;
  return simulate(with_transfers, add_transfers(with_transfers, sequence));
}

forecast plan_context::simulate(const planner& batch, std::span<const task_id> sequence) {
  number_nodes(batch, sequence);
  trial_tasks_.clear();
  trial_batch_.clear();
  for (const task_id id : sequence) {
    const plan_node& node = batch.node(id);
    const bool stands_alone =
        node.work.after.empty() && node.work.waits.empty() && node.waits_on_planned.empty();
    trial_batch_.push_back(stands_alone ? &node.work : &trial_tasks_.emplace_back(renumbered(batch, node)));
  }

  simulate_until_batch();
  trial_ = planned_state_;
  trial_->work.announce_again();
  trial_->work.submit(trial_batch_);
  forecast result;
  const timeline_sink note_end = [&](ticket, const timeline_entry& entry) {
    tick();
    const duration end = entry.end - batch_time_;
    if (entry.kind == command_kind::h2d) result.h2d_done = std::max(result.h2d_done, end);
    if (entry.kind == command_kind::kernel) result.kernels_done = std::max(result.kernels_done, end);
    if (entry.kind == command_kind::d2h) result.d2h_done = std::max(result.d2h_done, end);
    if (entry.kind == command_kind::cpu && entry.ref.task >= planned_.size() &&
        trial_batch_[entry.ref.task - planned_.size()]->waits.empty()) {
      result.cpu_done = std::max(result.cpu_done, end);
    }
  };
  try {
    const std::unique_ptr<policy> rules = chosen_->make();
    while (!trial_->work.is_idle()) trial_->work.step(*rules, trial_->model, std::nullopt, note_end);
    result.makespan = trial_->model.now() - batch_time_;
  } catch (const memory_error&) {
    result.makespan = duration::max();
  }
  return result;
}

schedule make_schedule(const workload& resolved, const machine& target, const policy_choice& chosen,
                       dispatch_rule rule) {
  const std::unique_ptr<policy> rules = chosen.make();
  if (const auto* searcher = dynamic_cast<const searching_policy*>(rules.get()))
    return searcher->search(resolved, target, chosen, rule);
  // A pipeline plans estimates against the clock, and runs the user's own commands whatever the plan says.
  if (rule == dispatch_rule::free && dynamic_cast<const plugin_policy*>(rules.get()) != nullptr)
    return plan_context(resolved, target, chosen).plan_guarded(*rules);
  return plan_context(resolved, target, chosen).plan(*rules);
}

}  // namespace detail

schedule make_schedule(const workload& resolved, const machine& target, const policy_choice& chosen) {
  return detail::make_schedule(resolved, target, chosen, detail::dispatch_rule::free);
}

}  // namespace dovetail
