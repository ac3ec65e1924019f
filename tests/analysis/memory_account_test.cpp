// Memory over time, and what was fetched again. On the ideal machine, 10 MB cross the link in 1 ms.

#include "dovetail/analysis/internal/memory_account.hpp"

#include "dovetail/analysis/internal/charts.hpp"
#include "dovetail/analysis/internal/pictures.hpp"
#include "dovetail/model/costs.hpp"
#include "tests/support/command_line.hpp"

namespace dovetail::test {
namespace {

using detail::copy_totals;
using detail::memory_level;
using detail::refetch_cause;

constexpr byte_count in_mb(std::uint64_t count) { return {count * 1'000'000}; }

/// In 15 MB, "p" stays from 0 to 2 ms, "q" from 2 to 4, and "p" again from 4 to 6. Task "b" has 5 MB of its
/// own from 3 to 4 ms.
constexpr const char* there_and_back = R"({
  "buffers": [{"name": "p", "size": "10 MB"}, {"name": "q", "size": "10 MB"}],
  "tasks": [{"name": "a", "kernel": "1 ms", "reads": "p"},
            {"name": "b", "kernel": "1 ms", "reads": "q", "after": "a", "memory": "5 MB"},
            {"name": "c", "kernel": "1 ms", "reads": "p", "after": "b"}]})";
constexpr const char* fifteen_mb = R"({"base": "ideal", "memory": "15 MB"})";

struct accounted_run {
  machine target;
  schedule planned;
  timeline run;
  detail::memory_account account;

  explicit accounted_run(const std::string& work, const std::string& machine_json = fifteen_mb,
                         const std::string& policy = "in-order")
      : target(machine_from(machine_json)),
        planned(make_schedule(resolve(parse_workload({"w.json", work}), target), target,
                              built_in_policies().choose(policy))),
        run(predict(planned, target)),
        account(detail::account_for_memory(run, {&planned.work, &target})) {}
};

TEST(memory_account, follows_the_memory_and_names_the_eviction_behind_a_refetch) {
  const accounted_run made(there_and_back);
  const detail::memory_account& account = made.account;
  EXPECT_THAT(account.levels,
              ElementsAre(memory_level{0ms, in_mb(10)}, memory_level{3ms, in_mb(10), in_mb(5)},
                          memory_level{4ms, in_mb(10)}, memory_level{6ms}));
  EXPECT_EQ(account.peak, account.levels[1]);
  EXPECT_EQ(account.capacity, in_mb(15));
  EXPECT_EQ(account.total.fetches, (copy_totals{3, in_mb(30), 3ms}));
  EXPECT_EQ(account.total.evictions, 2U);
  EXPECT_EQ(account.buffers[0].refetches, (copy_totals{1, in_mb(10), 1ms}));
  EXPECT_THAT(account.refetched, ElementsAre(0));
  EXPECT_THAT(account.next_stay, ElementsAre(2, no_stay, no_stay));
  ASSERT_EQ(account.refetches.size(), 1U);
  EXPECT_EQ(account.refetches[0].cause, refetch_cause::evicted);
  EXPECT_EQ(account.refetches[0].left, 0U);
  EXPECT_EQ(account.refetches[0].away, 2ms);

  const detail::memory_account bare = detail::account_for_memory(made.run);
  EXPECT_FALSE(bare.includes_tasks || bare.capacity);
  EXPECT_THAT(bare.levels, ElementsAre(memory_level{0ms, in_mb(10)}, memory_level{6ms}));
}

TEST(memory_account, counts_the_return_of_a_buffer_that_was_made_on_the_device) {
  const accounted_run made(R"({"buffers": [{"name": "p", "size": "10 MB", "scratch": true}],
    "tasks": [{"name": "a", "kernel": "1 ms", "writes": "p"}, {"name": "b", "kernel": "3 ms", "memory": "15 MB", "after": "a"},
              {"name": "c", "kernel": "1 ms", "reads": "p", "after": "b"}]})");
  EXPECT_EQ(made.account.total.write_backs, (copy_totals{1, in_mb(10), 1ms}));
  EXPECT_EQ(made.account.total.refetches, made.account.total.fetches);
  ASSERT_EQ(made.account.refetches.size(), 1U);
  EXPECT_EQ(made.account.refetches[0].away, 3ms);
  EXPECT_EQ(made.run.residency.at(made.account.refetches[0].left).evicted_for, no_buffer);
}

