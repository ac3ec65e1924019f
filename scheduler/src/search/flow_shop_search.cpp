#include "search/flow_shop_search.hpp"

#include <algorithm>
#include <cmath>

#include "dovetail/scheduler/internal/pieces.hpp"
#include "ordering/methods.hpp"

namespace dovetail::detail {
namespace {

/// Calls `reorder` with the jobs of each batch that wait for nothing and run on the GPU.
template <typename Reorder>
void for_each_shop(candidate& trial, const machine& target, Reorder reorder) {
  std::vector<std::size_t> positions;
  std::vector<job> jobs;
  for (std::size_t at = 0; at < trial.order.size();) {
    positions.clear();
    jobs.clear();
    for (const duration arrival = trial.at(at).arrival;
         at < trial.order.size() && trial.at(at).arrival == arrival; ++at) {
      const task& piece = trial.at(at);
      if (!piece.after.empty() || !piece.waits.empty() || !uses_gpu(piece)) continue;
      positions.push_back(at);
      jobs.push_back(job_for(piece, target, trial.order[at]));
    }
    if (jobs.size() < 2) continue;
    reorder(jobs);
    for (std::size_t each = 0; each < jobs.size(); ++each) trial.order[positions[each]] = jobs[each].id;
  }
}

class iterated_greedy {
public:
  iterated_greedy(std::vector<job> jobs, seeded_random& random, const search_budget& budget)
      : random_(&random), budget_(&budget), best_(std::move(jobs)), least_(makespan_of(best_)) {}

  std::vector<job> run(std::uint64_t insertions) && {
    const duration bound = bound_on(best_);
    double work_us = 0;
    for (const job& each : best_) work_us += to_us(each.total());
    const double temperature_us = 0.04 * work_us / (3.0 * static_cast<double>(best_.size()));

    std::vector<job> current = best_;
    for (duration reached = least_; insertions_ < insertions && least_ > bound;) {
      trial_.jobs = current;
      const duration makespan = descend(rebuild());
      if (to_us(makespan - reached) > -temperature_us * std::log1p(-random_->fraction())) continue;
      current = trial_.jobs;
      reached = makespan;
      if (makespan >= least_) continue;
      best_ = current;
      least_ = makespan;
    }
    return std::move(best_);
  }

private:
  job take_any() {
    const auto chosen = trial_.jobs.begin() + static_cast<std::ptrdiff_t>(random_->below(trial_.jobs.size()));
    const job taken = *chosen;
    trial_.jobs.erase(chosen);
    return taken;
  }

  /// Most places tie on three stages, so a random one of them keeps the search moving.
  duration put_back(const job& taken) {
    constexpr std::uint64_t jobs_per_look = 4'096;
    ++insertions_;
    jobs_seen_ += best_.size();
    if (jobs_seen_ >= jobs_per_look) {
      jobs_seen_ = 0;
      budget_->check();
    }
    return trial_.insert(taken, random_->below(best_.size()));
  }

  duration rebuild() {
    constexpr std::size_t most_taken = 6;
    taken_.resize(std::min(best_.size(), random_->between(2, most_taken)));
    std::ranges::generate(taken_, [&] { return take_any(); });
    duration makespan{};
    for (const job& each : taken_) makespan = put_back(each);
    return makespan;
  }

  duration descend(duration makespan) {
    const std::size_t patience = std::min<std::size_t>(best_.size(), 32);
    for (std::size_t failures = 0; failures < patience; ++failures) {
      const duration next = put_back(take_any());
      if (next < makespan) failures = 0;
      makespan = next;
    }
    return makespan;
  }

  seeded_random* random_;
  const search_budget* budget_;
  std::vector<job> best_;
  duration least_;
  job_sequence trial_;
  std::vector<job> taken_;
  std::uint64_t insertions_ = 0;
  std::uint64_t jobs_seen_ = 0;
};

}  // namespace

void order_afresh(candidate& trial, const machine& target, const search_budget& budget) {
  constexpr std::size_t most_for_neh = 512;  // It is quadratic, and with more jobs Johnson's rule is as good.
  constexpr std::size_t quick = 64;
  for_each_shop(trial, target, [&](std::vector<job>& jobs) {
    if (jobs.size() > most_for_neh) {
      sort_by_johnson(jobs);
      return;
    }
    std::ranges::stable_sort(jobs, std::greater<>(), &job::total);
    job_sequence placed;
    for (const job& each : jobs) {
      if (placed.jobs.size() > quick) budget.check();
      placed.insert(each);
    }
    jobs = std::move(placed.jobs);
  });
}

bool improve_order(candidate& trial, const machine& target, std::uint64_t insertions, seeded_random& random,
                   const search_budget& budget) {
  bool is_better = false;
  for_each_shop(trial, target, [&](std::vector<job>& jobs) {
    const duration before = makespan_of(jobs);
    jobs = iterated_greedy(std::move(jobs), random, budget).run(insertions);
    is_better |= makespan_of(jobs) < before;
  });
  return is_better;
}

bool is_plain_flow_shop(const candidate& trial, const machine& target) {
  stage_times free{};
  for (const task_id id : trial.order)
    free = pass_through(free, job_for(trial.pieces->tasks[id], target, id));
  return std::ranges::max(free) == trial.makespan;
}

}  // namespace dovetail::detail
