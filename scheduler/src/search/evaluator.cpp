#include "search/evaluator.hpp"

#include <array>

#include "dovetail/scheduler/internal/execution.hpp"
#include "dovetail/scheduler/internal/prediction.hpp"

namespace dovetail::detail {

evaluator::evaluator(const machine& target, std::string_view policy_name, const search_budget& budget)
    : machine_(&target),
      budget_(&budget),
      fresh_dispatcher_(target, policy_name),
      work_(fresh_dispatcher_),
      model_(target),
      lanes_(target) {}

bool evaluator::try_on_lanes(candidate& trial) {
  if (trial.borrowed || trial.rule != lane_rule{}) return false;
  if (!trial.for_lanes) {
    auto lowered = std::make_shared<const program>(*trial.pieces, *machine_);
    trial.for_lanes = lanes_.can_run(*trial.pieces, *lowered) ? std::move(lowered) : nullptr;
  }
  const program* lowered = trial.for_lanes->get();
  const auto outcome = lowered != nullptr ? lanes_.run(*lowered, trial.order) : std::nullopt;
  if (!outcome) return false;
  trial.makespan = outcome->makespan;
  trial.mean_end_us = outcome->sum_of_ends_us / static_cast<double>(lowered->operations().size());
  trial.is_contested = false;
  return true;
}

void evaluator::arrange(const candidate& trial) {
  const auto waits = [](const task& piece) { return !piece.after.empty() || !piece.waits.empty(); };
  const std::vector<task>& pieces = trial.pieces->tasks;
  if (copied_from_ != trial.pieces) {
    copied_from_ = trial.pieces;
    waiters_.clear();
    std::ranges::copy_if(pieces, std::back_inserter(waiters_), waits);
  }
  invert(trial.order, position_of_);
  sequence_.tasks.resize(pieces.size());
  auto waiter = waiters_.begin();
  for (task_id id = 0; id < pieces.size(); ++id) {
    if (waits(pieces[id])) renumber(pieces[id], *waiter, position_of_);
    sequence_.tasks[position_of_[id]] = waits(pieces[id]) ? &*waiter++ : &pieces[id];
  }
}

duration evaluator::run(candidate& trial, std::uint32_t history) {
  constexpr std::size_t commands_per_look = 512;
  const simulator fresh(*machine_, history);
  model_ = fresh;
  work_ = fresh_dispatcher_;
  commands_ = 0;
  trial.mean_end_us = 0;
  feed(work_, sequence_, *trial.dispatcher()(), model_, std::nullopt,
       [this, &trial](ticket, const timeline_entry& entry) {
         trial.mean_end_us += to_us(entry.end);
         if (++commands_ % commands_per_look == 0) budget_->check();
       });
  trial.mean_end_us /= static_cast<double>(commands_);
  return model_.now();
}

void evaluator::evaluate(candidate& trial) try {
  if (try_on_lanes(trial)) return;
  arrange(trial);
  std::array<duration, histories> makespans{run(trial, 0)};
  trial.is_contested = model_.was_contested();
  std::size_t count = 1;
  for (; trial.is_contested && commands_ <= most_commands_for_histories && count < histories; ++count)
    makespans.at(count) = run(trial, static_cast<std::uint32_t>(count));
  trial.makespan = makespans.at(median_position(std::span(makespans).first(count)));
} catch (const memory_error&) {
  trial.makespan = duration::max();
}

}  // namespace dovetail::detail
