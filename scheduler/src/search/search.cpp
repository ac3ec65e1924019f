#include "search/search.hpp"

#include <algorithm>
#include <cmath>
#include <exception>

#include "dovetail/model/internal/quantity.hpp"
#include "ordering/blocked_orders.hpp"
#include "plan_context.hpp"
#include "search/evaluator.hpp"
#include "search/flow_shop_search.hpp"
#include "search/order_moves.hpp"
#include "search/placements.hpp"
#include "search/plan_shape.hpp"
#include "search/starts.hpp"

namespace dovetail::detail {
namespace {

/// So many insertions on the flow shop take about as long as one simulation, and count as one.
constexpr std::uint64_t insertions_per_evaluation = 128;

class schedule_search {
public:
  schedule_search(const workload& resolved, const machine& target, const search_options& options)
      : source_(&resolved),
        machine_(&target),
        options_(options),
        budget_(options.time, options.evaluations),
        evaluator_(target, budget_),
        shapes_(resolved, target, budget_, options.threads),
        random_(options.seed),
        terms_(options.objective.is_makespan() ? std::nullopt : std::optional(terms_of(resolved))) {}

  search_result run() && {
    const std::vector<start> starts = starts_for(*source_, *machine_, options_);
    std::size_t tried = 0;
    try {
      open();
      for (; tried < starts.size() && budget_.has_time(); ++tried) {
        if (!is_at_bound()) start_from(starts[tried]);
      }
      if (is_free() && as_given_.lacks_copies) has_several_devices() ? choose_owners() : choose_what_stays();
      if (budget_.has_more()) improve();
      if (is_free()) keep_given_order_if_better();
    } catch (const out_of_time&) {  // NOLINT(bugprone-empty-catch): the best so far stands.
    }
    for (const start& each : std::span(starts).subspan(tried)) report_.left_out.push_back(each.spec);

    schedule result = best_.to_schedule(*machine_);
    report_.dispatch = best_.borrowed ? "as " + best_.borrowed->name + " does" : best_.rule.in_words();
    report_.predicted = best_.makespan;
    report_.evaluations = budget_.evaluations();
    report_.planning = budget_.elapsed();
    result.searched = std::move(report_);
    return {std::move(result), shapes_.shape_of(best_)};
  }

private:
  [[nodiscard]] bool is_free() const { return !options_.orders_only; }
  [[nodiscard]] bool is_short_of_memory() const { return is_short_of_memory_; }
  [[nodiscard]] bool has_several_devices() const { return machine_->device_count() > 1; }
  [[nodiscard]] bool can_reshape() const { return is_free() && shapes_.flexible_tasks() > 0; }

  /// On a real machine, a schedule that counts on the driver's choices or on the host's prompt reaction is
  /// predicted less well, and must win by more. Of schedules that are about as fast, the one that copies less
  /// is better, the more so on a real link, whose rate drifts.
  [[nodiscard]] double score_us(const candidate& trial) const {
    const bool is_hard_to_predict =
        trial.is_contested || trial.borrowed || trial.rule.streams > 0 || trial.rule.ahead > 0;
    const double margin = is_hard_to_predict ? 1.01 : trial.rule.kernel_lanes > 1 ? 1.003 : 1;
    const bool is_real = machine_->noise.host > 0;
    return to_us(trial.makespan) * (is_real ? margin : 1) + (is_real ? 0.1 : 0.002) * trial.copies_us;
  }

  [[nodiscard]] bool beats_best(const candidate& trial) const {
    const auto standing = [&](const candidate& each) {
      return std::tuple(each.figure, score_us(each), each.order.size(), each.mean_end_us);
    };
    if (terms_)
      return trial.makespan != duration::max() &&
             (best_.makespan == duration::max() || standing(trial) < standing(best_));
    return trial.makespan <= ceiling_ && (best_.makespan > ceiling_ || standing(trial) < standing(best_));
  }

  void consider(candidate& trial, duration cutoff = duration::max()) {
    budget_.charge(1);
    simulated_commands_ += trial.commands;
    evaluator_.evaluate(trial, terms_ ? duration::max() : cutoff);
    if (terms_ && trial.makespan != duration::max()) {
      const schedule planned = trial.to_schedule(*machine_);
      trial.figure =
          options_.objective.standing_of(service_of(predict(planned, *machine_), planned.work, *terms_));
    }
    if (!beats_best(trial)) return;
    if (std::tie(trial.figure, trial.makespan) < std::tie(best_.figure, best_.makespan))
      last_gain_ = budget_.evaluations();
    best_ = trial;
  }

