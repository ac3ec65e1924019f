#include "policies/split_search.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "ordering/flow_shop.hpp"

namespace dovetail::detail {
namespace {

constexpr auto chunk_counts =
    std::to_array<std::size_t>({1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256});
constexpr std::size_t most_tiles = 8'192;           // In one candidate.
constexpr std::size_t most_dependencies = 100'000;  // Each tile waits for each tile of the tasks before it.
constexpr std::size_t most_tuned_alone = 8;         // Divisible tasks that each get a count of their own.

/// The model is not good to a finer grain than this, and the simpler plan is the safer one.
constexpr double least_gain = 0.002;

struct cut {
  std::size_t chunks = 1;
  double cpu_share = 0;

  friend bool operator==(cut, cut) = default;
};

/// By position among the waiting tasks.
using cuts = std::vector<cut>;

void apply(planner& waiting, const cuts& plan, offload_balance& balance) {
  const std::vector<task_id> tasks = waiting.tasks();
  const auto threads = static_cast<std::uint32_t>(balance.given.size());
  for (std::size_t at = 0; at < tasks.size(); ++at) {
    const task_id id = tasks[at];
    const double share = waiting.can_offload(id) ? plan[at].cpu_share : 0;
    if (waiting.can_tile(id)) {
      waiting.tile(id, {std::vector<double>(plan[at].chunks, 1), share, threads});
    } else if (share > 0) {
      const duration size = waiting[id].cpu_time.value();
      balance.credit_us += share * to_us(size);
      if (balance.credit_us <= to_us(size) / 2) continue;
      balance.credit_us -= to_us(size);
      const auto idlest = std::ranges::min_element(balance.given);
      *idlest += size;
      waiting.offload(id, static_cast<std::uint32_t>(idlest - balance.given.begin()), threads);
    }
  }
  // The CPU's pieces go first, so that its threads are at work while the host issues the rest.
  std::vector<task_id> order = waiting.tasks();
  std::ranges::stable_partition(order,
                                [&](task_id id) { return waiting[id].placed && waiting[id].waits.empty(); });
  waiting.order(std::move(order));
}

/// A CPU that runs late delays everything, and one that runs early gains nothing. So where its time varies,
/// the best share is not the one at which both sides are predicted to end together.
duration expected_makespan(const forecast& ends, double cpu_noise) {
  if (ends.makespan == duration::max() || cpu_noise == 0) return ends.makespan;
  constexpr std::array equally_likely{-1.47, -0.79, -0.37, 0.0, 0.37, 0.79, 1.47};  // In standard deviations.
  const double gpu = to_us(std::max({ends.h2d_done, ends.kernels_done, ends.d2h_done}));
  const double cpu = to_us(ends.cpu_done);
  double delay = 0;
  for (const double luck : equally_likely)
    delay += std::max(gpu, cpu * (1 + luck * cpu_noise)) - std::max(gpu, cpu);
  return ends.makespan + from_us(delay / equally_likely.size());
}

class search {
public:
  search(const planner& waiting, const split_request& request, const offload_balance& balance)
      : waiting_(&waiting),
        balance_(&balance),
        best_(waiting.tasks().size(), {request.chunks.value_or(1), request.cpu_share.value_or(0)}) {
    for (std::size_t at = 0; at < best_.size(); ++at) {
      dependencies_ += waiting[waiting.tasks()[at]].after.size();
      if (waiting.can_tile(waiting.tasks()[at])) divisible_.push_back(at);
      if (!request.chunks) best_[at].chunks = fewest_chunks(at);
      if (waiting.can_offload(waiting.tasks()[at])) offloadable_.push_back(at);
    }
  }

  [[nodiscard]] const cuts& best() const { return best_; }

  void choose_chunks() {
    try_chunks(divisible_, false);
    if (divisible_.size() > 1) try_chunks(divisible_, true);
    if (divisible_.size() < 2 || divisible_.size() > most_tuned_alone) return;
    for (const std::size_t& at : divisible_) try_chunks({&at, 1}, false);
  }

