// Waves, urgent streams, graphs, threads, waits and batched copies, on cases worked out by hand.

#include <fmt/core.h>

#include "tests/support/command_line.hpp"

namespace dovetail::test {
namespace {

constexpr std::string_view card_with_waves = R"({"base": "ideal", "multiprocessors": 100, "engines": [
    {"name": "h2d", "runs": ["h2d"]}, {"name": "d2h", "runs": ["d2h"]},
    {"name": "compute", "runs": ["kernel", "memset", "d2d"], "runs_waves": true, "most_at_once": 2},
    {"name": "cpu", "runs": ["cpu"]}]})";

timeline on_eight_streams(std::string_view tasks, std::string_view target = card_with_waves) {
  return simulate(tasks, target, "in-order:streams=8");
}

TEST(waves, fill_what_an_earlier_kernel_leaves) {
  const timeline run = on_eight_streams(R"({"name": "narrow", "kernel": "3 ms", "share": 0.2},
                                           {"name": "wide", "kernel": "3 ms", "waves": 60})");
  EXPECT_EQ(entry_of(run, "narrow", 0).end, 3ms);
  EXPECT_EQ(run.makespan, 3ms + 600us);  // A fifth of its work is left.
}

TEST(waves, all_start_before_a_later_kernel_unless_that_is_urgent) {
  const auto narrow_start = [](const char* more) {
    return entry_of(on_eight_streams(fmt::format(R"({{"kernel": "3 ms", "waves": 60}},
        {{"name": "narrow", "kernel": "3 ms", "share": 0.2, "arrival": "120 us"{}}})",
                                                 more)),
                    "narrow", 0)
        .start;
  };
  EXPECT_EQ(narrow_start(""), 3ms);
  EXPECT_EQ(narrow_start(R"(, "urgent": true)"), 150us);
}

