// Each rule, in numbers that can be checked by hand. The ideal machine copies 1 MB in 100 us.

#include "dovetail/model/internal/simulator.hpp"

#include "tests/support/helpers.hpp"

namespace dovetail::test {
namespace {

constexpr std::string_view costly = R"({"base": "ideal", "h2d": {"latency": "3 us"},
  "host": {"launch": "5 us", "copy": "2 us", "wait": "1 us", "reaction": "10 us"},
  "engines": [{"name": "h2d", "runs": ["h2d"], "gap": "1 us", "start": "4 us"},
              {"name": "compute", "runs": ["kernel", "memset", "d2d"], "handoff": "7 us"},
              {"name": "d2h", "runs": ["d2h"]}, {"name": "cpu", "runs": ["cpu"], "slots": 2}]})";

TEST(simulator, charges_calls_latencies_gaps_and_handoffs) {
  const timeline run = simulate(
      R"({"name": "a", "commands": [{"h2d": "1 MB"}, {"h2d": "1 MB"}, {"kernel": "50 us"}, {"host": "0 us"}]})",
      costly, "reorder");
  EXPECT_EQ(entry_of(run, "a", 0).start, 2us + 4us);
  EXPECT_EQ(entry_of(run, "a", 0).length(), 103us);
  EXPECT_EQ(entry_of(run, "a", 1).start, 109us + 1us);
  EXPECT_EQ(entry_of(run, "a", 2).start, 213us + 7us);
  EXPECT_EQ(entry_of(run, "a", 3).start, 2us + 2us + 5us + 1us);
  EXPECT_EQ(run.makespan, 270us + 10us);
}

TEST(simulator, a_policy_that_reacts_pays_for_noticing_and_issuing) {
  const timeline run = simulate(R"({"name": "a", "commands": [{"kernel": "50 us"}, {"kernel": "50 us"}]})",
                                costly, "priority");
  EXPECT_EQ(entry_of(run, "a", 1).start, 55us + 10us + 5us);
}

TEST(simulator, the_host_can_be_the_bottleneck) {
  EXPECT_EQ(simulate(R"({"kernel": "1 us", "repeat": 100})", costly).makespan, 500us + 1us + 10us);
}

TEST(simulator, a_copy_given_as_a_time_takes_that_time_alone) {
  EXPECT_EQ(simulate(R"({"h2d": "53 us"})", costly).entries.at(0).length(), 53us);
}

TEST(simulator, a_copy_is_slow_only_while_the_other_direction_runs) {
  const timeline run =
      simulate(R"({"name": "up", "h2d": "3 MB"}, {"commands": [{"kernel": "100 us"}, {"d2h": "1 MB"}]})",
               R"({"base": "ideal", "h2d": {"duplex_bandwidth": "5 GB/s"}})");
  EXPECT_EQ(entry_of(run, "up", 0).end, 350us);
}

TEST(simulator, a_free_engine_takes_what_was_ready_first) {
  const timeline run = simulate(
      R"({"name": "long", "h2d": "5 MB"}, {"name": "late", "commands": [{"kernel": "2 us"}, {"h2d": 1}]},
                                   {"name": "early", "h2d": 1}, {"name": "tied", "h2d": 1})");
  EXPECT_EQ(order_of(run, command_kind::h2d), "long early tied late");
}

TEST(simulator, three_thirds_fill_the_gpu) {
  EXPECT_EQ(simulate(R"({"kernel": "1 ms", "share": 0.3333333333333333, "repeat": 3})").makespan, 1ms);
  EXPECT_EQ(simulate(R"({"kernel": "1 ms", "share": 0.34, "repeat": 3})").makespan, 2ms);
}

TEST(simulator, cpu_threads_run_side_by_side_and_hold_back_what_needs_them) {
  const timeline run = simulate(
      R"({"name": "c", "repeat": 3, "commands": [{"cpu": "1 ms"}]}, {"name": "k", "kernel": "1 us", "after": "c"})",
      costly);
  EXPECT_EQ(entry_of(run, "c#1", 0).start, 0ms);
  EXPECT_EQ(entry_of(run, "c#2", 0).start, 1ms);
  EXPECT_EQ(entry_of(run, "k", 0).issued, 2ms);
}

TEST(simulator, a_stream_sync_waits_for_its_stream_alone) {
  const timeline run = simulate(
      R"({"h2d": "9 ms"}, {"name": "s", "commands": [{"kernel": "1 ms"}, {"sync": "stream"}]}, {"name": "next", "d2h": 1})");
  EXPECT_EQ(entry_of(run, "next", 0).start, 1ms);
}

TEST(simulator, a_copy_of_it_goes_on_by_itself) {
  const machine ideal = machine_from("ideal");
  const request kernel{.what = {.time = 1ms}};
  detail::simulator original(ideal);
  original.issue(kernel);
  detail::simulator copy = original;
  copy.issue(kernel);
  std::vector<completion> done;
  for (int round = 0; round < 2; ++round) {
    copy.wait(std::nullopt, done);
    original.wait(std::nullopt, done);
  }
  EXPECT_EQ(original.now(), 1ms);
  EXPECT_EQ(copy.now(), 2ms);
  EXPECT_EQ(done.size(), 3U);
}

}  // namespace
}  // namespace dovetail::test
