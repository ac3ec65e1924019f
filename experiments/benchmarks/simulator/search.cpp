// How near `auto` comes to the best schedule, and how well it keeps to its budget.

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/experiments/generators.hpp"
#include "dovetail/experiments/internal/table.hpp"
#include "dovetail/experiments/shipped.hpp"
#include "dovetail/experiments/standard_mix.hpp"
#include "dovetail/model/costs.hpp"
#include "dovetail/model/internal/seeded_random.hpp"
#include "dovetail/scheduler/schedule.hpp"
#include "experiments/benchmarks/simulator/flow_shop_optimum.hpp"
#include "experiments/benchmarks/simulator/parts.hpp"

namespace dovetail::experiments {
namespace {

struct timed_plan {
  double makespan_us = 0;
  double planning_us = 0;
  std::size_t left_out = 0;
};

timed_plan plan_with(std::string_view spec, const workload& work, const machine& target) {
  const policy_choice chosen = built_in_policies().choose(spec);
  const auto start = std::chrono::steady_clock::now();
  const schedule planned = make_schedule(work, target, chosen);
  const duration planning = std::chrono::steady_clock::now() - start;
  return {to_us(predict(planned, target).makespan), to_us(planning),
          planned.searched ? planned.searched->left_out.size() : 0};
}

/// Simulates every order of the batch.
class every_order final : public policy {
public:
  explicit every_order(std::vector<double>& makespans_us) : makespans_us_(&makespans_us) {}

  void plan(planner& waiting) override {
    std::vector<task_id> order = waiting.tasks();
    do {
      makespans_us_->push_back(to_us(waiting.cost(order).makespan));
    } while (std::ranges::next_permutation(order).found);
  }

private:
  std::vector<double>* makespans_us_;
};

workload table_of(const std::vector<shop_job>& jobs, const machine& target) {
  workload work;
  for (const shop_job& job : jobs) {
    work.tasks.push_back({.name = fmt::format("j{}", work.tasks.size()),
                          .commands = {{.kind = command_kind::h2d, .time = from_us(job[0])},
                                       {.kind = command_kind::kernel, .time = from_us(job[1])},
                                       {.kind = command_kind::d2h, .time = from_us(job[2])}}});
  }
  return resolve(work, target);
}

}  // namespace

void benchmark_flow_shops(std::size_t count, std::uint64_t seed) {
  constexpr std::uint64_t most_work = 1'000'000'000;  // In jobs that the proof may look at.
  const machine ideal = load_machine("ideal", shipped_machines());
  detail::seeded_random random(seed);
  table lines({"jobs", "tables", "optimal", "not optimal", "unproven", "reorder optimal", "median planning",
               "longest"},
              0);
  for (const std::size_t size : {10, 20, 50, 100, 200, 500}) {
    std::size_t optimal = 0;
    std::size_t unproven = 0;
    std::size_t reorder_optimal = 0;
    std::vector<double> planning_us;
    while (planning_us.size() < count) {
      std::vector<shop_job> jobs(size);
      for (shop_job& job : jobs)
        std::ranges::generate(job, [&] { return static_cast<int>(random.between(1, 99)); });
      const workload work = table_of(jobs, ideal);
      const timed_plan ours = plan_with("auto:budget=1s", work, ideal);
      const auto optimum =
          flow_shop_optimum(jobs, static_cast<int>(ours.makespan_us), most_work / size / size);
      optimal += optimum == ours.makespan_us ? 1 : 0;
      unproven += optimum ? 0 : 1;
      reorder_optimal += optimum == plan_with("reorder", work, ideal).makespan_us ? 1 : 0;
      planning_us.push_back(ours.planning_us);
    }
    lines.add({std::to_string(size), std::to_string(count), std::to_string(optimal),
               std::to_string(count - optimal - unproven), std::to_string(unproven),
               std::to_string(reorder_optimal), fmt::format("{:.0f} ms", detail::median(planning_us) / 1e3),
               fmt::format("{:.0f} ms", std::ranges::max(planning_us) / 1e3)});
  }
  fmt::print("{}", lines.text());
}

void benchmark_orders(std::size_t count, std::uint64_t seed) {
  const machine target = load_machine(std::string(default_machine), shipped_machines());
  const std::array specs{"auto:choose=order,budget=1s",
                         "auto:choose=order",
                         "auto:choose=order,budget=1ms",
                         "auto:choose=order,budget=100us",
                         "reorder",
                         "reorder:refine=0",
                         "reorder:method=batch"};
  std::array<std::vector<double>, specs.size()> shares;
  std::array<std::vector<double>, specs.size()> planning_us;
  for (std::size_t batch = 0; batch < count; ++batch) {
    const workload mix = standard_mix(seed + batch);
    std::vector<double> all;
    static_cast<void>(
        make_schedule(mix, target, {"every order", [&] { return std::make_unique<every_order>(all); }}));
    const double mean = std::accumulate(all.begin(), all.end(), 0.0) / static_cast<double>(all.size());
    for (std::size_t at = 0; at < specs.size(); ++at) {
      const timed_plan found = plan_with(specs.at(at), mix, target);
      shares.at(at).push_back(100 * (mean - found.makespan_us) / (mean - std::ranges::min(all)));
      planning_us.at(at).push_back(found.planning_us);
    }
  }
  table lines({"policy", "mean share of the gain", "least", "best order found", "median planning"}, 1);
  for (std::size_t at = 0; at < specs.size(); ++at) {
    const std::vector<double>& own = shares.at(at);
    lines.add(
        {specs.at(at), fmt::format("{:.2f}%", detail::estimate_mean(own).mean),
         fmt::format("{:.1f}%", std::ranges::min(own)),
         fmt::format("{} of {}", std::ranges::count_if(own, [](double share) { return share > 100 - 1e-9; }),
                     count),
         fmt::format("{:.2f} ms", detail::median(planning_us.at(at)) / 1e3)});
  }
  fmt::print("{}", lines.text());
}

void benchmark_budget(std::size_t tasks, std::uint64_t seed) {
  const machine target = load_machine(std::string(default_machine), shipped_machines());
  const auto drawn = [&](const std::string& spec) { return generate(spec, seed, target); };
  workload flexible = drawn(fmt::format("mix:tasks={},divisible=yes", tasks));
  for (task& each : flexible.tasks) {
    each.mergeable = true;
    each.cpu_time = 40 * each.commands[1].time;
  }
  const std::vector<std::pair<std::string, workload>> kinds{
      {"mix", drawn(fmt::format("mix:tasks={}", tasks))},
      {"mix that permits everything", flexible},
      {"layered", drawn(fmt::format("layered:layers={},width=50", tasks / 50 + 1))},
      {"bursty", drawn(fmt::format("bursty:tasks={}", tasks))}};
  table lines({"workload", "budget", "took, of it", "policies left out", "over the bound"}, 1);
  for (const auto& [name, given] : kinds) {
    const workload work = resolve(given, target);
    for (const int budget_ms : {100, 300, 1'000, 3'000}) {
      const timed_plan found = plan_with(fmt::format("auto:budget={}ms", budget_ms), work, target);
      const double share = found.planning_us / 1e3 / budget_ms;
      lines.add({name, fmt::format("{} ms", budget_ms), fmt::format("{:.0f}%", 100 * share),
                 std::to_string(found.left_out),
                 fmt::format("{:.1f}%", 100 * (found.makespan_us / to_us(lower_bound(work, target)) - 1))});
    }
  }
  fmt::print("{}", lines.text());
}

}  // namespace dovetail::experiments