  /// An even share suits tasks that wait for each other. For independent ones it is better to give the CPU
  /// whole tasks, those first that it is least bad at, and a part of just one.
  void choose_shares() {
    if (offloadable_.empty()) return;
    const cuts base = best_;
    try_fractions(base, [&](cuts& plan, double fraction) {
      for (const std::size_t at : offloadable_) plan[at].cpu_share = fraction;
    });
    if (offloadable_.size() == 1) return;
    std::ranges::stable_sort(offloadable_, {},
                             [&](std::size_t at) { return cpu_over_gpu(waiting_->tasks()[at]); });
    try_fractions(base, [&](cuts& plan, double fraction) {
      double tasks_left = fraction * static_cast<double>(offloadable_.size());
      for (const std::size_t at : offloadable_) plan[at].cpu_share = std::clamp(tasks_left--, 0.0, 1.0);
    });
  }

private:
  [[nodiscard]] double cpu_over_gpu(task_id id) const {
    const duration busiest_stage = std::ranges::max(job_for(*waiting_, id).time);
    return to_us((*waiting_)[id].cpu_time.value()) / to_us(std::max(busiest_stage, duration{1}));
  }

  [[nodiscard]] duration cost_of(const cuts& plan) const {
    planner trial = *waiting_;
    offload_balance balance = *balance_;
    apply(trial, plan, balance);
    return expected_makespan(trial.cost(), waiting_->target().noise.cpu);
  }

  void offer(const cuts& plan, duration cost) {
    if (!least_) least_ = cost_of(best_);
    if (to_us(cost) >= (1 - least_gain) * to_us(*least_)) return;
    best_ = plan;
    least_ = cost;
  }

  [[nodiscard]] std::size_t fewest_chunks(std::size_t at) const {
    return fewest_chunks_for((*waiting_)[waiting_->tasks()[at]], waiting_->buffers(), waiting_->target());
  }

  /// The same count for each, or that count for the longest and fewer in proportion for the others.
  void try_chunks(std::span<const std::size_t> positions, bool by_length) {
    std::vector<double> lengths(positions.size(), 1);
    for (std::size_t at = 0; by_length && at < positions.size(); ++at)
      lengths[at] = to_us(job_for(*waiting_, waiting_->tasks()[positions[at]]).total());
    for (const std::size_t chunks : chunk_counts) {
      if (positions.empty() || chunks * chunks * dependencies_ > most_dependencies) return;
      const double longest = std::max(std::ranges::max(lengths), 1e-6);
      cuts plan = best_;
      std::size_t tiles = 0;
      for (std::size_t at = 0; at < positions.size(); ++at) {
        const auto count =
            static_cast<std::size_t>(std::lround(static_cast<double>(chunks) * lengths[at] / longest));
        plan[positions[at]].chunks = std::max(count, fewest_chunks(positions[at]));
        tiles += count;
      }
      if (tiles > most_tiles) return;
      if (plan != best_) offer(plan, cost_of(plan));
    }
  }

  /// A grid from 0 to 1 that closes in on its best point.
  template <typename Set>
  void try_fractions(cuts plan, Set set) {
    constexpr int reach = 8;
    double centre = 0.5;
    duration least = duration::max();
    for (const double step : {1.0 / 16, 1.0 / 128, 1.0 / 1024}) {
      const double from = centre;
      for (int offset = -reach; offset <= reach; ++offset) {
        const double fraction = from + offset * step;
        if (fraction < 0 || fraction > 1) continue;
        set(plan, fraction);
        const duration cost = cost_of(plan);
        if (cost >= least) continue;
        least = cost;
        centre = fraction;
      }
    }
    set(plan, centre);
    offer(plan, least);
  }

  const planner* waiting_;
  const offload_balance* balance_;
  std::size_t dependencies_ = 0;
  cuts best_;
  std::optional<duration> least_;
  std::vector<std::size_t> divisible_;
  std::vector<std::size_t> offloadable_;
};

}  // namespace

void split_batch(planner& waiting, const split_request& request, offload_balance& balance) {
  balance.given.resize(request.threads);
  search model(waiting, request, balance);
  if (!request.chunks) model.choose_chunks();
  if (!request.cpu_share) {
    const cuts gpu_only = model.best();
    model.choose_shares();
    if (!request.chunks && model.best() != gpu_only) model.choose_chunks();
  }
  apply(waiting, model.best(), balance);
}

}  // namespace dovetail::detail
