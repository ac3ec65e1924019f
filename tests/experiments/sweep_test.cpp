#include <csignal>
#include <fstream>
#include <thread>

#include <sys/wait.h>
#include <unistd.h>

#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/model/internal/run_figure.hpp"
#include "dovetail/model/internal/text.hpp"
#include "experiments/src/sweep/journal.hpp"
#include "tests/support/command_line.hpp"
#include "tests/support/faulty_policies.hpp"

namespace dovetail::test {
namespace {

class a_sweep : public ::testing::Test {
protected:
  /// 4 workloads x 2 machines x 4 policies x 3 seeds.
  static constexpr std::string_view usual = R"({
      "workloads": ["t.csv", {"generate": "mix", "tasks": [2, 3, 4]}], "machines": ["ideal", "h200"],
      "policies": ["auto:budget=30evals", {"policy": "in-order", "streams": [1, 2, 4]}], "seeds": 3})";

  a_sweep() {
    static_cast<void>(folder.write("t.csv", "name,h2d,kernel,d2h\na,1 ms,2 ms,3 ms\nb,1 ms,2 ms,3 ms\n"));
  }

  outcome sweep(std::string_view spec, const std::string& into, std::vector<std::string> more = {}) const {
    more.insert(more.begin(), {"sweep", folder.write("spec.json", spec), "-o", folder.path(into), "--json"});
    return dovetail(more, no_gpu, with_faulty_policy());
  }

  [[nodiscard]] std::string text_of(const std::string& name) const {
    return read_file(folder.path(name)).text;
  }

  scratch_folder folder;
};

TEST_F(a_sweep, writes_a_tidy_row_for_each_case_with_intervals_and_plots) {
  EXPECT_EQ(sweep(usual, "out").json()["ok"], 96);
  const std::string table = text_of("out/results.csv");
  EXPECT_EQ(std::ranges::count(table, '\n'), 97);
  EXPECT_THAT(table, ::testing::StartsWith(
                         "case,workload,workload.tasks,workload.divisible,machine,policy,policy.budget,"
                         "policy.choose,policy.streams,policy.issue,seed,status,makespan_us,"));
  EXPECT_THAT(table, HasSubstr("\n4,t.csv,,,ideal,in-order,,,1,depth,1,ok,12000,9000,9000,12000,0,"));
  const auto alone =
      dovetail({"simulate", "gen:mix:tasks=4", "--policy", "in-order", "--seed", "2", "--json"}).json();
  EXPECT_THAT(table,
              HasSubstr("\n95,gen:mix,4,no,h200,in-order,,,4,depth,2,ok," + alone["makespan_us"].dump()));
  EXPECT_THAT(text_of("out/summary.csv"),
              HasSubstr("t.csv,,,ideal,in-order,,,1,depth,makespan_us,3,3,12000,12000,12000\n"));
  EXPECT_THAT(text_of("out/makespan_us-by-policy-streams.svg"), HasSubstr("<title>12,000 ± 0</title>"));
  EXPECT_THAT(text_of("out/latency_p99_us-by-workload-tasks.svg"), HasSubstr(">in-order:streams=2<"));

  const detail::estimate found = detail::estimate_mean(std::array{1.0, 2.0, 6.0});
  EXPECT_DOUBLE_EQ(found.mean, 3);
  EXPECT_NEAR(found.margin.value(), 4.302653 * std::sqrt(7.0 / 3), 1e-5);
}

