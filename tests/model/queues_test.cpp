// Who waits for whom, in numbers that can be checked by hand. The ideal machine copies 1 MB in 100 us.

#include <set>

#include <fmt/core.h>

#include "dovetail/model/internal/simulator.hpp"
#include "dovetail/scheduler/internal/execution.hpp"
#include "tests/support/helpers.hpp"

namespace dovetail::test {
namespace {

/// The ideal machine with more keys for its h2d engine, its compute engine, and itself.
std::string ideal_with(std::string_view h2d, std::string_view compute, std::string_view more = "") {
  return fmt::format(
      R"({{"base": "ideal", "multiprocessors": 100, {} "engines": [{{{} "name": "h2d", "runs": ["h2d"]}},
    {{{} "name": "compute", "runs": ["kernel", "memset", "d2d"]}}, {{"name": "d2h", "runs": ["d2h"]}},
    {{"name": "cpu", "runs": ["cpu"]}}]}})",
      more, h2d, compute);
}

TEST(queues, streams_that_share_a_queue_hold_each_other_up) {
  const auto makespan_on = [](int streams) {
    const std::string chain = R"({"kernel": "1 ms", "share": 0.01})";
    return simulate(fmt::format(R"({{"repeat": {}, "commands": [{}, {}]}})", streams, chain, chain),
                    ideal_with("", R"("queues": 8,)"), "in-order:streams=32")
        .makespan;
  };
  EXPECT_EQ(makespan_on(8), 2ms);
  EXPECT_EQ(makespan_on(13), 3ms);
  EXPECT_EQ(makespan_on(32), 5ms);
}

TEST(queues, the_driver_prefers_an_idle_queue_to_a_blocked_one) {
  const auto start_after = [](std::string_view pause) {
    const timeline run =
        simulate(fmt::format(R"({{"stream": 0, "commands": [{{"kernel": "5 ms"}}, {{"h2d": "1 MB"}}]}},
      {{"stream": 1, "h2d": "1 MB"}}, {{"commands": [{{"host": "{}"}}]}}, {{"name": "last", "stream": 2, "h2d": "1 MB"}})",
                             pause),
                 ideal_with(R"("queues": 2,)", ""));
    return entry_of(run, "last", 0).start;
  };
  EXPECT_EQ(start_after("150 us"), 150us);
  EXPECT_EQ(start_after("50 us"), 5100us);
}

TEST(queues, an_engine_that_takes_turns_stays_with_a_queue) {
  const std::string_view tasks =
      R"({"name": "a", "commands": [{"h2d": "1 MB"}, {"h2d": "1 MB"}]}, {"name": "b", "h2d": "1 MB"})";
  EXPECT_EQ(order_of(simulate(tasks, ideal_with(R"("queues": 4,)", "")), command_kind::h2d), "a b a");
  const timeline run = simulate(
      tasks, ideal_with(R"("queues": 4, "takes_turns": true, "gap": "1 us", "switch_gap": "3 us",)", ""));
  EXPECT_EQ(order_of(run, command_kind::h2d), "a a b");
  EXPECT_EQ(entry_of(run, "b", 0).start, 100us + 1us + 100us + 3us);
}

TEST(queues, each_history_gives_another_order_and_the_prediction_is_their_median) {
  const machine target = machine_from(ideal_with(R"("queues": 4, "takes_turns": true,)", ""));
  const schedule planned =
      schedule_for(tasks_from(R"({"name": "a", "h2d": "1 MB"}, {"name": "b", "h2d": "1 MB"},
    {"name": "c", "h2d": "1 MB"}, {"name": "d", "h2d": "1 MB", "kernel": "1 ms"})"),
                   target, "in-order");
  std::set<std::string> orders;
  std::multiset<duration> makespans;
  for (std::uint32_t history = 0; history < detail::histories; ++history) {
    detail::simulator model(target, history);
    const timeline run = detail::execution(planned, target).run(model);
    orders.insert(order_of(run, command_kind::h2d));
    makespans.insert(run.makespan);
  }
  EXPECT_EQ(orders.size(), 6U);
  EXPECT_THAT(makespans, ElementsAre(1200us, 1200us, 1300us, 1300us, 1400us, 1400us));
  EXPECT_EQ(predict(planned, target).makespan, 1300us);
}