TEST(memory_account, does_not_count_a_return_that_needs_no_fetch) {
  const accounted_run made(R"({"buffers": [{"name": "p", "size": "10 MB"}],
    "tasks": [{"kernel": "1 ms", "reads": "p"}, {"kernel": "1 ms", "writes": "p"}]})");
  EXPECT_EQ(made.run.residency.size(), 2U);
  EXPECT_TRUE(made.account.refetches.empty());
}

TEST(memory_account, blames_the_cpu_for_a_buffer_that_it_changed) {
  const accounted_run made(R"({"buffers": [{"name": "p", "size": "10 MB"}],
    "tasks": [{"kernel": "1 ms", "reads": "p"}, {"commands": [{"cpu": "3 ms"}], "updates": "p"}, {"kernel": "1 ms", "reads": "p"}]})");
  EXPECT_EQ(made.account.total.evictions, 0U);
  ASSERT_EQ(made.account.refetches.size(), 1U);
  EXPECT_EQ(made.account.refetches[0].cause, refetch_cause::changed_by_cpu);
  EXPECT_EQ(made.account.refetches[0].away, 3ms);
}

TEST(memory_account, takes_a_buffer_that_arrives_in_halves_as_fetched_once) {
  // In each pass the CPU updates one half, which the next task needs. The first pass also fetches the other.
  const accounted_run made(R"({"buffers": [{"name": "p", "size": "10 MB"}], "passes": 2,
    "tasks": [{"name": "shared", "kernel": "1 ms", "cpu": "1 ms", "divisible": true, "updates": "p"},
              {"name": "whole", "kernel": "1 ms", "reads": "p"}]})",
                           fifteen_mb, "split:chunks=1,cpu=0.5,threads=1");
  EXPECT_EQ(made.account.total.fetches, (copy_totals{3, in_mb(15), 1500us}));
  EXPECT_EQ(made.account.total.refetches, (copy_totals{1, in_mb(5), 500us}));
  ASSERT_EQ(made.account.refetches.size(), 1U);
  EXPECT_EQ(made.account.refetches[0].cause, refetch_cause::changed_by_cpu);
  EXPECT_EQ(made.account.refetches[0].left, no_stay);
}

TEST(memory_account, takes_another_tools_stays_in_any_order_and_invents_no_cause) {
  timeline run = accounted_run(there_and_back).run;
  std::ranges::reverse(run.residency);
  std::ranges::reverse(run.entries);
  for (buffer_stay& stay : run.residency) stay.is_evicted = false;
  const detail::memory_account account = detail::account_for_memory(run);
  ASSERT_EQ(account.refetches.size(), 1U);
  EXPECT_EQ(account.refetches[0].cause, refetch_cause::unknown);
  EXPECT_EQ(account.refetches[0].away, 2ms);

  run.residency.clear();
  EXPECT_EQ(detail::account_for_memory(run).total.fetches.count, 3U);
}

TEST(memory_account, is_a_row_in_the_terminal_and_a_counter_in_a_trace) {
  const accounted_run made(there_and_back);
  const std::array shown{detail::with_memory({"t", &made.run}, {&made.planned.work, &made.target})};
  EXPECT_THAT(detail::draw(shown, {.width = 43}), HasSubstr("  memory    777777777777####77777777\n"));
  std::vector<std::array<double, 3>> counts;
  const auto trace = nlohmann::json::parse(detail::joined(detail::to_trace_events(shown)));
  for (const auto& event : trace["traceEvents"]) {
    if (event["ph"] == "C") counts.push_back({event["ts"], event["args"]["buffers"], event["args"]["tasks"]});
  }
  EXPECT_EQ(counts, (decltype(counts){{0, 1e7, 0}, {3000, 1e7, 5e6}, {4000, 1e7, 0}, {6000, 0, 0}}));
}