TEST(an_urgent_kernel, passes_those_that_wait_but_stops_no_running_block) {
  const auto end_behind = [](int waves, bool is_urgent) {
    return entry_of(on_eight_streams(fmt::format(R"({{"repeat": 4, "kernel": "2 ms", "waves": {}}},
        {{"name": "short", "kernel": "100 us", "arrival": "10 us", "urgent": {}}})",
                                                 waves, is_urgent)),
                    "short", 0)
        .end;
  };
  EXPECT_EQ(end_behind(1, false), 8'100us);
  EXPECT_EQ(end_behind(1, true), 2'100us);
  EXPECT_EQ(end_behind(40, false), 8'100us);
  EXPECT_EQ(end_behind(40, true), 150us);
}

TEST(an_urgent_kernel, waits_for_begun_ones_where_the_engine_takes_no_more) {
  machine target = machine_from(card_with_waves);
  target.engines[engine_for(target, command_kind::kernel)].most_at_once = 1;
  const workload work = tasks_from(R"({"kernel": "1 ms", "waves": 10},
                                      {"name": "b", "kernel": "50 us", "arrival": "10 us", "urgent": true})");
  EXPECT_EQ(entry_of(simulate(work, target, "in-order"), "b", 0).start, 1ms);
}

TEST(a_graph, takes_one_call_and_its_own_pause_between_kernels) {
  machine target = machine_from(R"({"base": "ideal", "host": {"launch": "4 us", "graph": "3 us"}})");
  target.engines[engine_for(target, command_kind::kernel)].graph_gap = 250ns;
  workload work{.tasks = {{.name = "chain", .commands = std::vector<command>(100, {.time = 1us})}}};
  EXPECT_EQ(simulate(work, target, "in-order").makespan, 100 * 4us + 1us);
  work.tasks.front().is_graph = true;
  EXPECT_EQ(simulate(work, target, "in-order").makespan, 3us + 100us + 99 * 250ns);
}

TEST(a_graph, overlaps_with_others_in_a_replay_too) {
  const scratch_folder folder;
  const std::string file = folder.write(
      "w.json",
      R"({"tasks": [{"repeat": 3, "h2d": "1 ms", "kernel": "1 ms", "d2h": "1 ms", "graph": true}]})");
  EXPECT_EQ(dovetail({"simulate", file, "--machine", "ideal", "--replay", "--json"}).json()["makespan_us"],
            5'000);
}

TEST(threads, issue_side_by_side_and_slow_each_other) {
  const auto makespan_with = [](double contention) {
    return on_eight_streams(
               R"({"repeat": 10, "kernel": "1 ns", "thread": 0, "stream": 0},
                               {"repeat": 10, "kernel": "1 ns", "thread": 1, "stream": 1})",
               fmt::format(R"({{"base": "ideal", "host": {{"launch": "4 us", "thread_contention": {}}}}})",
                           contention))
        .makespan;
  };
  EXPECT_NEAR(to_us(makespan_with(0)), 40, 0.01);
  EXPECT_NEAR(to_us(makespan_with(0.5)), 60, 2);
}

TEST(threads, pay_for_each_sync_and_for_their_first_call_for_each_engine_after_a_pause) {
  const auto makespan_of = [](std::string_view commands, std::string_view more = R"(, "thread": 0)") {
    return on_eight_streams(fmt::format(R"({{"commands": [{}]{}}})", commands, more),
                            R"({"base": "ideal", "host": {"thread_resume": "4 us"}})")
        .makespan;
  };
  EXPECT_EQ(makespan_of(R"({"kernel": "1 us"}, {"kernel": "1 us"})"), 6us);
  EXPECT_EQ(makespan_of(R"({"kernel": "1 us"}, {"d2h": "1 us"})"), 9us);
  EXPECT_EQ(makespan_of(R"({"kernel": "1 us"}, {"host": "10 us"}, {"kernel": "1 us"})"), 19us);
  EXPECT_EQ(makespan_of(R"({"kernel": "1 us"}, {"d2h": "1 us"})", R"(, "thread": 0, "graph": true)"), 6us);
  constexpr std::string_view with_sync = R"({"kernel": "1 us"}, {"sync": "stream"}, {"kernel": "1 us"})";
  EXPECT_EQ(makespan_of(with_sync), 14us);
  EXPECT_EQ(makespan_of(with_sync, ""), 2us);
}

TEST(threads, are_held_only_by_their_own_syncs) {
  const timeline run = on_eight_streams(R"(
      {"commands": [{"kernel": "1 ms", "share": 0.5}, {"sync": "stream"}], "thread": 0},
      {"name": "other", "kernel": "10 us", "share": 0.5, "thread": 1})");
  EXPECT_EQ(entry_of(run, "other", 0).end, 10us);
}

TEST(a_batched_copy, pays_for_each_piece) {
  const auto makespan_on = [](std::string_view keys) {
    return simulate(R"({"commands": [{"h2d": "10 MB", "pieces": 10}]})",
                    fmt::format(R"({{"base": "ideal", "h2d": {{{}}}}})", keys))
        .makespan;
  };
  EXPECT_EQ(makespan_on(R"("piece_overhead": "100 kB")"), 1'100us);
  EXPECT_EQ(makespan_on(R"("piece_call": "2 us")"), 1'020us);
}

TEST(plain_programs, take_their_measured_times) {
  for (const auto& [name, measured_us] : {std::pair("bare-wait", 2'015), {"many-small-copies", 5'160}}) {
    const outcome done = dovetail({"simulate", fmt::format("tests/data/workloads/{}.json", name), "--json"});
    EXPECT_NEAR(done.json()["makespan_us"], measured_us, 0.005 * measured_us) << name;
  }
}

// The times are those of plain CUDA programs on an H100, taken apart from its calibration.
TEST(the_shipped_h100, predicts_tiny_kernels_on_streams_in_graphs_and_from_threads) {
  const auto time_us = [](std::size_t kernels, bool is_graph, thread_id threads = 1) {
    workload work;
    for (thread_id number = 0; number < threads; ++number) {
      work.tasks.push_back({.name = std::to_string(number),
                            .commands = std::vector(kernels / threads, command{.share = 0.03})});
      work.tasks.back().is_graph = is_graph;
      work.tasks.back().thread = number;
    }
    return to_us(simulate(work, machine_from("h100"), "in-order").makespan);
  };
  for (const auto& [kernels, stream_us, graph_us] :
       {std::tuple(10U, 43.9, 18.7), {100U, 393.2, 131.2}, {1'000U, 3'679.9, 1'255.1}}) {
    EXPECT_NEAR(time_us(kernels, false), stream_us, 0.05 * stream_us);
    EXPECT_NEAR(time_us(kernels, true), graph_us, 0.15 * graph_us);
  }
  for (const auto& [threads, each_us] : {std::pair<thread_id, double>(1, 3.58), {2, 2.58}, {4, 1.8}})
    EXPECT_NEAR(time_us(8'000, false, threads) / 8'000, each_us, 0.1 * each_us);
}

TEST(the_shipped_h100, predicts_a_narrow_kernel_beside_one_of_many_waves) {
  const std::string narrow = R"({"kernel": "2945 us", "share": 0.1516)";
  const std::string wide = R"({"kernel": "2966 us", "waves": 60})";
  EXPECT_NEAR(to_us(on_eight_streams(narrow + "}," + wide, "h100").makespan), 3'437, 20);
  EXPECT_NEAR(to_us(on_eight_streams(wide + "," + narrow + "}", "h100").makespan), 5'897, 30);
  EXPECT_NEAR(to_us(on_eight_streams(wide + "," + narrow + R"(, "urgent": true})", "h100").makespan), 3'436,
              20);
}

}  // namespace
}  // namespace dovetail::test