TEST_F(a_sweep, gives_every_figure_of_a_run_and_of_its_classes_also_when_it_resumes) {
  const std::string spec =
      R"({"workloads": ["t.csv", "gen:serving"], "policies": "clockwork", "seeds": [7]})";
  ASSERT_EQ(sweep(spec, "out").json()["ran"], 2);
  const std::string table = text_of("out/results.csv");
  ASSERT_EQ(sweep(spec, "out").json()["ran"], 0);
  EXPECT_EQ(text_of("out/results.csv"), table);

  const std::vector<std::string_view> rows = detail::split(table, '\n');
  const auto cell = [&](std::size_t row, std::string_view column) {
    const std::vector<std::string_view> headings = detail::split(rows[0], ',');
    return std::string(
        detail::split(rows[row], ',').at(std::ranges::find(headings, column) - headings.begin()));
  };
  const auto alone =
      dovetail({"simulate", "gen:serving", "--policy", "clockwork", "--seed", "7", "--json"}).json();
  EXPECT_GT(alone["rejected"], 0);
  for (const auto& each : detail::whole_run_figures())
    EXPECT_EQ(std::stod(cell(2, each.name)), alone[std::string(each.name)]) << each.name;
  for (const auto& each : detail::task_figures()) {
    const std::string name(each.name);
    EXPECT_EQ(std::stod(cell(2, name)), alone[name]) << name;
    EXPECT_EQ(std::stod(cell(2, "urgent." + name)), alone["classes"]["urgent"][name]) << name;
    EXPECT_EQ(cell(1, "urgent." + name), "");
  }
  EXPECT_THAT(text_of("out/summary.csv"),
              HasSubstr(",urgent.rejected,1,1," + alone["classes"]["urgent"]["rejected"].dump() + ",,\n"));
}

TEST_F(a_sweep, gives_no_latency_to_tasks_that_were_all_rejected) {
  const std::string work =
      folder.write("w.json", R"([{"kernel": "2 ms", "deadline": "1 ms", "class": "late"}])");
  ASSERT_EQ(
      sweep(R"({"workloads": "w.json", "policies": ["clockwork", "serial"], "seeds": 2})", "out").status, 0);
  EXPECT_THAT(text_of("out/summary.csv"),
              AllOf(HasSubstr(",latency_mean_us,2,2,,,\n"), HasSubstr(",late.latency_p99_us,2,2,,,\n")));
  for (const char* name : {"out/results.csv", "out/latency_mean_us.svg"})
    EXPECT_THAT(text_of(name), Not(HasSubstr("nan")));
  const auto alone = dovetail({"simulate", work, "--policy", "clockwork", "--json"}).json();
  EXPECT_TRUE(alone.at("classes").at("late").at("latency_p99_us").is_null());
  EXPECT_THAT(dovetail({"rank", work, "--by", "late.latency_p99_us"}).out,
              ::testing::ContainsRegex("clockwork +- "));
}

