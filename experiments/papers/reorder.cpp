#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include <fmt/core.h>

#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/experiments/standard_mix.hpp"
#include "experiments/papers/papers.hpp"

namespace dovetail::experiments {
namespace {

constexpr std::size_t batches = 6;
constexpr std::size_t most_for_exact = 8;

enum order : std::uint8_t { arrival, batch, neh, best, worst, order_count };

/// Moves one task at a time, at random, and keeps the moves that do not lead away from the least or the most
/// time.
class random_search final : public policy {
public:
  explicit random_search(bool seeks_worst) : seeks_worst_(seeks_worst) {}

  void plan(planner& waiting) override {
    std::mt19937_64 random(waiting.tasks().size());
    duration reached = waiting.cost().makespan;
    for (int move = 0; move < 3'000; ++move) {
      std::vector<task_id> trial = waiting.tasks();
      const task_id moved = trial[random() % trial.size()];
      std::erase(trial, moved);
      trial.insert(trial.begin() + static_cast<std::ptrdiff_t>(random() % (trial.size() + 1)), moved);
      const duration makespan = waiting.cost(trial).makespan;
      if (seeks_worst_ ? makespan < reached : makespan > reached) continue;
      reached = makespan;
      waiting.order(std::move(trial));
    }
  }

private:
  bool seeks_worst_;
};

std::vector<schedule> orders_of(const workload& work, const machine& target) {
  const auto under = [&](const char* spec) { return plan_under(spec, work, target); };
  const auto searched = [&](const workload& from, bool seeks_worst) {
    return make_schedule(from, target,
                         {"search", [=] { return std::make_unique<random_search>(seeks_worst); }});
  };
  return {make_schedule(work, target, {"lanes", [] { return std::make_unique<policy>(); }}),
          under("reorder:method=batch"), under("reorder:method=neh,refine=0"),
          work.tasks.size() <= most_for_exact ? under("reorder:method=exact")
                                              : searched(under("reorder:refine=100").work, false),
          searched(work, true)};
}

/// Makespans of one kind of mix, by order and batch.
struct series {
  std::array<std::vector<double>, order_count> times;

  void add(const std::vector<double>& by_order) {
    for (std::size_t at = 0; at < by_order.size(); ++at) times.at(at).push_back(by_order[at]);
  }
  [[nodiscard]] double gain(order of, order over) const {
    return detail::geometric_mean(times[over]) / detail::geometric_mean(times[of]);
  }
  [[nodiscard]] double percent_of_best(order of, order over) const {
    return gain(best, over) > 1 ? 100 * (gain(of, over) - 1) / (gain(best, over) - 1) : 100;
  }
};

constexpr const char* speed_up_unit = "Times as fast as arrival order";
constexpr const char* gain_unit = "Percent of the best order's gain over arrival order";

figure_table table_of(const std::string& where, const std::vector<std::string>& rows,
                      const std::vector<series>& all) {
  figure_table table{
      fmt::format("{}: speed-up over arrival order, and percent of the best order's gain", where),
      rows,
      {{"batch", {}, 3, speed_up_unit},
       {"neh", {}, 3, speed_up_unit},
       {"best", {}, 3, speed_up_unit},
       {"batch %", {}, 0, gain_unit},
       {"neh %", {}, 0, gain_unit},
       {"batch % over the worst", {}, 0, "Percent of the best order's gain over the worst order"}}};
  for (const series& each : all) {
    const std::array values{each.gain(batch, arrival),          each.gain(neh, arrival),
                            each.gain(best, arrival),           each.percent_of_best(batch, arrival),
                            each.percent_of_best(neh, arrival), each.percent_of_best(batch, worst)};
    const bool has_gain = each.gain(best, arrival) > 1.005;  // A share of next to nothing says nothing.
    for (std::size_t at = 0; at < values.size(); ++at)
      table.columns[at].figures.push_back(at < 3 || has_gain ? figure{values.at(at)} : figure{});
  }
  return table;
}

void add_verdicts(std::vector<claim>& claims, const std::string& where, const series& overall) {
  claims[0].verdicts.push_back({where, overall.gain(batch, arrival) > 1});
  claims[1].verdicts.push_back({where, overall.percent_of_best(batch, worst) >= 84});
  claims[2].verdicts.push_back({where, overall.percent_of_best(batch, arrival) >= 84});
}

}  // namespace

reproduction reproduce_reorder(const paper_context& context) {
  std::vector<std::string> rows;
  std::vector<series> predicted(1);  // The first is over all mixes.
  std::vector<series> measured(1);
  figure_column bounds{"bound", {{}}, 3, speed_up_unit};
  rows.emplace_back("all");
  std::uint64_t seed = context.seed;
  for (const std::size_t tasks : {4, 8, 16}) {
    for (const std::size_t quarters : {1, 2, 3}) {
      rows.push_back(fmt::format("{} tasks, {}% kernel-dominant", tasks, 25 * quarters));
      predicted.emplace_back();
      measured.emplace_back();
      std::vector<double> bound_gains;
      for (std::size_t count = 0; count < batches; ++count) {
        const workload work = dominance_mix(seed++, tasks, tasks * quarters / 4, context.target);
        const std::vector<schedule> orders = orders_of(work, context.target);
        const std::vector<double> times = collect(
            orders, [&](const schedule& each) { return to_us(predict(each, context.target).makespan); });
        const std::vector<double> on_gpu = context.measure_us(orders);
        for (series* into : {&predicted.front(), &predicted.back()}) into->add(times);
        for (series* into : {&measured.front(), &measured.back()}) into->add(on_gpu);
        bound_gains.push_back(times[arrival] / to_us(lower_bound(work, context.target)));
      }
      bounds.figures.push_back({detail::geometric_mean(bound_gains)});
    }
  }

  reproduction result{
      "Lázaro-Muñoz et al.: reordering a batch of tasks",
      {table_of(context.model_name(), rows, predicted)},
      {{"The heuristic beats the average order"},
       {"It gets at least 84% of the best order's gain over the worst order"},
       {"It does so over arrival order too"}},
      {"Its authors are reported to reach 84 to 96% of the best order's gain (arXiv 1806.10113). That share "
       "depends on the baseline, so two are given. `batch` is a reconstruction of their heuristic, and these "
       "are not their tasks, so a miss may be the reconstruction's.",
       fmt::format("Each row is the geometric mean of {} seeded batches, all on lanes; arrival order is "
                   "random. For 16 tasks the best order is the best that a search found, as the worst always "
                   "is. No order can beat the bound. `neh` is the published rule, unrefined.",
                   batches),
       "Every order is chosen in the model, also where it is then measured."}};
  result.tables[0].columns.insert(result.tables[0].columns.begin() + 3, bounds);
  add_verdicts(result.claims, context.model_name(), predicted.front());
  if (context.gpu == nullptr) return result;
  result.tables.push_back(table_of("measured", rows, measured));
  add_verdicts(result.claims, "measured", measured.front());
  return result;
}

}  // namespace dovetail::experiments