  candidate planned_by(const policy_choice& chosen, const watchdog& watch) const {
    const std::unique_ptr<policy> rules = chosen.make();
    candidate trial(plan_context(*source_, *machine_, chosen, watch).plan(*rules).work, *machine_, *rules);
    trial.rule = options_.dispatch.value_or(lane_rule{});
    return trial;
  }

  /// Plans as another policy does. There is none if its pieces do not fit into memory.
  std::optional<candidate> planned_as(const start& other, const watchdog& watch) const try {
    static const policy_registry others = built_in_policies();
    const auto chosen = std::make_shared<const policy_choice>(others.choose(other.spec));
    candidate trial = planned_by(*chosen, watch);
    if (!other.is_on_lanes) trial.borrowed = chosen;
    return trial;
  } catch (const input_error&) {
    return std::nullopt;
  }

  /// Throws `input_error` if a piece does not fit into memory with its buffers.
  [[nodiscard]] candidate if_it_fits(candidate trial) const {
    if (trial.lacks_copies) static_cast<void>(trial.staged(*machine_));
    return trial;
  }

  /// The tasks as they are, if each fits into memory.
  [[nodiscard]] candidate first_that_fits() const {
    try {
      return if_it_fits(planned_by({"auto", [] { return std::make_unique<policy>(); }}, {}));
    } catch (const input_error&) {
      if (!can_reshape()) throw;
    }
    try {
      const policy_choice fitting{"auto", [this] { return policy_for(shapes_.fitted_to_memory()); }};
      candidate trial = if_it_fits(planned_by(fitting, {}));
      trial.shape = std::make_shared<const plan_shape>(shapes_.fitted_to_memory());
      return trial;
    } catch (const input_error&) {
      // Another placement may do without the task that is too large.
      for (const start& other : starts_for(*source_, *machine_, options_)) {
        if (auto trial = planned_as(other, {})) return if_it_fits(std::move(*trial));
      }
      throw;
    }
  }

  /// There must be a schedule however short the budget is. Then come the search's own quick guesses.
  void open() {
    best_ = as_given_ = first_that_fits();
    is_short_of_memory_ = as_given_.lacks_copies && !fits_at_once(*as_given_.pieces, *machine_);
    budget_.reserve(budget_.elapsed());
    candidate trial = best_;
    order_afresh(trial, *machine_, budget_);
    best_ = trial;
    consider(trial);
    if (is_free() && shapes_.can_tile()) try_even_tiles();
  }

  void try_even_tiles() {
    constexpr double least_gain = 0.001;
    int misses = 0;
    for (double chunks = 4; misses < 2 && budget_.has_time(); chunks *= 1.5) {
      const double before_us = to_us(best_.makespan);
      auto trial = shapes_.build(shapes_.with_even_tiles(shapes_.shape_of(best_), chunks), best_);
      if (!trial) return;
      order_afresh(*trial, *machine_, budget_);
      consider(*trial);
      misses = to_us(best_.makespan) < (1 - least_gain) * before_us ? 0 : misses + 1;
    }
  }

  void start_from(const start& other) {
    auto planned = planned_as(other, [this] { budget_.check(); });
    if (!planned) return;
    candidate& trial = *planned;
    consider(trial);
    if (trial.makespan != duration::max() &&
        (report_.best_start.empty() ||
         std::tie(trial.figure, trial.makespan) < std::tie(best_start_figure_, ceiling_))) {
      best_start_figure_ = trial.figure;
      ceiling_ = report_.best_start_predicted = trial.makespan;
      report_.best_start = other.spec;
      if (beats_best(trial)) best_ = trial;
    }
    if (!trial.borrowed || (trial.pieces->tasks.size() > most_for_second_try && !trial.lacks_copies)) return;
    if (take_over_order(trial)) consider(trial);
  }

  /// Keeps the order in which another policy commits the pieces, and their devices. It leaves its eviction
  /// and its dispatch. The pieces must be in their given order. Returns false if they do not fit into memory.
  [[nodiscard]] bool take_over_order(candidate& trial) const try {
    if (trial.lacks_copies) {
      staged_plan plan = trial.staged(*machine_);
      trial.order = std::move(plan.order);
      trial.devices = std::move(plan.devices);
    }
    trial.borrowed.reset();
    return true;
  } catch (const input_error&) {
    return false;
  }

