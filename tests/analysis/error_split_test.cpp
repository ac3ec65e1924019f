#include "dovetail/analysis/internal/error_split.hpp"

#include <fmt/format.h>

#include "dovetail/experiments/shipped.hpp"
#include "tests/support/helpers.hpp"
#include "tests/support/random_work.hpp"

namespace dovetail::test {
namespace {

using detail::error_split;

constexpr std::string_view jobs =
    R"({"name": "job", "repeat": 4, "h2d": "1 ms", "kernel": "2 ms", "d2h": "1 ms"})";
constexpr std::string_view long_uploads =
    R"({"name": "job", "repeat": 4, "h2d": "3 ms", "kernel": "2 ms", "d2h": "1 ms"})";
constexpr std::string_view pausing =
    R"({"base": "ideal", "host": {"copy": "4 us", "launch": "6 us", "reaction": "3 us"}, "engines": [
  {"name": "h2d", "runs": ["h2d"], "gap": "2 us", "handoff": "5 us"},
  {"name": "compute", "runs": ["kernel", "memset", "d2d"], "gap": "50 us", "handoff": "5 us"},
  {"name": "d2h", "runs": ["d2h"], "gap": "2 us", "handoff": "5 us"},
  {"name": "cpu", "runs": ["cpu"], "slots": 16}]})";

error_split split(const timeline& a, const timeline& b) {
  return std::get<error_split>(detail::split_error(a, b));
}

/// Durations, gaps and order, in microseconds.
std::array<double, 3> parts(const timeline& a, const timeline& b) {
  const error_split found = split(a, b);
  return {to_us(found.durations), to_us(found.gaps), to_us(found.order)};
}