TEST_F(a_sweep, keeps_the_name_of_a_class_as_text) {
  static_cast<void>(folder.write("w.json", R"([{"kernel": "1 ms", "class": "=a,b"}])"));
  ASSERT_EQ(sweep(R"({"workloads": "w.json", "policies": "serial"})", "out").status, 0);
  for (const char* name : {"out/results.csv", "out/summary.csv"})
    EXPECT_THAT(text_of(name), HasSubstr(R"(,"'=a,b.rejected",)"));
}

TEST_F(a_sweep, varies_any_parameter_of_a_machine) {
  const auto on = [](const std::string& machines) {
    return R"({"workloads": "gen:layers:layers=1,weights=10MB,kernel=1ms,passes=1", "policies": "serial", "machines": )" +
           machines + "}";
  };
  EXPECT_EQ(
      sweep(
          on(R"({"base": "ideal", "memory": ["5 MB", "20 MB"], "h2d.bandwidth": ["1 GB/s", "2 GB/s", "5 GB/s"]})"),
          "out")
          .json()["ok"],
      3);
  EXPECT_THAT(text_of("out/results.csv"),
              AllOf(HasSubstr("machine,machine.h2d.bandwidth,machine.memory,policy"),
                    HasSubstr("ideal,2 GB/s,20 MB,serial,0,ok,6000,"),
                    HasSubstr("ideal,2 GB/s,5 MB,serial,0,refused")));
  EXPECT_THAT(text_of("out/makespan_us-by-machine-h2d-bandwidth.svg"), HasSubstr("machine.h2d.bandwidth"));
  EXPECT_THAT(sweep(on(R"({"base": "ideal", "memroy": "5 MB"})"), "bad").err,
              AllOf(HasSubstr("spec.json:1"), HasSubstr("memroy")));
}

TEST_F(a_sweep, in_shards_merges_to_the_same_bytes) {
  sweep(usual, "whole", {"--jobs", "1"});
  for (const char* shard : {"1/5", "2/5", "3/5", "4/5"})
    EXPECT_EQ(sweep(usual, "parts", {"--shard", shard}).json()["ran"], 19);
  EXPECT_THAT(sweep(usual, "parts", {"--merge"}).err, HasSubstr("20 of 96 cases have no result"));
  sweep(usual, "parts", {"--shard", "5/5"});
  EXPECT_EQ(sweep(usual, "parts", {"--shard", "0/5"}).json()["ran"], 0);
  EXPECT_EQ(sweep(usual, "parts", {"--merge"}).status, 0);
  for (const std::string name : {"results.csv", "summary.csv", "makespan_us.svg"})
    EXPECT_EQ(text_of("parts/" + name), text_of("whole/" + name));
}

TEST_F(a_sweep, that_was_killed_keeps_what_it_had_and_resumes) {
  constexpr std::string_view start = R"({"workloads": "gen:mix", "seeds": 5, "policies": ["serial", )";
  const pid_t child = fork();
  if (child == 0)
    _exit(sweep(std::string(start) + R"("faulty:fault=hang"]})", "out", {"--jobs", "1"}).status);
  for (int waits = 0; waits < 6'000 && experiments::read_journals(folder.path("out")).size() < 5; ++waits)
    std::this_thread::sleep_for(10ms);
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  std::ofstream(folder.path("out/results.journal"), std::ios::app)
      << "0123456789abcdef\t0123456789abcdef\tok\t17";

  const std::string mended = std::string(start) + R"("reorder"]})";
  EXPECT_EQ(sweep(mended, "out").json()["ran"], 5);
  EXPECT_EQ(sweep(mended, "out").json()["ran"], 0);
  sweep(mended, "fresh");
  EXPECT_EQ(text_of("out/results.csv"), text_of("fresh/results.csv"));
}

TEST_F(a_sweep, runs_again_only_what_a_changed_file_touches) {
  sweep(usual, "out");
  static_cast<void>(folder.write("t.csv", "name,kernel\na,7 ms\n"));
  EXPECT_EQ(sweep(usual, "out").json()["ran"], 24);
  EXPECT_THAT(text_of("out/results.csv"), HasSubstr(",ok,7000,"));
}

TEST_F(a_sweep, marks_a_mean_that_lacks_seeds) {
  static_cast<void>(folder.write("small.json", R"({"base": "ideal", "memory": "40 MiB"})"));
  const outcome result = sweep(
      R"({"workloads": "gen:mix:tasks=1", "machines": "small.json", "policies": "serial", "seeds": 12})",
      "out");
  ASSERT_GT(result.json()["refused"], 0);
  EXPECT_THAT(text_of("out/makespan_us.svg"),
              HasSubstr("(only " + result.json()["ok"].dump() + " of 12 seeds)"));
}

TEST_F(a_sweep, replaces_its_own_old_files_and_no_others) {
  sweep(usual, "out");
  EXPECT_TRUE(std::filesystem::exists(folder.path("out/makespan_us-by-policy-streams.svg")));
  constexpr std::string_view other = R"({"workloads": "t.csv", "policies": "serial"})";
  EXPECT_EQ(sweep(other, "out").status, 0);
  EXPECT_FALSE(std::filesystem::exists(folder.path("out/makespan_us-by-policy-streams.svg")));
  static_cast<void>(folder.write("results.csv", "mine"));
  EXPECT_THAT(sweep(other, "").err, HasSubstr("is not listed"));
  EXPECT_EQ(text_of("results.csv"), "mine");
}

TEST_F(a_sweep, keeps_edited_results_and_copies_of_its_plots) {
  constexpr std::string_view other = R"({"workloads": "t.csv", "policies": "serial"})";
  sweep(usual, "out");
  const std::string copy =
      folder.write("out/makespan_us-by-policy-final.svg", text_of("out/makespan_us.svg"));
  const std::string stale = folder.write("out/makespan_us-by-policy-streams.svg", "<svg>retouched</svg>");
  for (const std::string name : {"out/results.csv", "out/summary.csv", "out/makespan_us.svg"}) {
    const std::string edited = text_of(name) + "my notes\n";
    static_cast<void>(folder.write(name, edited));
    EXPECT_THAT(sweep(other, "out").err, HasSubstr("was edited"));
    EXPECT_EQ(text_of(name), edited);
    EXPECT_EQ(sweep(other, "out", {"--force"}).status, 0);
  }
  EXPECT_TRUE(std::filesystem::exists(copy));
  EXPECT_TRUE(std::filesystem::exists(stale));
  EXPECT_THAT(sweep(other, "out", {"--report", folder.path("out/summary.csv"), "--force"}).err,
              HasSubstr("writes its results there"));

  std::filesystem::remove(folder.path("out/results.checksums"));
  EXPECT_THAT(sweep(other, "out").err, HasSubstr("is not listed in results.checksums"));
  EXPECT_EQ(sweep(other, "out", {"--force"}).status, 0);
  static_cast<void>(folder.write("out/results.journal", "Dear diary"));
  EXPECT_THAT(sweep(other, "out").err, HasSubstr("not from a sweep"));
}

TEST_F(a_sweep, takes_two_spellings_of_one_value_as_one) {
  for (const char* spec :
       {R"({"workloads": "t.csv", "policies": {"policy": "in-order", "streams": [2, 2.0]}})",
        R"({"workloads": "t.csv", "policies": ["auto:budget=1ms", "auto:budget=1000 us"]})",
        R"({"workloads": "t.csv", "policies": ["reorder", "reorder:method=NEH"]})",
        R"({"workloads": ["t.csv", "./t.csv"], "policies": "serial"})",
        R"({"workloads": {"generate": "mix", "tasks": ["10", "1e1"]}, "policies": "serial"})"})
    EXPECT_EQ(sweep(spec, "out").json()["cases"], 1) << spec;
  EXPECT_EQ(
      sweep(R"({"workloads": "t.csv", "policies": ["auto:budget=9us", "auto:budget=9evals"]})", "out").status,
      0);
}

TEST_F(a_sweep, says_how_to_get_a_workloads_own_machine) {
  static_cast<void>(
      folder.write("w.json", R"({"machine": {"base": "ideal"}, "tasks": [{"kernel": "7 ms"}]})"));
  EXPECT_THAT(sweep(R"({"workloads": "w.json", "policies": "serial"})", "out").err,
              HasSubstr("not on its own machine"));
  EXPECT_EQ(sweep(R"({"workloads": "w.json", "machines": "w.json", "policies": "serial"})", "out").err, "");
  EXPECT_THAT(text_of("out/results.csv"), HasSubstr(",ok,7000,"));
}

TEST_F(a_sweep, tries_a_hung_case_again_only_with_more_time) {
  const auto with_timeout = [&](const std::string& time) {
    return sweep(R"({"workloads": "t.csv", "policies": "faulty:fault=hang", "timeout": ")" + time + "\"}",
                 "out")
        .json()["ran"];
  };
  EXPECT_EQ(with_timeout("100 ms"), 1);
  EXPECT_EQ(with_timeout("100 ms"), 0);
  EXPECT_EQ(with_timeout("500 ms"), 1);
}

TEST_F(a_sweep, records_crashes_and_hangs_and_goes_on) {
  const std::string_view spec = R"({"workloads": "t.csv", "timeout": "1 s",
      "policies": {"policy": "faulty", "fault": ["crash", "hang", "exit", "throw", "decline", "none", "=<b>&"]}})";
  const outcome result = sweep(spec, "out");
  EXPECT_EQ(result.status, 1);
  for (const auto& [status, count] :
       std::map<std::string, int>{{"crashed", 2}, {"hung", 1}, {"failed", 1}, {"refused", 1}, {"ok", 2}})
    EXPECT_EQ(result.json()[status], count) << status;
  EXPECT_THAT(text_of("out/results.csv"),
              AllOf(HasSubstr(R"(,"'=1+1, ""oops""\x0a")"), HasSubstr(",'=<b>&,")));
  EXPECT_THAT(text_of("out/makespan_us.svg"), AllOf(HasSubstr("&#60;b&#62;&#38;"), HasSubstr("no result")));
  EXPECT_EQ(sweep(spec, "out").json()["ran"], 0);
  EXPECT_EQ(sweep(spec, "out", {"--retry"}).json()["ran"], 4);
}

TEST_F(a_sweep, draws_the_machines_noise_from_the_seed) {
  sweep(
      R"({"workloads": "t.csv", "policies": "serial", "seeds": [4, 9], "noise": true, "planning_time": true})",
      "out");
  const std::string summary = text_of("out/summary.csv");
  const std::vector<std::string_view> cells = detail::split(detail::split(summary, '\n').at(1), ',');
  EXPECT_LT(std::stod(std::string(cells.at(7))) + 1, std::stod(std::string(cells.at(8))));
  EXPECT_THAT(summary, HasSubstr("planning_us"));
}

TEST_F(a_sweep, is_checked_whole_before_any_case_runs) {
  for (const auto& [part, cause] : std::vector<std::pair<std::string, std::string>>{
           {R"("policies": "reordr")", "spec.json:2: policies: unknown policy"},
           {R"("policies": {"policy": "in-order", "streams": [1, 0]})", "streams: \"0\" is not"},
           {R"("policies": ["in-order", "in-order:streams=4"])", "is given twice"},
           {R"("policies": [])", "the list is empty"},
           {R"("policies": "serial", "seeds": 1e12)", "seeds"},
           {R"("policies": "serial", "machines": ["none.json"])", "machines[0]"},
           {R"("policies": "serial", "timeout": 5)", "needs a unit"},
           {R"("policies": "serial", "seed": 5)", "did you mean \"seeds\""}}) {
    const outcome result = sweep("{\"workloads\": \"t.csv\",\n" + part + "}", "out");
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, HasSubstr(cause));
  }
  for (const char* shard : {"3", "4/3", "1/0", "a/b"})
    EXPECT_EQ(sweep(usual, "out", {"--shard", shard}).status, 2);
  EXPECT_FALSE(std::filesystem::exists(folder.path("out")));
}

TEST_F(a_sweep, opens_every_version_of_its_files) {
  EXPECT_EQ(
      dovetail({"sweep", "tests/data/formats/sweep-1.json", "-o", folder.path("out"), "--json"}).json()["ok"],
      8);
  const experiments::results_by_key saved = experiments::read_journals("tests/data/formats");
  EXPECT_EQ(saved.size(), 9U);
  const auto& first = saved.at(0x6ede4344d9af94c2).figures;
  EXPECT_THAT(std::span(first).first(7),
              ::testing::ElementsAre(12'000, 6'000, 7'500, 12'000, 0, 1e3 / 3, 8e7));
  EXPECT_EQ(first.at(experiments::figure_number("planning_us")), 25.217);
  const experiments::case_result& second = saved.at(0x3f2efe530ebfa0fb);
  EXPECT_EQ(second.figures.at(experiments::figure_number("h2d_bytes")), 1e7);
  EXPECT_EQ(second.class_figures.at("urgent.latency_p99_us"), 2'000);
}

}  // namespace
}  // namespace dovetail::test