TEST(queues, a_small_copy_passes_a_large_one) {
  const auto end_of = [](int bytes) {
    const std::string target =
        R"({"base": "ideal", "h2d": {"latency": "3 us", "small_up_to": 10000, "small_latency": "1 us"}})";
    return entry_of(simulate(fmt::format(R"({{"h2d": "1 MB"}}, {{"name": "b", "h2d": {}}})", bytes), target),
                    "b", 0)
        .end;
  };
  EXPECT_EQ(end_of(10'000), 2us);
  EXPECT_EQ(end_of(20'000), 103us + 5us);
}

TEST(queues, a_pageable_copy_that_can_be_staged_lets_the_host_go_on) {
  const auto host_free_at = [](std::string_view size) {
    const std::string target =
        R"({"base": "ideal", "h2d": {"pageable_bandwidth": "5 GB/s", "staged_up_to": "1 MB", "pageable_call": "2 us"}})";
    const std::string tasks = fmt::format(
        R"({{"commands": [{{"kernel": "1 ms"}}, {{"h2d": "{}", "pageable": true}}]}}, {{"name": "b", "d2h": 1}})",
        size);
    return entry_of(simulate(tasks, target), "b", 0).issued;
  };
  EXPECT_EQ(host_free_at("1 MB"), 2us + 200us);
  EXPECT_EQ(host_free_at("2 MB"), 1000us + 400us);
}

TEST(sharing, a_kernel_that_does_not_fit_runs_in_waves) {
  const std::string_view tasks =
      R"({"kernel": "300 us", "share": 0.5}, {"name": "full", "kernel": "100 us"}, {"kernel": "300 us", "share": 0.5})";
  EXPECT_EQ(simulate(tasks, ideal_with("", "")).makespan, 700us);
  const timeline run = simulate(tasks, ideal_with("", R"("runs_waves": true,)"));
  EXPECT_EQ(entry_of(run, "full", 0).start, 0us);
  EXPECT_EQ(entry_of(run, "full", 0).end, 200us);
  EXPECT_EQ(run.makespan, 500us);
}

TEST(sharing, half_of_the_gpu_is_enough_for_a_kernel_that_is_bound_by_memory) {
  const timeline run = simulate(
      R"({"kernel": "300 us", "share": 0.5}, {"name": "full", "kernel": "100 us", "bound": "memory"})",
      ideal_with("", R"("runs_waves": true,)", R"("memory_contention": 0,)"));
  EXPECT_EQ(entry_of(run, "full", 0).end, 100us);
}

TEST(sharing, only_so_many_kernels_run_at_once) {
  EXPECT_EQ(
      simulate(R"({"kernel": "1 ms", "share": 0.01, "repeat": 4})", ideal_with("", R"("most_at_once": 3,)"))
          .makespan,
      2ms);
}

TEST(sharing, a_kernel_in_two_waves_counts_once) {
  const timeline run = simulate(
      R"({"kernel": "100 us", "share": 0.5}, {"kernel": "1 ms", "share": 0.75}, {"name": "c", "kernel": "10 us", "share": 0.25})",
      ideal_with("", R"("runs_waves": true, "most_at_once": 2,)"));
  EXPECT_EQ(entry_of(run, "c", 0).start, 100us);
}

TEST(fixed_costs, a_busy_link_delays_only_a_command_that_was_just_issued) {
  const machine target = machine_from(ideal_with("", R"("start": "2 us", "busy_start": "8 us",)"));
  const auto start_of = [&](std::string_view tasks) {
    return entry_of(simulate(tasks_from(tasks), target, "in-order"), "k", 0).start;
  };
  EXPECT_EQ(start_of(R"({"name": "k", "kernel": "1 ms"})"), 2us);
  EXPECT_EQ(start_of(R"({"d2h": "1 ms"}, {"name": "k", "kernel": "1 ms"})"), 10us);
  EXPECT_EQ(start_of(R"({"d2h": "1 ms"}, {"kernel": "50 us"}, {"name": "k", "kernel": "1 ms"})"), 60us);
}

TEST(fixed_costs, the_host_pays_for_each_command_that_it_hands_to_the_cpu) {
  const machine target = machine_from(R"({"base": "ideal", "host": {"cpu_call": "3 us"}})");
  const workload work =
      tasks_from(R"({"repeat": 2, "commands": [{"cpu": "1 ms"}]}, {"name": "k", "kernel": "1 us"})");
  EXPECT_EQ(entry_of(simulate(work, target, "in-order"), "k", 0).start, 6us);
}

TEST(fixed_costs, a_busy_link_depends_on_copies_and_not_on_the_list_of_engines) {
  machine target = machine_from(ideal_with(R"("busy_handoff": "9 us",)", R"("busy_handoff": "50 us",)"));
  const workload both = tasks_from(R"({"name": "k", "kernel": "1 ms"}, {"h2d": "1 MB"})");
  EXPECT_EQ(entry_of(simulate(both, target, "in-order"), "k", 0).start, 50us);
  std::ranges::reverse(target.engines);
  EXPECT_EQ(entry_of(simulate(both, target, "in-order"), "k", 0).start, 50us);

  target.engines[2].runs.push_back(command_kind::d2h);
  target.engines.erase(target.engines.begin() + 1);
  const workload later =
      tasks_from(R"({"kernel": "1 ms"}, {"name": "in", "h2d": "1 MB", "arrival": "10 us"})");
  EXPECT_EQ(entry_of(simulate(later, target, "in-order"), "in", 0).start, 10us);
}

TEST(queues, a_staged_copy_given_as_a_time_takes_that_with_its_staging) {
  const std::string target =
      R"({"base": "ideal", "h2d": {"pageable_bandwidth": "2.5 GB/s", "staged_up_to": "9 MB"}})";
  EXPECT_EQ(simulate(R"({"h2d": "1 ms", "pageable": true})", target).makespan, 1ms);
}

TEST(sharing, kernels_and_copies_contend_for_memory) {
  const std::string target = R"({"base": "ideal", "memory_contention": 0.1})";
  const std::string half = R"({"name": "k", "kernel": "900 us", "share": 0.5, "bound": "memory")";
  EXPECT_EQ(simulate(half + R"(, "repeat": 2})", "ideal").makespan, 900us);
  EXPECT_EQ(simulate(half + R"(, "repeat": 2})", target).makespan, 1800us);
  EXPECT_EQ(entry_of(simulate(half + R"(}, {"h2d": "2 ms"})", target), "k", 0).end, 1000us);
  EXPECT_EQ(entry_of(simulate(half + R"(}, {"h2d": "0.5 ms"}, {"d2h": "0.5 ms"})", target), "k", 0).end,
            1000us);
}

TEST(fixed_costs, a_handoff_depends_on_where_it_comes_from) {
  const std::string target = ideal_with(
      "", R"("handoff": "7 us", "stream_handoff": "5 us", "peer_handoff": "3 us", "busy_handoff": "10 us",)");
  const std::string chain = R"({"name": "a", "h2d": "1 MB", "kernel": "10 us"})";
  EXPECT_EQ(entry_of(simulate(chain, target, "reorder"), "a", 1).start, 107us);
  EXPECT_EQ(entry_of(simulate(chain, target), "a", 1).start, 105us);
  EXPECT_EQ(entry_of(simulate(chain + R"(, {"d2h": "1 ms"})", target), "a", 1).start, 115us);
  EXPECT_EQ(
      entry_of(simulate(chain + R"(, {"name": "b", "kernel": "1 us", "after": "a"})", target), "b", 0).start,
      118us);
}

TEST(fixed_costs, the_host_pays_for_each_kind_of_call_and_for_each_end) {
  const std::string target =
      R"({"base": "ideal", "shortest_kernel": "2 us", "host": {"launch": "10 us", "copy": "20 us",
    "first_call": "1 us", "engine_change": "3 us", "default_stream": "4 us", "sync": "5 us", "poll": "100 us"}})";
  const timeline run = simulate(R"({"name": "a", "stream": "default", "h2d": 10000, "kernel": "1 ns"},
                                   {"name": "b", "commands": [{"sync": "device"}]})",
                                target);
  EXPECT_EQ(entry_of(run, "a", 1).issued, 1us + 20us + 4us);
  EXPECT_EQ(entry_of(run, "a", 1).end, 25us + 10us + 3us + 4us + 2us);
  EXPECT_EQ(run.makespan, 44us + 5us + 100us);  // A plain program polls only the last of a stream.
}

}  // namespace
}  // namespace dovetail::test
