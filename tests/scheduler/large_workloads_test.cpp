// Workloads with known answers, at sizes where work that grows with the square of the tasks would hardly end.

#include "tests/support/helpers.hpp"

namespace dovetail::test {
namespace {

constexpr std::size_t many_tasks = 20'000;

workload workload_of_many(const std::function<task(task_id)>& make) {
  workload work{.origin = "large"};
  for (task_id id = 0; id < many_tasks; ++id)
    work.tasks.emplace_back(make(id)).name = "t" + std::to_string(id);
  return work;
}

TEST(a_large_workload, of_waits_for_later_tasks_runs_within_its_memory) {
  const machine target = machine_from(R"({"base": "ideal", "name": "small", "memory": "4 MB"})");
  const workload work = workload_of_many([](task_id id) {
    task waiter{.commands = {{.kind = command_kind::h2d, .bytes = {10'000}}, {.time = 10us}},
                .memory = byte_count{1'000'000}};
    if (id + 1 < many_tasks) waiter.waits = {{1, {id + 1, 1}}};
    return waiter;
  });
  // Three tasks' inputs go ahead of the first one that can run. From then on the kernels follow each other.
  EXPECT_EQ(to_us(simulate(work, target, "in-order:streams=8").makespan), 4 + 10 * many_tasks);
}

TEST(a_large_workload, on_the_default_stream_among_many_others_runs_one_kernel_at_a_time) {
  const workload work = workload_of_many([](task_id id) {
    return task{.commands = {{.share = 0.1, .time = 10us}},
                .stream = id % 2 == 0 ? default_stream : static_cast<stream_id>(id)};
  });
  EXPECT_EQ(to_us(simulate(work, machine_from("ideal"), "in-order").makespan), 10 * many_tasks);
}

TEST(a_large_workload, of_device_syncs_over_many_streams_runs_one_kernel_at_a_time) {
  const workload work = workload_of_many([](task_id id) {
    return task{
        .commands = {{.share = 0.1, .time = 10us}, {.kind = command_kind::sync, .whole_device = true}},
        .stream = static_cast<stream_id>(id)};
  });
  EXPECT_EQ(to_us(simulate(work, machine_from("ideal"), "in-order").makespan), 10 * many_tasks);
}

TEST(a_large_workload, of_two_chains_is_merged_in_pairs) {
  const workload work = workload_of_many([](task_id id) {
    return task{.commands = {{.share = 0.1, .time = 10us}},
                .after = id < 2 ? std::vector<task_id>{} : std::vector{id - 2},
                .mergeable = true};
  });
  const timeline run = simulate(work, machine_from("ideal"), "merge:jobs=2");
  EXPECT_EQ(run.entries.size(), many_tasks / 2);
  EXPECT_EQ(to_us(run.makespan), 5 * many_tasks);
}

TEST(a_large_workload, of_dependent_tasks_in_thousands_of_tiles_has_few_dependencies) {
  const workload work = tasks_from(R"({"name": "a", "kernel": "40 ms", "divisible": true},
                                      {"name": "b", "h2d": "40 ms", "divisible": true, "after": "a"},
                                      {"name": "c", "d2h": "40 ms", "divisible": true, "after": "b"})");
  const timeline run = simulate(work, machine_from("ideal"), "split:chunks=4000");
  EXPECT_EQ(run.makespan, 120ms);
  EXPECT_EQ(run.entries.size(), 3 * 4'000U);
  EXPECT_LT(run.dependencies.size(), 70 * 4'000U);
}

TEST(a_large_workload, of_dependent_tiles_takes_about_the_time_that_it_would_with_every_dependency) {
  const workload work = tasks_from(R"(
      {"name": "a", "h2d": "200 MB", "kernel": "50ms", "d2h": "200 MB", "divisible": true},
      {"name": "b", "h2d": "200 MB", "kernel": "5ms", "d2h": "200 MB", "divisible": true, "after": "a"},
      {"name": "c", "h2d": "2 GB", "kernel": "1ms"})");
  const auto makespan_us = [&](const char* policy) {
    return to_us(simulate(work, machine_from("h200"), policy).makespan);
  };
  EXPECT_NEAR(makespan_us("split:chunks=316"), 92'679.7, 0.1);  // Just within 100,000 dependencies.
  EXPECT_NEAR(makespan_us("split:chunks=317"), 92'690.6, 100);  // The host makes fewer event waits.
}

}  // namespace
}  // namespace dovetail::test
