#include "search/evaluator.hpp"

#include <algorithm>

#include "dovetail/model/errors.hpp"

namespace dovetail::detail {

bool evaluator::try_on_lanes(candidate& trial) {
  if (trial.borrowed || trial.rule != lane_rule{}) return false;
  if (!trial.on_lanes) {
    std::optional<lane_simulator> lanes = lane_simulator::of(*trial.pieces, graph_);
    trial.on_lanes = lanes ? std::make_shared<lane_simulator>(std::move(*lanes)) : nullptr;
  }
  const auto outcome = *trial.on_lanes ? (*trial.on_lanes)->run(trial.order) : std::nullopt;
  if (!outcome) return false;
  trial.makespan = outcome->makespan;
  trial.mean_end_us = outcome->sum_of_ends_us / static_cast<double>(trial.commands);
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
  sequence_.resize(pieces.size());
  auto waiter = waiters_.begin();
  for (task_id id = 0; id < pieces.size(); ++id) {
    if (waits(pieces[id])) renumber(pieces[id], *waiter, position_of_);
    sequence_[position_of_[id]] = waits(pieces[id]) ? &*waiter++ : &pieces[id];
  }
}

void evaluator::stage(candidate& trial) {
  budget_->check();
  staged_ = trial.staged(*graph_.parameters).tasks;
  sequence_.clear();
  trial.copies_us = 0;
  for (const task& each : staged_) {
    sequence_.push_back(&each);
    if (each.is_transfer) trial.copies_us += to_us(time_alone(*graph_.parameters, each.commands.front()));
  }
}

history_outcome evaluator::run(candidate& trial, std::uint32_t history) {
  constexpr std::size_t commands_per_look = 512;
  if (history == unstarted_.size()) unstarted_.emplace_back(*graph_.parameters, "auto", history);
  running_ = unstarted_[history];
  std::size_t ended = 0;
  double sum_of_ends_us = 0;
  running_->run_to_end(sequence_, *trial.dispatcher()(), [&](const completion& done) {
    sum_of_ends_us += to_us(done.end);
    if (++ended % commands_per_look == 0) budget_->check();
  });
  trial.mean_end_us = sum_of_ends_us / static_cast<double>(ended);
  return {history, running_->model.now(), running_->model.was_contested()};
}

void evaluator::evaluate(candidate& trial, duration cutoff) try {
  std::size_t commands = trial.commands;
  if (!trial.lacks_copies && trial.devices.empty()) {
    if (try_on_lanes(trial)) return;
    arrange(trial);
  } else {
    stage(trial);
    commands += sequence_.size() - trial.order.size();
  }
  const history_outcome median =
      median_history(commands, [&](std::uint32_t history) { return run(trial, history); }, cutoff);
  trial.makespan = median.makespan;
  trial.is_contested = median.is_contested;
} catch (const input_error&) {
  trial.makespan = duration::max();
}

}  // namespace dovetail::detail
