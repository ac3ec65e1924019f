#include "dovetail/experiments/generators.hpp"
#include "dovetail/experiments/standard_mix.hpp"
#include "dovetail/model/costs.hpp"
#include "dovetail/scheduler/internal/pieces.hpp"
#include "tests/support/command_line.hpp"
#include "tests/support/random_work.hpp"

namespace dovetail::test {
namespace {

void expect_no_policy_beats_auto(const workload& work, const machine& target, std::string_view spec) {
  const schedule planned = schedule_for(work, target, spec);
  const duration found = predict(planned, target).makespan;
  EXPECT_EQ(found, planned.searched.value().predicted);
  EXPECT_THAT(planned.searched->left_out, IsEmpty());
  std::vector<std::string> others{"split:way=4,threads=" + std::to_string(cpu_threads(target))};
  const policy_registry registry = built_in_policies();
  for (const policy_info& each : registry.all()) {  // A policy that rejects tasks does less work.
    if (each.name != "auto" && each.name != "clockwork") others.push_back(each.name);
  }
  for (const std::string& other : others) EXPECT_LE(found, simulate(work, target, other).makespan) << other;
}

TEST(auto_policy, never_predicts_worse_than_another_policy) {
  for (std::uint64_t seed = 0; seed < 300 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const workload work = random_workload(seed);
    expect_no_policy_beats_auto(
        work, random_machine(seed, work),
        seed % 2 == 0 ? "auto:foresight=yes,budget=0evals" : "auto:foresight=yes,budget=80evals");
  }
  for (const char* spec :
       {"fork-join", "layered:layers=3", "cholesky:tiles=3", "periodic:load=1.1", "bursty:load=2"}) {
    for (const char* name : {"h200", "gtx280"}) {
      SCOPED_TRACE(std::string(spec) + " on " + name);
      const machine target = machine_from(name);
      expect_no_policy_beats_auto(experiments::generate(spec, 1, target), target,
                                  "auto:foresight=yes,budget=100evals");
    }
  }
}

TEST(auto_policy, runs_a_graph_that_fits_only_where_its_largest_tasks_are_on_the_cpu) {
  const machine target = machine_from(R"({"base": "h200", "memory": "12 MiB"})");
  const workload graph = experiments::generate("layered:layers=3,width=3", 3, target);
  EXPECT_THROW(static_cast<void>(simulate(graph, target, "in-order")), input_error);
  EXPECT_LE(simulate(graph, target, "auto").makespan, simulate(graph, target, "heft").makespan);
}

TEST(auto_policy, stays_above_the_bound_where_pageable_tiles_are_buffered_ahead) {
  const machine target = machine_from("h200");
  const workload work = tasks_from(R"({"name": "a", "kernel": "1 ms"},
      {"h2d": "4 MiB", "pageable": true, "divisible": true, "after": "a"})");
  expect_no_policy_beats_auto(work, target, "auto");
  EXPECT_LE(lower_bound(resolve(work, target), target), simulate(work, target, "auto").makespan);
}

TEST(auto_policy, finds_the_best_order_of_a_batch) {
  const machine target = machine_from("h200");
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const workload mix = experiments::standard_mix(seed, 6);
    EXPECT_EQ(simulate(mix, target, "auto:choose=order").makespan,
              simulate(mix, target, "reorder:method=exact").makespan);
  }
}

TEST(auto_policy, repeats_a_timed_search_from_its_seed_and_its_evaluations) {
  const machine target = machine_from("h200");
  const workload mix = experiments::generate("mix:divisible=yes", 3, target);
  const auto under = [&](const std::string& settings) {
    return schedule_for(mix, target, "auto:" + settings);
  };
  const schedule timed = under("budget=300ms,seed=5");
  if (!timed.searched->left_out.empty()) GTEST_SKIP() << "this computer was too busy to start the search";
  const std::string budget = "budget=" + std::to_string(timed.searched->evaluations) + "evals";
  EXPECT_TRUE(predict(under(budget + ",seed=5"), target) == predict(timed, target));
  EXPECT_FALSE(predict(under("budget=900evals,seed=5"), target) ==
               predict(under("budget=900evals,seed=6"), target));
}

TEST(auto_policy, tiles_offloads_and_merges_in_one_plan) {
  const workload work = tasks_from(R"(
      {"name": "large", "h2d": "64 MiB", "kernel": "1200 us", "d2h": "64 MiB", "divisible": true},
      {"name": "light", "h2d": "32 MiB", "kernel": "50 us", "cpu": "1 ms"},
      {"name": "tiny", "repeat": 200, "h2d": "1 KiB", "kernel": "5 us", "share": 0.01, "d2h": "1 KiB", "mergeable": true})");
  const machine target = machine_from("h200");
  const schedule planned = schedule_for(work, target, "auto:budget=1500evals");
  const std::vector<detail::division> parts = detail::divisions_in(work, planned.work);
  EXPECT_GT(parts[0].on_gpu, 3U);
  EXPECT_EQ(parts[1].on_cpu, 1U);
  EXPECT_EQ(parts[2].on_gpu, 0U);
  EXPECT_LT(planned.searched->predicted, planned.searched->best_start_predicted * 3 / 4);
}

TEST(auto_policy, gives_small_kernels_streams_of_their_own) {
  const std::string_view tasks = R"({"repeat": 16, "kernel": "1 ms", "share": 0.0625})";
  EXPECT_EQ(simulate(tasks, "ideal", "auto").makespan, 1ms);
  EXPECT_EQ(simulate(tasks, "ideal", "auto:choose=order").makespan, 16ms);
  EXPECT_EQ(simulate(tasks, "ideal", "auto:choose=order,lanes=4").makespan, 4ms);
}

TEST(auto_policy, keeps_within_memory_and_threads) {
  const machine small = machine_from(R"({"base": "ideal", "memory": "10 MB"})");
  const std::string task = R"({"h2d": "30 MB", "kernel": "3 ms", "d2h": "30 MB", "cpu": "40 ms")";
  const workload work = tasks_from(task + R"(, "divisible": true})");
  for (const char* budget : {"0s", "300evals"}) {
    const timeline run = simulate(work, small, std::string("auto:threads=0,budget=") + budget);
    EXPECT_LT(run.makespan, 4ms);
    EXPECT_EQ(order_of(run, command_kind::cpu), "");
  }
  EXPECT_EQ(simulate(tasks_from(task + "}"), small, "auto").makespan, 40ms);
  EXPECT_THAT(
      message_of([&] { static_cast<void>(schedule_for(tasks_from(task + "}"), small, "auto:threads=0")); }),
      HasSubstr("device memory"));
}

TEST(auto_policy, says_what_it_did_and_what_it_had_no_time_for) {
  const auto found =
      dovetail({"simulate", "gen:mix", "--policy", "auto:budget=200evals", "--seed", "4", "--json"}).json();
  EXPECT_THAT(found["policy"].get<std::string>(), HasSubstr("seed=4"));
  EXPECT_EQ(found["search"]["evaluations"], 200);
  EXPECT_GT(found["search"]["planning_us"], 0);
  EXPECT_NEAR(found["search"]["above_bound_percent"],
              100 * (found["makespan_us"].get<double>() / found["lower_bound_us"].get<double>() - 1), 1e-6);
  EXPECT_THAT(dovetail({"simulate", "gen:mix", "--policy", "auto:budget=0s"}).out,
              AllOf(HasSubstr("had no time for"), HasSubstr("reorder")));
  for (const char* bad :
       {"auto:budget=100", "auto:budget=-1s", "auto:budget=1.5evals", "auto:budget=soon", "auto:lanes=2"})
    EXPECT_EQ(dovetail({"simulate", "gen:mix", "--policy", bad}).status, 2) << bad;
}

TEST(auto_policy, unasked_spends_few_evaluations_on_a_task_that_it_cuts_into_many_tiles) {
  const schedule planned =
      schedule_for(tasks_from(R"({"h2d": "4 ms", "kernel": "4 ms", "d2h": "4 ms", "divisible": true})"),
                   machine_from("ideal"), "auto");
  EXPECT_GT(planned.work.tasks.size(), 200U);
  EXPECT_LT(planned.searched.value().evaluations, 500U);
}

TEST(the_lower_bound, counts_how_the_directions_slow_each_other) {
  const auto bound_at = [](const std::string& duplex) {
    const std::string link = R"({"duplex_bandwidth": ")" + duplex + R"("})";
    const machine target = machine_from(R"({"base": "ideal", "h2d": )" + link + R"(, "d2h": )" + link + "}");
    return lower_bound(resolve(tasks_from(R"({"h2d": "40 MB"}, {"d2h": "8 MB"})"), target), target);
  };
  EXPECT_EQ(bound_at("8 GB/s"), 4'200us);
  EXPECT_EQ(bound_at("2 GB/s"), 4'800us);  // One after the other.
}

}  // namespace
}  // namespace dovetail::test