TEST(error_split, puts_longer_commands_in_durations_even_where_the_path_moves) {
  EXPECT_THAT(parts(simulate(jobs), simulate(long_uploads)), ElementsAre(-5'000, 0, 0));
  EXPECT_THAT(parts(simulate(long_uploads), simulate(jobs)), ElementsAre(5'000, 0, 0));
  const timeline a = simulate(jobs, "h200");
  const timeline b = simulate(long_uploads, "h200");
  EXPECT_NEAR(to_us(split(a, b).durations), to_us(a.makespan - b.makespan), 5);
}

TEST(error_split, puts_pauses_and_the_hosts_delays_in_gaps) {
  EXPECT_THAT(parts(simulate(jobs, pausing), simulate(jobs)), ElementsAre(0, 4 + 5 + 3 * 50 + 5 + 3, 0));
  EXPECT_THAT(parts(simulate(jobs), simulate(jobs, pausing)), ElementsAre(0, -167, 0));
}

TEST(error_split, puts_other_streams_and_other_turns_in_order) {
  EXPECT_THAT(parts(simulate(jobs, "ideal", "serial"), simulate(jobs)), ElementsAre(0, 0, 6'000));
  EXPECT_THAT(parts(simulate(jobs), simulate(jobs, "ideal-one-queue")), ElementsAre(0, 0, -6'000));
  const std::string_view mixed = R"({"h2d": "4 ms", "kernel": "1 ms"}, {"h2d": "1 ms", "kernel": "4 ms"})";
  EXPECT_THAT(parts(simulate(mixed), simulate(mixed, "ideal", "reorder")), ElementsAre(0, 0, 3'000));
  const timeline a = simulate(mixed, pausing);
  const timeline b = simulate(mixed, pausing, "reorder");
  EXPECT_NEAR(to_us(split(a, b).order), to_us(a.makespan - b.makespan), 5);
}

TEST(error_split, tells_all_three_apart_at_once) {
  const error_split found = split(simulate(jobs, "ideal", "serial"), simulate(long_uploads, pausing));
  EXPECT_EQ(found.durations, -8ms);
  EXPECT_NEAR(to_us(found.gaps), -60, 20);
  EXPECT_NEAR(to_us(found.order), 9'000, 60);
}

TEST(error_split, does_not_put_kernels_in_a_row_that_followed_each_other_by_chance) {
  const auto run = [](std::string_view first) {
    return simulate(fmt::format(
        R"({{"kernel": "{}", "share": 0.5}}, {{"h2d": "2 ms", "kernel": "2 ms", "share": 0.5}})", first));
  };
  EXPECT_THAT(parts(run("1 ms"), run("5 ms")), ElementsAre(-1'000, 0, 0));
}

TEST(error_split, lets_a_sync_wait_for_whichever_stream_is_last) {
  const auto run = [](std::string_view upload) {
    return simulate(fmt::format(
        R"({{"h2d": "{}"}}, {{"d2h": "3 ms"}}, {{"commands": [{{"sync": "device"}}, {{"kernel": "1 ms"}}]}})",
        upload));
  };
  EXPECT_THAT(parts(run("1 ms"), run("5 ms")), ElementsAre(-2'000, 0, 0));
  EXPECT_THAT(parts(run("5 ms"), run("1 ms")), ElementsAre(2'000, 0, 0));
}

TEST(error_split, keeps_an_arrival_that_only_one_run_waited_for) {
  const auto run = [](std::string_view first) {
    return simulate(
        fmt::format(R"({{"commands": [{{"host": "{}"}}]}}, {{"kernel": "1 ms", "arrival": "3 ms"}})", first));
  };
  EXPECT_THAT(parts(run("5 ms"), run("1 ms")), ElementsAre(2'000, 0, 0));
}

TEST(error_split, finds_no_change_of_order_in_the_recorded_run) {
  const run_record run = parse_run(experiments::shipped_file("recorded/demo.json"));
  const error_split found = split(run.gpu->predicted, run.commands);
  EXPECT_EQ(found.order, 0ms);
  EXPECT_LT(found.gaps, -20us);
  EXPECT_EQ(split(run.commands, run.commands), error_split{});
}

TEST(error_split, is_refused_for_different_commands) {
  for (const char* other : {R"({"name": "a", "h2d": "1 ms"})", R"({"name": "b", "kernel": "1 ms"})",
                            R"({"name": "a", "kernel": "1 ms", "d2h": "1 ms"})"}) {
    EXPECT_EQ(std::get<detail::split_obstacle>(
                  detail::split_error(simulate(R"({"name": "a", "kernel": "1 ms"})"), simulate(other))),
              detail::split_obstacle::different_commands);
  }
}

/// The same run in slow motion.
timeline slowed(timeline run) {
  for (timeline_entry& entry : run.entries) {
    entry.issued *= 2;
    entry.start *= 2;
    entry.end *= 2;
  }
  run.makespan *= 2;
  return run;
}

TEST(error_split, adds_up_and_is_nothing_for_a_run_against_itself) {
  int splits = 0;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    const workload work = random_workload(seed);
    const machine target = random_machine(seed, work);
    const timeline plain = simulate(work, machine_from("h200"), "in-order");
    for (const std::string& policy : policies_under_contract()) {
      SCOPED_TRACE(fmt::format("seed {}, {}", seed, policy));
      const timeline run = simulate(work, target, policy);
      ASSERT_EQ(split(run, run), error_split{});
      const error_split slower = split(run, slowed(run));
      ASSERT_LE(slower.durations, 0ms);
      ASSERT_EQ(slower.durations + slower.gaps + slower.order, -run.makespan);

      const auto result = detail::split_error(run, plain);
      if (const auto* found = std::get_if<error_split>(&result)) {
        ASSERT_EQ(found->durations + found->gaps + found->order, run.makespan - plain.makespan);
        ++splits;
      } else {
        ASSERT_EQ(std::get<detail::split_obstacle>(result), detail::split_obstacle::different_commands);
      }
    }
  }
  EXPECT_GT(splits, 1'000);
}

/// Whether the host issued, and each engine started, the same commands in the same turns.
bool has_same_turns(const timeline& a, const timeline& b) {
  const auto turns = [](const timeline& run) {
    std::vector<std::tuple<engine_id, command_ref, stream_id>> result;
    for (const std::size_t at : detail::by_start(run))
      result.emplace_back(run.entries[at].engine, run.entries[at].ref, run.entries[at].stream);
    std::ranges::stable_sort(result, {}, [](const auto& each) { return std::get<0>(each); });
    for (const timeline_entry& entry : run.entries) result.emplace_back(0, entry.ref, 0);
    return result;
  };
  return turns(a) == turns(b);
}

/// Where `change` leaves a random run in its order, all of the error must be in that part.
void expect_all_in(duration error_split::* part, const std::function<void(workload&, machine&)>& change) {
  int cases = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    workload work = random_workload(seed);
    for (task& each : work.tasks) {  // Waves and threads take turns that the entries do not show.
      each.thread.reset();
      for (command& what : each.commands) what.waves = command{}.waves;
    }
    machine target = machine_from(seed % 2 == 0 ? "ideal" : "ideal-one-queue");
    const timeline a = simulate(work, target, "in-order");
    change(work, target);
    const timeline b = simulate(work, target, "in-order");
    if (a.makespan == b.makespan || !has_same_turns(a, b)) continue;
    ++cases;
    // Where ends tie, one of the host's reactions may be put down to the order.
    const error_split found = split(a, b);
    EXPECT_LE(abs(found.order), target.host.reaction) << seed;
    EXPECT_EQ(found.*part + found.order, a.makespan - b.makespan) << seed;
  }
  EXPECT_GT(cases, 100);
}

TEST(error_split, blames_durations_for_slower_kernels_in_random_work) {
  const auto slow_kernels = [](workload& work, machine&) {
    for (task& each : work.tasks) {
      for (command& what : each.commands) what.time += what.time / 2;
    }
  };
  expect_all_in(&error_split::durations, slow_kernels);
}

TEST(error_split, blames_gaps_for_added_pauses_in_random_work) {
  const auto add_pauses = [](workload&, machine& target) {
    target.host = {.launch = 6us, .copy = 4us, .reaction = 3us};
    for (engine& unit : target.engines) unit.gap = unit.handoff = 2us;
  };
  expect_all_in(&error_split::gaps, add_pauses);
}

}  // namespace
}  // namespace dovetail::test
