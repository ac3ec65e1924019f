#include "dovetail/experiments/generators.hpp"
#include "tests/support/helpers.hpp"

namespace dovetail::test {
namespace {

constexpr std::string_view hundred_units =
    R"({"base": "ideal", "multiprocessors": 100, "host": {"launch": "5 us", "copy": "2 us"}})";

std::string small_jobs(const std::string& name, int count, const std::string& more = "") {
  return R"({"kernel": "10 us", "share": 0.01, "mergeable": true, "name": ")" + name + R"(", "repeat": )" +
         std::to_string(count) + more + "}";
}

TEST(merge, runs_a_wave_of_jobs_in_the_time_of_one) {
  EXPECT_EQ(simulate(small_jobs("j", 100), hundred_units, "merge").makespan, 5us + 10us);
  EXPECT_EQ(simulate(small_jobs("j", 101), hundred_units, "merge").makespan, 5us + 20us);
  EXPECT_THAT(simulate(small_jobs("j", 5), hundred_units, "merge:jobs=2").tasks,
              ElementsAre("j#0+1", "j#2+1", "j#4"));
}

TEST(merge, coalesces_the_copies_of_different_kinds_of_job) {
  const timeline run = simulate(
      small_jobs("j", 3, R"(, "h2d": 100, "d2h": 4)") + R"(, {"use": "dot", "size": 5, "mergeable": true})",
      hundred_units, "merge");
  ASSERT_EQ(run.entries.size(), 3U);
  EXPECT_EQ(run.entries[0].bytes.count, 3U * 112 + 2 * 32);
  EXPECT_EQ(run.entries[2].bytes.count, 4U * 16);
}

TEST(merge, takes_chains_of_several_kernels_and_tasks_that_only_copy) {
  const timeline chains = simulate(R"({"repeat": 50, "mergeable": true, "commands": [{"h2d": 16}, {"h2d": 16},
    {"kernel": "3 us", "share": 0.01}, {"kernel": "2 us", "share": 0.01}, {"d2h": 16}]},)" +
                                       small_jobs("shorter", 50),
                                   hundred_units, "merge:jobs=100");
  ASSERT_EQ(chains.entries.size(), 4U);
  EXPECT_EQ(chains.entries[0].bytes.count, 50U * 32);
  EXPECT_EQ(chains.entries[1].length(), 10us);
  EXPECT_EQ(chains.entries[2].length(), 2us);
  EXPECT_EQ(simulate(R"({"repeat": 100, "d2h": "10 KB", "mergeable": true})", hundred_units, "merge:jobs=100")
                .makespan,
            2us + 100us);
}

TEST(quick, merges_small_tasks_tiles_a_large_one_and_blocks_a_product) {
  EXPECT_EQ(simulate(small_jobs("j", 100), hundred_units, "quick").makespan, 5us + 10us);
  EXPECT_EQ(
      simulate(R"({"h2d": "32 MiB", "kernel": "1 ms", "d2h": "32 MiB", "divisible": true})", "ideal", "quick")
          .tasks.size(),
      16U);
  const machine small = machine_from(R"({"base": "ideal", "memory": "800 MiB"})");
  const timeline product = simulate(experiments::generate("matmul:tiles=16", 0, small), small, "quick");
  EXPECT_LE(std::ranges::count(product.entries, command_kind::h2d, &timeline_entry::kind), 1'280);
}

TEST(merge, leaves_alone_what_may_not_or_cannot_be_merged) {
  const timeline run = simulate(small_jobs("a", 2) + "," + small_jobs("b", 2, R"(, "after": "a")") +
                                    R"(, {"name": "own", "kernel": "1 us"},
    {"name": "large", "use": "dot", "size": 1e7, "mergeable": true})",
                                hundred_units, "merge:jobs=9");
  EXPECT_THAT(run.tasks, ElementsAre("a#0+1", "own", "large", "b#0+1"));
}

TEST(merge, urgent_jobs_go_first_and_wait_for_no_others) {
  const std::string tasks = small_jobs("bulk", 300) + "," + small_jobs("urgent", 2, R"(, "priority": 1)");
  EXPECT_EQ(entry_of(simulate(tasks, hundred_units, "merge"), "urgent#0+1", 0).end, 15us);
  EXPECT_THAT(simulate(tasks, hundred_units, "merge:priorities=mixed,jobs=200").tasks,
              ElementsAre("urgent#0+199", "bulk#198+101"));
}

TEST(merge, an_urgent_job_and_what_it_needs_pass_the_rest) {
  const std::string tasks = R"({"kernel": "1 ms", "repeat": 5},)" + small_jobs("needed", 1) + "," +
                            small_jobs("urgent", 1, R"(, "priority": 5, "after": "needed")");
  EXPECT_EQ(entry_of(simulate(tasks, hundred_units, "merge"), "urgent", 0).end, 25us);
}

TEST(merge, gains_less_as_memory_traffic_grows) {
  // The memory serves 2 MB per us, and a quarter of the GPU is enough to use that.
  const auto merged_time = [](const std::string& more) {
    return simulate(small_jobs("j", 100, more), hundred_units, "merge:jobs=100").makespan;
  };
  EXPECT_EQ(merged_time(R"(, "traffic": "100 KB")"), 5us + 10us);
  EXPECT_EQ(merged_time(R"(, "traffic": "400 KB")"), 5us + 20us);
  EXPECT_EQ(merged_time(R"(, "bound": "memory")"), 5us + 40us);
}

TEST(merge, keeps_several_launches_where_copies_then_hide_behind_kernels) {
  EXPECT_GT(simulate(small_jobs("j", 400, R"(, "h2d": "10 KB", "d2h": "10 KB")"), hundred_units, "merge")
                .tasks.size(),
            3U);
}

}  // namespace
}  // namespace dovetail::test