  void try_blocked_orders(candidate& best_order) {
    constexpr std::size_t most_blockings = 12;
    const blocked_orders orders(as_given_.pieces->tasks, as_given_.pieces->buffers);
    std::optional<blocking> best;
    const auto attempt = [&](blocking how) {
      candidate trial = as_given_;
      trial.order = orders.order(how);
      consider(trial);
      if (score_us(trial) >= score_us(best_order)) return;
      best_order = std::move(trial);
      best = how;
    };
    for (const blocking& each : orders.fitting(machine_->memory.value_or(byte_count{}), most_blockings))
      attempt({each.down, each.across, 2});
    for (const std::uint32_t skew : {0, 1, 3, 4, 6}) {
      if (best) attempt({best->down, best->across, skew});
    }
  }

  /// Tries orders that reuse data in blocks of several sizes, and for the best of them, how early to fetch.
  void choose_what_stays() {
    candidate best_order = as_given_;
    consider(best_order);
    try_blocked_orders(best_order);
    for (const char* open : {"1", "0.9", "1.1", "0.8", "0.65", "0.5"}) {
      if (is_at_bound()) return;
      auto trial = planned_as({std::string("darts:open=") + open}, [this] { budget_.check(); });
      if (!trial || !take_over_order(*trial)) continue;
      consider(*trial);
      if (score_us(*trial) < score_us(best_order)) best_order = std::move(*trial);
    }
    tune_fetching(best_order);
  }

  /// Tries each way to deal results out to the devices, in the orders that the policies for buffers give it.
  void choose_owners() {
    candidate best_order = best_.borrowed ? as_given_ : best_;
    const auto attempt = [&](const placement& owners, const std::string& spec) {
      auto trial = is_at_bound() ? std::nullopt : planned_as({spec}, [this] { budget_.check(); });
      if (!trial) return;
      trial->devices = owners;
      if (!take_over_order(*trial)) return;
      consider(*trial);
      if (score_us(*trial) < score_us(best_order)) best_order = std::move(*trial);
    };
    std::vector<placement> ways = owner_placements(*as_given_.pieces, machine_->device_count());
    ways.emplace_back();
    for (const placement& owners : ways) {
      for (const char* spec : {"dmdas:evict=furthest", "darts"}) attempt(owners, spec);
      if (is_short_of_memory()) attempt(owners, "darts:open=0.8");
    }
    if (is_short_of_memory() && best_order.lacks_copies) tune_fetching(best_order);
  }

  void tune_fetching(candidate& best_order) {
    for (const double patience : {0.0, 0.5, 0.25, 1.0}) {
      for (const double lead : {1e6, 1.0, 4.0, 1.5, 8.0, 3.0, 16.0, 2.0}) {
        if (is_at_bound() || (patience > 0 && !budget_.has_more())) return;
        best_order.fetching = {lead, patience};
        consider(best_order);
      }
    }
  }

  /// That is what the policies that only stage buffers come to without any.
  void keep_given_order_if_better() {
    if (terms_ || !budget_.has_time() || is_at_bound()) return;
    evaluator_.evaluate(as_given_, best_.makespan);
    if (as_given_.makespan < best_.makespan) best_ = as_given_;
  }