TEST(memory_account, reads_the_same_from_simulate_and_from_the_saved_run) {
  const scratch_folder folder;
  const std::string saved = folder.path("run.json");
  const outcome first = dovetail({"simulate", folder.write("w.json", there_and_back), "--machine",
                                  folder.write("m.json", fifteen_mb), "-o", saved});
  const auto says_it = HasSubstr(
      "Memory in use peaks at 14.31 MiB of the machine's 14.31 MiB, first at 3000.0 us. Of that, 4.768 MiB "
      "is "
      "tasks' own.\n"
      "Fetches of buffers: 3, with 28.61 MiB. Write-backs: 0, with 0 B. Evictions: 2.\n"
      "1 buffer was fetched again, in 1 fetch with 9.537 MiB and 1000.0 us of the link's time, after an "
      "eviction:\n"
      R"(  "p" once, in 1000.0 us: it was evicted at 2000.0 us for "q", and was away for 2000.0 us.)");
  EXPECT_THAT(first.out, says_it);
  EXPECT_THAT(dovetail({"explain", saved}).out, says_it);
  EXPECT_THAT(dovetail({"explain", saved, "--all"}).out,
              AllOf(HasSubstr("Every buffer"), HasSubstr("Every refetch")));

  const auto memory = dovetail({"explain", saved, "--json", "--all"}).json()["explanation"]["memory"];
  EXPECT_EQ(memory["levels"].size(), 4U);
  EXPECT_EQ(memory["buffers"][1]["evictions"], 1);
  EXPECT_EQ(memory["every_refetch"][0], memory["refetched"][0]["first_refetch"]);
  EXPECT_EQ(memory["every_refetch"][0],
            nlohmann::json::parse(R"({"buffer": "p", "device": 0, "from_us": 4000, "until_us": 5000,
    "bytes": 10000000, "cause": "evicted", "left_us": 2000, "away_us": 2000, "evicted_for": "q"})"));

  auto bare = nlohmann::json::parse(read_file(saved).text);
  bare.erase("workload");
  EXPECT_THAT(dovetail({"explain", folder.write("bare.json", bare.dump())}).out,
              HasSubstr("peaks at 9.537 MiB, first at 0.0 us. That leaves out the tasks' own memory"));
}

TEST(memory_account, agrees_with_the_plan_under_every_kind_of_policy) {
  const scratch_folder folder;
  const std::string small = folder.write("m.json", R"({"base": "h200", "memory": "80 MiB"})");
  const std::string saved = folder.path("run.json");
  for (const char* policy : {"in-order", "dmdas", "darts", "heft"}) {
    SCOPED_TRACE(policy);
    const auto first = dovetail({"simulate", "gen:cholesky:tiles=6", "--machine", small, "--policy", policy,
                                 "--json", "-o", saved})
                           .json();
    const auto& memory = first["explanation"]["memory"];
    EXPECT_EQ(memory["peak_bytes"], first["peak_memory_bytes"]);
    EXPECT_EQ(memory["evictions"], first["evictions"]);
    EXPECT_EQ(memory["fetches"]["bytes"], first["h2d_bytes"]);
    EXPECT_EQ(memory["write_backs"]["bytes"], first["d2h_bytes"]);
    EXPECT_FALSE(memory["refetch_causes"].contains("unknown"));
    EXPECT_EQ(dovetail({"explain", saved, "--json"}).json()["explanation"]["memory"], memory);
  }
}

TEST(memory_account, is_part_of_a_gpu_run_whether_or_not_it_was_traced) {
  const scratch_folder folder;
  const std::string work = folder.write("w.json", there_and_back);
  const std::string small = folder.write("m.json", R"({"base": "h200", "memory": "15 MB"})");
  for (const bool can_trace : {true, false}) {
    EXPECT_THAT(dovetail({"run", work, "--machine", small, "--repeats", "1"}, fake_gpu({}, can_trace)).out,
                AllOf(HasSubstr("\n  memory    "), HasSubstr("4.768 MiB is tasks' own"),
                      HasSubstr(R"(for "q", and was away)")));
  }
  EXPECT_THAT(dovetail({"simulate", four_jobs}).out, Not(HasSubstr("Memory in use")));
}

TEST(line_chart, labels_sizes_of_memory_as_they_were_given) {
  const auto chart_of = [](double first, double second) {
    return detail::line_chart(std::array{detail::chart_panel{"", {{"", {{.x = first}, {.x = second}}}}}}, "",
                              "")
        .svg;
  };
  EXPECT_THAT(chart_of(80 * 0x1p20, 0x1p31), AllOf(HasSubstr(">80Mi<"), HasSubstr(">2Gi<")));
  EXPECT_THAT(chart_of(8e7, 2e9), AllOf(HasSubstr(">80M<"), HasSubstr(">2G<")));
}

}  // namespace
}  // namespace dovetail::test
