#include "dovetail/experiments/duel.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/experiments/internal/child_process.hpp"
#include "dovetail/experiments/internal/isolation.hpp"
#include "dovetail/model/costs.hpp"
#include "dovetail/model/files.hpp"
#include "dovetail/model/internal/seeded_random.hpp"
#include "dovetail/model/internal/text.hpp"
#include "experiments/src/workbench/shrink.hpp"

namespace dovetail::experiments {
namespace {

// Round figures that a reader can follow, and large enough for a GPU to confirm.
constexpr auto duel_kibibytes =
    std::to_array<std::uint64_t>({256, 1'024, 2'048, 4'096, 8'192, 12'288, 16'384, 24'576, 32'768, 49'152});
constexpr auto duel_microseconds =
    std::to_array<double>({20, 50, 100, 150, 200, 300, 450, 600, 900, 1'500, 3'000});

constexpr std::size_t duel_buffers = 4;

class workload_mutator {
public:
  workload_mutator(const duel_rules& rules, std::uint64_t seed) : rules_(&rules), random_(seed) {}

  detail::seeded_random& random() { return random_; }

  workload fresh() {
    workload work{.origin = "the duel's workload"};
    work.tasks.resize(random_.between(std::min<std::size_t>(2, rules_->most_tasks), rules_->most_tasks));
    std::ranges::generate(work.tasks, [&] { return fresh_task(); });
    return named(std::move(work));
  }

  workload mutated(workload work) {
    do {
      const task_id id = random_.below(work.tasks.size());
      const std::uint64_t step = random_.below(10);
      if (step == 0 && work.tasks.size() > 1) {
        work = without_task(std::move(work), id);
      } else if (step == 1 && work.tasks.size() < rules_->most_tasks) {
        work.tasks.push_back(random_.one_in(2) ? fresh_task() : work.tasks[id]);
      } else if (step == 2) {
        std::swap(work.tasks[id].commands, work.tasks[random_.below(work.tasks.size())].commands);
      } else if (step < 6 && rules_->traits.any()) {
        toggle_trait(work.tasks[id], id);
      } else {
        redraw(work.tasks[id].commands[random_.below(3)]);
      }
    } while (random_.one_in(3));
    return named(std::move(work));
  }

private:
  /// A CPU that matched the GPU would make every duel one about offload.
  static workload named(workload work) {
    constexpr int least_cpu_slowdown = 4;
    for (task_id id = 0; id < work.tasks.size(); ++id) {
      task& each = work.tasks[id];
      each.name = fmt::format("t{}", id);
      if (each.cpu_time) each.cpu_time = std::max(*each.cpu_time, least_cpu_slowdown * each.commands[1].time);
    }
    work.buffers.clear();
    const bool uses_buffers =
        std::ranges::any_of(work.tasks, [](const task& each) { return !each.accesses.empty(); });
    for (std::size_t at = 0; uses_buffers && at < duel_buffers; ++at)
      work.buffers.push_back({fmt::format("b{}", at), mebibytes(32)});
    return work;
  }

  duration some_time() { return from_us(random_.pick(duel_microseconds)); }

  void redraw(command& what) {
    if (moves_bytes(what.kind)) {
      what.bytes = kibibytes(random_.pick(duel_kibibytes));
    } else {
      what.time = some_time();
    }
  }

  task fresh_task() {
    task work{.commands = {
                  {.kind = command_kind::h2d}, {.kind = command_kind::kernel}, {.kind = command_kind::d2h}}};
    for (command& what : work.commands) redraw(what);
    return work;
  }

  void toggle_trait(task& work, task_id id) {
    std::size_t trait = 0;
    do {
      trait = random_.below(task_trait_names.size());
    } while (!rules_->traits.test(trait));
    const bool is_on = !random_.one_in(3);
    switch (static_cast<task_trait>(trait)) {
      case task_trait::after:
        work.after = is_on && id > 0 ? std::vector<task_id>{random_.below(id)} : std::vector<task_id>{};
        break;
      case task_trait::arrival:
        work.arrival = is_on ? some_time() : duration{};
        break;
      case task_trait::deadline:
        work.deadline = is_on ? std::optional(some_time()) : std::nullopt;
        break;
      case task_trait::share:
        work.commands[1].share = is_on ? random_.pick(std::array{0.25, 0.5}) : 1;
        break;
      case task_trait::divisible:
        work.divisible = !work.divisible;
        break;
      case task_trait::mergeable:
        work.mergeable = !work.mergeable;
        break;
      case task_trait::cpu:
        work.cpu_time = is_on ? std::optional(from_us(2'000) + 8 * some_time()) : std::nullopt;
        break;
      case task_trait::buffers:
        if (!is_on) return work.accesses.clear();
        work.accesses.push_back(
            {static_cast<buffer_id>(random_.below(duel_buffers)),
             random_.pick(std::array{access_mode::read, access_mode::write, access_mode::update})});
    }
  }

  const duel_rules* rules_;
  detail::seeded_random random_;
};

}  // namespace

workload worst_workload_for(const policy_choice& loser, const policy_choice& winner, const machine& target,
                            const duel_rules& rules, std::uint64_t seed,
                            const progress_callback& on_progress) {
  if (rules.most_tasks == 0 || rules.tries == 0)
    throw input_error("a duel needs at least one task and one try");
  std::string why_declined;
  const auto ratio_on = [&](const workload& given) {
    restart_timeout();
    try {
      const workload work = resolve(given, target);
      const duration bound = lower_bound(work, target);
      const auto makespan_us = [&](const policy_choice& chosen) {
        const schedule planned = make_schedule(work, target, chosen);
        const timeline run = predict(planned, target);
        detail::check_lower_bound(chosen, planned.work, target, run, bound);
        if (!run.rejected.empty()) throw input_error("it rejects tasks, so its makespan cannot be compared");
        return to_us(run.makespan);
      };
      return makespan_us(loser) / makespan_us(winner);
    } catch (const input_error& error) {
      why_declined = error.what();
      return 0.0;
    } catch (const run_error& error) {
      throw run_error(
          fmt::format("{}; `dovetail check-policy` finds the smallest such workload", error.what()));
    }
  };

  // Anneals in rounds, each from a fresh workload, and the last from the best of them.
  constexpr std::size_t rounds = 5;
  constexpr double hottest = 0.05;
  const std::size_t length = (rules.tries + rounds - 1) / rounds;
  workload_mutator mutator(rules, seed);
  workload best;
  workload current;
  double most = 0;
  double reached = 0;
  for (std::size_t step = 0; step < rules.tries; ++step) {
    const bool starts_round = step % length == 0;
    workload trial = !starts_round                              ? mutator.mutated(current)
                     : most > 0 && step + length >= rules.tries ? best
                                                                : mutator.fresh();
    const double ratio = ratio_on(trial);
    const double heat = hottest * (1 - static_cast<double>(step % length) / static_cast<double>(length));
    if (ratio > most) std::tie(best, most) = std::pair(trial, ratio);
    if (starts_round || ratio >= reached * (1 + heat * std::log1p(-mutator.random().fraction())))
      std::tie(current, reached) = std::pair(std::move(trial), ratio);
    if (on_progress) on_progress(step + 1, rules.tries);
  }
  if (most == 0) throw input_error(why_declined);

  const double good_enough = most - 0.01 * std::abs(most - 1);
  return shrink(std::move(best), [&](const workload& simpler) { return ratio_on(simpler) >= good_enough; });
}

duel_result duel(const policy_choice& loser, const policy_choice& winner, const machine& target,
                 const duel_rules& rules, std::uint64_t seed, const progress_callback& on_progress) {
  const isolated_result search = run_isolated(rules.timeout, [&] {
    return to_json(worst_workload_for(loser, winner, target, rules, seed, on_progress));
  });
  if (search.was_cut_short()) {
    const std::string either =
        fmt::format("while {} or {} ran", detail::quote(loser.name), detail::quote(winner.name));
    throw run_error(fmt::format("{}, {}; check-policy finds out where",
                                search.blame.empty() ? either : search.blame, search.text));
  }
  if (search.how == isolated_result::ending::refused) throw input_error(search.text);
  if (search.how == isolated_result::ending::failed) throw run_error(search.text);
  duel_result found{parse_workload({"the duel's workload", search.text})};
  const workload work = resolve(found.worst, target);
  found.planned = {make_schedule(work, target, loser), make_schedule(work, target, winner)};
  found.predicted = {predict(found.planned[0], target), predict(found.planned[1], target)};
  return found;
}

measured_duel measure_duel(const duel_result& found, const meter& instrument) {
  const std::vector<measurement> both = instrument.measure(found.planned);
  std::vector<double> ratios(both[0].record.repeats.size());
  std::ranges::transform(both[0].record.repeats, both[1].record.repeats, ratios.begin(),
                         [](duration loser, duration winner) { return to_us(loser) / to_us(winner); });
  return {both, detail::quantile(ratios, 0.25), detail::median(ratios), detail::quantile(ratios, 0.75)};
}

}  // namespace dovetail::experiments