  /// The search gives up once it has gone this long without a gain. The fewer ways there are to go, the
  /// sooner.
  [[nodiscard]] std::uint64_t patience() const {
    const std::uint64_t choices = best_.order.size() + (can_reshape() ? shapes_.flexible_tasks() : 0);
    return 100 +
           16 * std::min<std::uint64_t>(choices, 100'000) * choices * std::min<std::uint64_t>(choices, 16);
  }

  bool is_at_bound() {
    if (terms_) return false;
    if (!bound_) bound_ = lower_bound(*source_, *machine_);
    // Tiles so small that they pass their engine can beat it, and then it proves nothing.
    return best_.makespan <= *bound_ && best_.makespan + std::chrono::nanoseconds{1} >= *bound_;
  }

  bool goes_on() {
    return !is_at_bound() && budget_.evaluations() - last_gain_ < patience() && budget_.has_more() &&
           simulated_commands_ < options_.simulated_commands;
  }

  /// In rounds that grow, so that a short budget sees several of them and a long one thorough ones.
  void improve() {
    for (std::uint64_t length = 16; goes_on(); length = std::min(length * 3 / 2, 64 * best_.order.size())) {
      const bool is_plain = is_plain_flow_shop(best_, *machine_);
      const std::uint64_t on_flow_shop = std::min<std::uint64_t>(is_plain ? length : length / 16, 4'096);
      budget_.charge(on_flow_shop);
      candidate trial = best_;
      if (budget_.has_more() &&
          improve_order(trial, *machine_, on_flow_shop * insertions_per_evaluation, random_, budget_))
        consider(trial);
      anneal(is_plain ? length / 4 : length);
    }
  }

  std::optional<candidate> with_other_device(candidate trial) try {
    return vary_device(trial, *source_, *machine_, random_) ? std::optional(std::move(trial)) : std::nullopt;
  } catch (const input_error&) {
    return std::nullopt;
  }

  std::optional<candidate> neighbour_of(const candidate& current) {
    if (can_reshape() && random_.one_in(3))
      return shapes_.build(shapes_.varied(shapes_.shape_of(current), random_), current);
    candidate trial = current;
    if (is_free() && has_several_devices() && !trial.borrowed && random_.one_in(2))
      return with_other_device(std::move(trial));
    if (is_free() && is_short_of_memory() && random_.one_in(3)) {
      vary_fetching(trial, random_);
      return trial;
    }
    if ((options_.dispatch || !random_.one_in(16)) && vary_order(trial, random_)) return trial;
    if (options_.dispatch) return std::nullopt;
    vary_dispatch(trial, random_);
    return trial;
  }

  /// From the best so far. A round that is short for so many pieces stays cold, since it could not undo harm.
  void anneal(std::uint64_t length) {
    const auto energy_us = [&](const candidate& each) { return score_us(each) + 0.001 * each.mean_end_us; };
    const auto pieces = static_cast<double>(best_.order.size());
    const double warmth = std::min(1.0, static_cast<double>(length) / (64 * pieces));
    const double hottest_us = 0.05 * warmth * to_us(best_.makespan) / std::pow(pieces, 1.5);
    candidate current = best_;
    for (std::uint64_t step = 0; step < length && goes_on(); ++step) {
      std::optional<candidate> trial = neighbour_of(current);
      if (!trial) {
        budget_.charge(1);
        continue;
      }
      const double cooled = 1 - static_cast<double>(step) / static_cast<double>(length);
      const double most_rise_us = -hottest_us * cooled * cooled * std::log1p(-random_.fraction());
      // A trial that takes longer than this is neither taken nor the best.
      const double cutoff_us = std::max(energy_us(current) + most_rise_us, score_us(best_));
      consider(*trial, from_us(std::min(cutoff_us, to_us(max_time))) + std::chrono::nanoseconds{1});
      if (trial->makespan == duration::max() || trial->figure > current.figure) continue;
      if (trial->figure < current.figure || energy_us(*trial) - energy_us(current) <= most_rise_us)
        current = std::move(*trial);
    }
  }

  /// Up to this many pieces, the order of a policy with its own dispatch is also tried on lanes.
  static constexpr std::size_t most_for_second_try = 4'096;

  const workload* source_;
  const machine* machine_;
  search_options options_;
  search_budget budget_;
  evaluator evaluator_;
  shape_space shapes_;
  seeded_random random_;
  std::optional<service_terms> terms_;  // Set if the objective is not the makespan.
  candidate as_given_;
  bool is_short_of_memory_ = false;
  candidate best_;
  // The least makespan of the other policies, which the best never passes.
  duration ceiling_ = duration::max();
  run_figure::standing best_start_figure_{};
  std::optional<duration> bound_;
  std::uint64_t last_gain_ = 0;
  std::uint64_t simulated_commands_ = 0;
  search_report report_;
};

}  // namespace

/// That is about a tenth of a second beyond what the starts take, yet the same on every computer.
search_options search_options::with_budget_for(const workload& work) const {
  constexpr std::uint64_t commands_to_simulate = 150'000;
  constexpr std::uint64_t most_evaluations = 2'000;
  search_options settled = *this;
  if (time || evaluations) return settled;
  std::uint64_t commands = 1;
  for (const task& each : work.tasks) commands += each.commands.size();
  settled.evaluations = std::min(most_evaluations, commands_to_simulate / commands);
  settled.simulated_commands =
      2 * commands_to_simulate;  // A few commands can be thousands once they are tiled.
  return settled;
}

search_result search_schedule(const workload& resolved, const machine& target,
                              const search_options& options) {
  return schedule_search(resolved, target, options.with_budget_for(resolved)).run();
}

}  // namespace dovetail::detail
