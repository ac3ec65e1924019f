#include "dovetail/analysis/internal/explanation.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include <fmt/format.h>

#include "dovetail/experiments/shipped.hpp"
#include "dovetail/model/costs.hpp"
#include "tests/support/helpers.hpp"
#include "tests/support/random_work.hpp"

namespace dovetail::test {
namespace {

using detail::explanation;
using detail::nobody;
using detail::wait_cause;
using ::testing::Contains;
using lines = std::vector<std::string>;

struct explained {
  timeline run;
  explanation found;

  [[nodiscard]] std::string name(detail::position at) const {
    if (at == nobody) return "";
    return fmt::format(" {}.{}", run.tasks[run.entries[at].ref.task], name_of(run.entries[at].kind));
  }

  /// Each as "from-until cause blamed", in microseconds.
  [[nodiscard]] lines gaps(std::string_view engine) const {
    lines result;
    for (const detail::engine_account& account : found.engines) {
      if (run.engines[account.engine] != engine) continue;
      for (const detail::idle_gap& gap : account.gaps)
        result.push_back(fmt::format("{}-{} {}{}", to_us(gap.from), to_us(gap.until), name_of(gap.cause),
                                     name(gap.blamed)));
    }
    return result;
  }

  /// Each as "length cause command".
  [[nodiscard]] lines path() const {
    lines result;
    for (const detail::path_segment& each : found.critical_path)
      result.push_back(fmt::format("{} {}{}", to_us(each.length()), name_of(each.cause), name(each.command)));
    return result;
  }
};

explained explain(const workload& work, std::string_view machine_name = "ideal",
                  std::string_view policy = "in-order") {
  const machine target = machine_from(machine_name);
  const schedule planned = schedule_for(work, target, policy);
  const timeline run = predict(planned, target);
  return {run, detail::explain(run, {&planned.work, &target})};
}

explained alone(const timeline& run) { return {run, detail::explain(run)}; }

workload pitfall(const std::string& name) {
  return parse_workload(read_file("tests/data/pitfalls/" + name + ".json"));
}

void expect_whole(const timeline& run, const explanation& found) {
  duration reached{};
  for (const detail::path_segment& each : found.critical_path) {
    ASSERT_EQ(each.from, reached);
    ASSERT_GT(each.until, each.from);
    reached = each.until;
    if (each.command == nobody) continue;
    ASSERT_EQ(each.from, run.entries[each.command].start);
    ASSERT_LE(each.until, run.entries[each.command].end);
  }
  ASSERT_EQ(reached, run.makespan);
  for (const detail::engine_account& account : found.engines) {
    duration idle{};
    duration last{};
    for (const detail::idle_gap& gap : account.gaps) {
      ASSERT_GE(gap.from, last);
      ASSERT_GT(gap.until, gap.from);
      ASSERT_EQ(gap.waiting == nobody, gap.cause == wait_cause::no_work);
      ASSERT_TRUE(std::ranges::none_of(run.entries, [&](const timeline_entry& entry) {
        return entry.engine == account.engine &&
               std::max(entry.start, gap.from) < std::min(entry.end, gap.until);
      }));
      idle += gap.length();
      last = gap.until;
    }
    ASSERT_EQ(account.busy + idle, run.makespan);
    ASSERT_EQ(std::reduce(account.idle.begin(), account.idle.end()), idle);
  }
  ASSERT_LE(found.overlap.hidden, found.overlap.copying);
}

TEST(explanation, of_a_pipeline_has_only_its_filling_and_draining) {
  const explained result = explain(pitfall("four-jobs"));
  EXPECT_THAT(result.gaps("h2d"), ElementsAre("4000-6000 no_work"));
  EXPECT_THAT(result.gaps("compute"), ElementsAre("0-1000 input job#0.h2d", "5000-6000 no_work"));
  EXPECT_THAT(result.path(), ElementsAre("1000 engine_busy job#0.h2d", "1000 engine_busy job#1.h2d",
                                         "1000 engine_busy job#2.h2d", "1000 input job#3.h2d",
                                         "1000 input job#3.kernel", "1000 no_work job#3.d2h"));
  EXPECT_EQ(result.found.overlap.copying, 6ms);
  EXPECT_EQ(result.found.overlap.hidden, 4ms);
  EXPECT_EQ(result.found.overlap.busy, 12ms);
}

TEST(explanation, blames_the_unrelated_task_ahead_in_a_stream) {
  const explained result = explain(pitfall("four-jobs"), "ideal", "in-order:streams=1");
  EXPECT_EQ(result.gaps("h2d").front(), "1000-3000 own_stream job#0.d2h");
  EXPECT_THAT(result.path(), Contains("1000 own_stream job#0.d2h"));
  EXPECT_EQ(result.found.overlap.hidden, 0ms);
}

TEST(explanation, blames_the_blocked_head_of_a_queue_only_where_it_holds_up_a_ready_command) {
  const explained strict = explain(pitfall("ready-first"), "ideal-one-queue");
  EXPECT_THAT(strict.gaps("copy"), ElementsAre("0-5000 other_stream a.h2d"));
  EXPECT_THAT(strict.path(),
              ElementsAre("5000 input a.kernel", "1000 other_stream a.h2d", "1000 no_work b.h2d"));
  EXPECT_THAT(explain(pitfall("ready-first")).gaps("h2d"), ElementsAre("1000-5000 input a.kernel"));
}

TEST(explanation, follows_a_kernel_that_starts_beside_the_head_of_its_queue) {
  const explained result = explain(tasks_from(R"({"name": "a", "h2d": "2 ms", "kernel": "1 ms", "share": 0.5},
                                                 {"name": "b", "kernel": "3 ms", "share": 0.5})"),
                                   "ideal-one-queue");
  EXPECT_THAT(result.gaps("compute"), ElementsAre("0-2000 other_stream a.kernel"));
  EXPECT_THAT(result.path(), ElementsAre("2000 input a.h2d", "3000 no_work b.kernel"));
}

TEST(explanation, blames_the_default_stream) {
  const explained result = explain(pitfall("default-stream"));
  EXPECT_THAT(result.gaps("h2d"), ElementsAre("0-4000 default_stream a.kernel"));
  EXPECT_EQ(result.path().front(), "4000 default_stream a.kernel");
}

TEST(explanation, blames_a_sync_and_follows_what_that_waited_for) {
  const explained result = explain(pitfall("hidden-free"));
  EXPECT_THAT(result.gaps("compute"), ElementsAre("1000-10000 sync scan.sync"));
  EXPECT_THAT(result.path(), ElementsAre("10000 sync a.h2d", "9000 no_work scan.kernel"));
  EXPECT_EQ(alone(result.run).path(), result.path());
}

TEST(explanation, knows_a_pageable_copy_only_from_the_workload) {
  const explained result = explain(pitfall("tiny-pageable-readback"));
  EXPECT_THAT(result.gaps("h2d"), ElementsAre("0-10000.0004 pageable_copy a.d2h"));
  EXPECT_THAT(alone(result.run).gaps("h2d"), ElementsAre("0-10000.0004 held_back a.d2h"));
}

TEST(explanation, blames_the_task_that_held_the_memory) {
  const explained result =
      explain(tasks_from(R"({"name": "job", "repeat": 2, "h2d": "10 MB", "kernel": "2 ms"})"),
              R"({"base": "ideal", "memory": "15 MB"})");
  EXPECT_EQ(result.gaps("h2d").front(), "1000-3000 memory job#0.kernel");
  EXPECT_THAT(result.path(), Contains("2000 memory job#0.kernel"));
}

TEST(explanation, begins_the_path_at_a_late_arrival) {
  const explained result = explain(
      tasks_from(R"({"name": "a", "kernel": "1 ms"}, {"name": "b", "kernel": "1 ms", "arrival": "5 ms"})"));
  EXPECT_THAT(result.gaps("compute"), ElementsAre("1000-5000 arrival"));
  EXPECT_THAT(result.gaps("h2d"), ElementsAre("0-6000 no_work"));
  EXPECT_THAT(result.path(), ElementsAre("5000 arrival", "1000 no_work b.kernel"));
  EXPECT_THAT(alone(result.run).gaps("compute"), ElementsAre("1000-5000 host_late"));
}

TEST(explanation, blames_the_hosts_own_work) {
  const explained result = explain(
      tasks_from(R"({"name": "a", "commands": [{"host": "2 ms"}]}, {"name": "b", "kernel": "1 ms"})"));
  EXPECT_THAT(result.gaps("compute"), ElementsAre("0-2000 host_working a.host"));
  EXPECT_THAT(result.path(), ElementsAre("2000 host_working a.host", "1000 no_work b.kernel"));
}

TEST(explanation, finds_a_host_that_issues_too_slowly) {
  const explained result = explain(tasks_from(R"({"name": "k", "repeat": 3, "kernel": "2 us"})"),
                                   R"({"base": "ideal", "host": {"launch": "10 us"}})");
  EXPECT_THAT(result.gaps("compute"),
              ElementsAre("0-10 host_issuing", "12-20 host_issuing", "22-30 host_issuing"));
  EXPECT_THAT(result.path(), ElementsAre("30 host_issuing", "2 no_work k#2.kernel"));
}

TEST(explanation, counts_handing_work_to_the_cpu_as_issuing) {
  const explained result =
      explain(tasks_from(R"({"repeat": 9, "commands": [{"cpu": "2 us"}]}, {"name": "k", "kernel": "1 ms"})"),
              R"({"base": "ideal", "host": {"cpu_call": "3 us"}})");
  EXPECT_THAT(result.path(), ElementsAre("27 host_issuing", "1000 no_work k.kernel"));
}

TEST(explanation, tells_a_policy_that_holds_back_from_a_host_that_reacts) {
  const explained result =
      explain(tasks_from(R"({"name": "job", "repeat": 2, "h2d": "1 ms", "kernel": "2 ms"})"),
              R"({"base": "ideal", "host": {"reaction": "10 us"}})", "priority:streams=1");
  EXPECT_THAT(result.gaps("compute"), Contains("1000-1010 host_reacting job#0.h2d"));
  EXPECT_THAT(result.gaps("h2d"), Contains("1010-3010 held_back job#0.kernel"));
  EXPECT_THAT(result.path(),
              ElementsAre("1000 input job#0.h2d", "10 host_reacting", "2000 held_back job#0.kernel",
                          "10 host_reacting", "1000 input job#1.h2d", "10 host_reacting",
                          "2000 no_work job#1.kernel", "10 host_reacting"));
}

/// Two kernels in two streams, both issued at once.
timeline two_kernels(duration second_start) {
  return {.tasks = {"a", "b"},
          .engines = {"compute"},
          .entries = {{.ref = {0, 0}, .stream = 0, .end = 1ms},
                      {.ref = {1, 0}, .stream = 1, .start = second_start, .end = second_start + 1ms}},
          .makespan = second_start + 1ms};
}

TEST(explanation, calls_only_a_short_wait_a_pause) {
  EXPECT_THAT(alone(two_kernels(1005us)).gaps("compute"), ElementsAre("1000-1005 pause"));
  EXPECT_THAT(alone(two_kernels(1005us)).path(),
              ElementsAre("1000 engine_busy a.kernel", "5 pause", "1000 no_work b.kernel"));
  EXPECT_THAT(alone(two_kernels(3ms)).gaps("compute"), ElementsAre("1000-3000 unexplained"));
}

TEST(explanation, cuts_a_kernel_where_the_next_overlaps_its_tail) {
  const explained result = alone(two_kernels(950us));
  EXPECT_THAT(result.path(), ElementsAre("950 engine_busy a.kernel", "1000 no_work b.kernel"));
  EXPECT_EQ(result.found.overlap.busy, 1950us);
}

TEST(explanation, finds_a_queue_that_streams_share_across_engines) {
  timeline run = two_kernels(1002us);
  run.engines.emplace_back("h2d");
  run.entries[0].kind = command_kind::h2d;
  run.entries[0].engine = 1;
  EXPECT_THAT(alone(run).gaps("compute"), ElementsAre("0-1000 other_stream a.h2d", "1000-1002 pause"));
}

TEST(explanation, of_the_recorded_run_finds_the_path_of_its_prediction) {
  const run_record run = parse_run(experiments::shipped_file("recorded/demo.json"));
  const explained measured = alone(run.commands);
  expect_whole(measured.run, measured.found);
  const auto commands_on = [](const explained& result) {
    std::string names;
    for (const detail::path_segment& each : result.found.critical_path) names += result.name(each.command);
    return names;
  };
  EXPECT_EQ(commands_on(measured), commands_on(alone(run.gpu->predicted)));
  EXPECT_THAT(commands_on(measured), HasSubstr("track.h2d track.kernel upscale.kernel upscale.d2h"));
}

TEST(explanation, keeps_the_longest_gaps_and_the_totals_of_all) {
  const timeline run = simulate(
      R"({"name": "a", "repeat": 50, "h2d": "1 ms", "kernel": "10 us"}, {"name": "b", "h2d": "9 ms", "kernel": "10 us"},
                                   {"name": "c", "repeat": 50, "h2d": "1 ms", "kernel": "10 us"})");
  const explained brief{run, detail::explain(run, {}, {.gaps = 1})};
  EXPECT_THAT(brief.gaps("compute"), ElementsAre("50010-59000 input b.h2d"));
  EXPECT_EQ(brief.found.engines[1].idle, detail::explain(run).engines[1].idle);
  EXPECT_EQ(brief.found.engines[1].gap_count, 101U);
}

TEST(explanation, ignores_a_plan_that_is_not_the_timelines) {
  const explained result = explain(pitfall("four-jobs"));
  const workload other = tasks_from(R"({"kernel": "1 ms", "arrival": "1 ms"})");
  EXPECT_EQ((explained{result.run, detail::explain(result.run, {&other})}.gaps("compute")),
            result.gaps("compute"));
  EXPECT_THAT(detail::explain({}).critical_path, IsEmpty());
}

TEST(recover_plan, gives_tiles_the_arrival_and_the_memory_of_their_task) {
  const machine target = machine_from("ideal");
  const workload work =
      resolve(tasks_from(R"({"h2d": "4 ms", "kernel": "4 ms", "pageable": true, "memory": "8 MB",
                                               "arrival": "1 ms", "divisible": true})"),
              target);
  const workload plan = detail::recover_plan(simulate(work, target, "split:chunks=4"), work);
  ASSERT_EQ(plan.tasks.size(), 4U);
  EXPECT_EQ(plan.tasks[3].arrival, 1ms);
  EXPECT_EQ(memory_of(plan.tasks[3]).count, 2'000'000U);
  EXPECT_TRUE(plan.tasks[3].commands[0].pageable);
}

/// Moves every time by up to `most`, and with that breaks the rules.
timeline shaken(timeline run, duration most, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto shake = [&](duration& time, duration least) {
    time = std::max(least, time - most + duration(random() % (2 * most.count())));
  };
  for (timeline_entry& entry : run.entries) {
    shake(entry.issued, {});
    shake(entry.start, {});
    shake(entry.end, entry.start);
  }
  return run;
}

/// All that the simulator does has a reason, so a long pause is a reason that was missed.
void expect_reasons(const explanation& found, duration longest_pause) {
  const auto check = [&](wait_cause cause, duration length) {
    EXPECT_NE(cause, wait_cause::unexplained);
    EXPECT_NE(cause, wait_cause::host_late);
    if (cause == wait_cause::pause || cause == wait_cause::host_reacting ||
        (cause == wait_cause::host_issuing && longest_pause == 0us)) {
      EXPECT_LE(length, longest_pause) << name_of(cause);
    }
  };
  for (const detail::path_segment& each : found.critical_path) check(each.cause, each.length());
  for (const detail::engine_account& account : found.engines) {
    for (const detail::idle_gap& gap : account.gaps) check(gap.cause, gap.length());
  }
}

TEST(explanation, the_staging_of_a_pageable_copy_holds_the_host) {
  const machine target =
      machine_from(R"({"base": "ideal", "h2d": {"pageable_bandwidth": "1 GB/s", "staged_up_to": "1 MB"}})");
  const schedule planned = schedule_for(
      tasks_from(R"({"h2d": "1 MB", "pageable": true}, {"kernel": "50 us"})"), target, "in-order");
  const explanation found = detail::explain(predict(planned, target), {&planned.work, &target});
  EXPECT_EQ(found.critical_path.at(0).cause, wait_cause::pageable_copy);
  EXPECT_EQ(found.critical_path.at(0).length(), 1ms);
  EXPECT_EQ(found.engines.at(1).idle.at(static_cast<std::size_t>(wait_cause::pageable_copy)), 1ms);
}

TEST(explanation, accounts_for_all_time_under_every_policy) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    const workload work = random_workload(seed);
    const machine target = random_machine(seed, work);
    for (const std::string& policy : policies_under_contract()) {
      SCOPED_TRACE(fmt::format("seed {}, {}", seed, policy));
      const schedule planned = schedule_for(work, target, policy);
      const timeline run = predict(planned, target);
      const explanation found = detail::explain(run, {&planned.work, &target});
      expect_whole(run, found);
      expect_reasons(found,
                     target.name == "h200" ? 20us + target.host.poll * std::ssize(run.entries) / 2 : 0us);
      expect_whole(run, detail::explain(run));
      const workload recovered = detail::recover_plan(run, resolve(work, target));
      for (const duration noise : {duration(3us), duration(300us)}) {
        const timeline noisy = shaken(run, noise, seed);
        expect_whole(noisy, detail::explain(noisy, {&recovered, &target}));
      }
    }
  }
}

}  // namespace
}  // namespace dovetail::test
