#include "tests/support/helpers.hpp"

namespace dovetail::test {
namespace {

TEST(split, gives_the_times_of_the_papers_figures) {
  const std::string job =
      R"({"h2d": "4 ms", "kernel": "4 ms", "d2h": "4 ms", "divisible": true, "cpu": "18 ms"})";
  EXPECT_EQ(simulate(job, "ideal", "split:chunks=4,way=2").makespan, 4ms + 5ms);
  EXPECT_EQ(simulate(job, "ideal", "split:chunks=4,way=3").makespan, 6ms);
  EXPECT_EQ(simulate(job, "ideal", "split:chunks=4,way=4,cpu=0.25").makespan, 4500us);
  EXPECT_EQ(simulate(job, "ideal", "split:chunks=4,way=4,cpu=0.5,threads=3").makespan, 3ms);
  EXPECT_EQ(simulate(job, "ideal", "split:chunks=4,cpu=auto").makespan, 4500us);
}

TEST(split, moves_whole_tasks_that_cannot_be_divided) {
  const timeline run = simulate(
      R"({"name": "t", "repeat": 4, "kernel": "1 ms", "cpu": "1 ms"}, {"name": "stays", "kernel": "1 ms"})",
      "ideal", "split:cpu=0.5");
  EXPECT_EQ(order_of(run, command_kind::cpu), "t#1 t#3");
}

TEST(split, offloads_nothing_where_that_would_lose) {
  EXPECT_EQ(
      order_of(simulate(R"({"kernel": "1 ms", "cpu": "72 ms"})", "ideal", "split:way=4"), command_kind::cpu),
      "");
}

TEST(split, does_not_make_tiles_so_small_that_calls_dominate) {
  const std::size_t tiles =
      simulate(R"({"h2d": "4 MB", "kernel": "80 us", "d2h": "4 MB", "divisible": true})", "h200", "split")
          .tasks.size();
  EXPECT_GT(tiles, 1U);
  EXPECT_LT(tiles, 32U);
}

TEST(split, keeps_tile_names_apart_from_the_users) {
  EXPECT_THAT(simulate(R"({"name": "a", "h2d": 2, "divisible": true}, {"name": "a/1", "h2d": 1})", "ideal",
                       "split:chunks=2")
                  .tasks,
              ElementsAre("a/0", "a/1'", "a/1"));
}

TEST(split, keeps_its_share_and_uses_all_threads_when_tasks_arrive_one_by_one) {
  const timeline run = simulate(R"({"repeat": 100, "period": "1 us", "kernel": "1 ms", "cpu": "1 ms"})",
                                "ideal", "split:cpu=0.6,threads=4");
  EXPECT_EQ(std::ranges::count(run.entries, command_kind::cpu, &timeline_entry::kind), 60);
  EXPECT_LT(run.makespan, 41ms);
}

TEST(split, makes_few_tiles_of_tasks_that_many_wait_for) {
  const std::string layer = R"("repeat": 50, "h2d": "16 MiB", "kernel": "300 us", "divisible": true)";
  EXPECT_LT(simulate("{" + layer + R"(, "name": "a"}, {"after": "a", )" + layer + "}", "ideal", "split")
                .dependencies.size(),
            110'000U);
}

TEST(split, makes_as_many_tiles_as_memory_needs) {
  const timeline run = simulate(R"({"h2d": "1 GB", "kernel": "1 ms", "divisible": true})",
                                R"({"base": "ideal", "memory": "2 MB"})", "split");
  EXPECT_LT(run.makespan, 101ms);
}

TEST(split, leaves_small_tasks_whole_beside_a_large_one) {
  const timeline run = simulate(R"({"h2d": "256 MiB", "kernel": "5 ms", "d2h": "256 MiB", "divisible": true},
    {"name": "s", "repeat": 200, "h2d": "4 KiB", "kernel": "10 us", "d2h": "4 KiB", "divisible": true})",
                                "h200", "split");
  EXPECT_THAT(run.tasks, AllOf(::testing::Contains("s#7"), ::testing::Contains("task1/9")));
}

TEST(split, two_way_takes_the_inputs_of_all_tasks_first) {
  EXPECT_EQ(entry_of(simulate(R"({"name": "t", "repeat": 3, "h2d": "1 ms", "kernel": "1 ms"})", "ideal",
                              "split:way=2"),
                     "t#0", 1)
                .start,
            3ms);
}

TEST(split, gives_the_cpu_the_kernels_that_suit_it) {
  const timeline run = simulate(
      R"({"name": "product", "use": "matmul", "size": 2048}, {"name": "sum", "use": "dot", "size": 1000000})",
      "ideal", "split:way=4");
  EXPECT_EQ(order_of(run, command_kind::cpu), "sum");
}

TEST(split, copies_a_shared_input_once_and_before_any_tile_computes) {
  const timeline run = simulate(R"({"name": "m", "use": "matmul", "size": 256})", "ideal", "split:chunks=4");
  byte_count copied_in;
  for (const timeline_entry& entry : run.entries)
    copied_in += entry.kind == command_kind::h2d ? entry.bytes : byte_count{};
  EXPECT_EQ(copied_in.count, 2U * 256 * 256 * 4);
  EXPECT_GE(entry_of(run, "m/0", 1).start, entry_of(run, "m/shared", 0).end);
  EXPECT_GE(entry_of(run, "m/shared", 1).end, entry_of(run, "m/3", 1).end);
}

TEST(split, adds_up_a_sum_after_its_last_tile) {
  const timeline run =
      simulate(R"({"name": "d", "use": "dot", "size": 100000})", "ideal", "split:chunks=2,cpu=0.2");
  EXPECT_EQ(entry_of(run, "d/sum", 0).start, entry_of(run, "d/2", 3).end);
}

TEST(split, gives_a_noisy_cpu_less_than_would_just_fit) {
  const auto cpu_time_on = [](std::string_view target) {
    return to_us(entry_of(simulate(R"({"name": "t", "kernel": "1 ms", "cpu": "9 ms", "divisible": true})",
                                   target, "split:way=4"),
                          "t/0", 0)
                     .length());
  };
  EXPECT_NEAR(cpu_time_on("ideal"), 900, 10);
  EXPECT_NEAR(cpu_time_on(R"({"base": "ideal", "noise": {"cpu": 0.1}})"), 9'000 / (1 + 9 * 1.147), 10);
}

TEST(split, pays_for_each_row_of_a_strided_readback) {
  const timeline run =
      simulate(R"({"name": "t", "use": "transpose", "size": 128})",
               R"({"base": "ideal", "d2h": {"row_overheads": {"128": 100, "384": 300}}})", "split:chunks=2");
  EXPECT_EQ(entry_of(run, "t/0", 2).length(), bandwidth{1e10}.time_for({128UL * (256 + 200)}));
}

TEST(split, a_cpu_tile_of_a_ragged_matrix_pays_for_its_edges_whatever_its_height) {
  const auto time_for = [](int size, const std::string& share) {
    const timeline run =
        simulate(R"({"name": "t", "use": "transpose", "size": )" + std::to_string(size) + "}",
                 R"({"base": "ideal", "kernels": {"transpose": {"ragged_rows": 128}}})",
                 "split:chunks=1,cpu=" + share);
    return std::ranges::find(run.entries, command_kind::cpu, &timeline_entry::kind)->length();
  };
  // An element takes 2 ns, and the two edges cost 128 rows.
  EXPECT_EQ(time_for(1024, "0.5"), 512 * 1024 * 2ns);
  EXPECT_EQ(time_for(1025, "0.25"), (256 + 128) * 1025 * 2ns);
  EXPECT_EQ(time_for(1025, "0.0625"), (64 + 128) * 1025 * 2ns);
  EXPECT_EQ(time_for(1025, "0.03125"), (32 + 64) * 1025 * 2ns);
}

TEST(split, charges_the_cpu_and_the_copies_for_each_other) {
  const std::string crowded =
      R"({"base": "ideal", "kernels": {"vector-add": {"cpu_slowdown": 1.5, "all_cpu_slowdown": 2, "copy_slowdown": 1.25}}})";
  const std::string job = R"({"name": "v", "use": "vector-add", "size": 32768})";
  EXPECT_EQ(entry_of(simulate(job, crowded, "split:cpu=1"), "v", 0).length(), 32'768ns);
  EXPECT_EQ(entry_of(simulate(job, crowded, "split:chunks=1,cpu=0.5"), "v/0", 0).length(), 24'576ns);
  const timeline all = simulate(job, crowded, "split:chunks=1,cpu=0.5,threads=16");
  EXPECT_EQ(entry_of(all, "v/0", 0).length(), 2'048ns);
  // 64 KiB take 6553.6 ns alone, and lose a fifth of the 2048 ns in which the threads work.
  EXPECT_NEAR(to_us(entry_of(all, "v/16", 0).length()), 6.5536 + 2.048 / 5, 1e-5);
}

TEST(split, threads_that_get_no_rows_crowd_no_other) {
  const std::string target = R"({"base": "ideal", "kernels": {"matmul": {"all_cpu_per_second": 2e10}}})";
  const auto cpu_time_with = [&](const std::string& threads) {
    const timeline run =
        simulate(R"({"use": "matmul", "size": 640})", target, "split:chunks=1,cpu=0.1,threads=" + threads);
    return std::ranges::find(run.entries, command_kind::cpu, &timeline_entry::kind)->length();
  };
  EXPECT_EQ(cpu_time_with("16"), cpu_time_with("1"));
}

}  // namespace
}  // namespace dovetail::test
