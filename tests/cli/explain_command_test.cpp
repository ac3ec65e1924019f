#include "tests/support/command_line.hpp"
#include "tests/support/simulated_testbed.hpp"

namespace dovetail::test {
namespace {

TEST(simulate_command, explains_in_sentences) {
  EXPECT_THAT(
      dovetail({"simulate", "tests/data/pitfalls/ready-first.json", "--machine", "ideal-one-queue"}).out,
      AllOf(HasSubstr("has 3 commands:\n  kernel 5000.0 us (71.4%), h2d 2000.0 us (28.6%)."),
            HasSubstr(R"(Engine "copy" idles for 5000.0 us (71.4%), all of it stuck behind another stream.)"),
            HasSubstr(
                R"(the h2d of "b" is ready, but queued behind another stream's command, the h2d of "a".)"),
            HasSubstr("Kernels hide 0.0% of the 2000.0 us of copying."),
            HasSubstr("16.7% above the lower bound of 6000.0 us")));
}

TEST(simulate_command, lets_no_kernel_hide_the_copies_of_another_device) {
  const scratch_folder folder;
  const std::string work = folder.write("w.json", R"([{"h2d": "1 ms", "kernel": "2 ms", "device": 0},
                                                      {"h2d": "3 ms", "kernel": "1 ms", "device": 1}])");
  const std::string two = folder.write("m.json", R"({"base": "ideal", "devices": 2})");
  const auto overlap =
      dovetail({"simulate", work, "--machine", two, "--json"}).json()["explanation"]["overlap"];
  EXPECT_EQ(overlap["copying_us"], 4'000);
  EXPECT_EQ(overlap["hidden_us"], 0);
}

TEST(simulate_command, bounds_its_explanation_unless_all_is_asked_for) {
  const scratch_folder folder;
  const std::string many =
      folder.write("many.json", R"({"tasks": [{"repeat": 500, "h2d": "2 ms", "kernel": "1 ms"}]})");
  const outcome brief = dovetail({"simulate", many, "--machine", "ideal", "--json"});
  EXPECT_LT(brief.json().dump().size(), 10'000U);
  const auto part = brief.json()["explanation"];
  const auto whole =
      dovetail({"simulate", many, "--machine", "ideal", "--json", "--all"}).json()["explanation"];
  EXPECT_EQ(part["critical_path"]["segment_count"], 501);
  EXPECT_EQ(whole["critical_path"]["segments"].size(), 501U);
  EXPECT_EQ(whole["engines"][1]["gaps"].size(), part["engines"][1]["gap_count"]);
  EXPECT_EQ(part["engines"][1]["idle_us"]["input"], 501'000);
}

TEST(explain_command, says_of_a_saved_run_what_simulate_said) {
  const scratch_folder folder;
  const std::string saved = folder.path("run.json");
  for (const char* file : {"experiments/workloads/tour.json", "tests/data/pitfalls/pageable.json",
                           "experiments/workloads/small-jobs.json"}) {
    for (const char* policy : {"in-order", "priority", "split:chunks=3", "merge"}) {
      const auto first =
          dovetail({"simulate", file, "--policy", policy, "--json", "--all", "-o", saved}).json();
      EXPECT_EQ(dovetail({"explain", saved, "--json", "--all"}).json()["explanation"], first["explanation"])
          << file << ' ' << policy;
    }
  }
  EXPECT_THAT(dovetail({"explain", saved}).out, AllOf(HasSubstr("lower bound"), Not(HasSubstr("Every gap"))));
  EXPECT_THAT(dovetail({"explain", saved, "--all"}).out, HasSubstr("Every gap"));
}

TEST(explain_command, takes_a_bare_timeline_in_any_order_and_keeps_names_as_text) {
  const scratch_folder folder;
  const std::string bare = folder.write("bare.json", R"({"source": "cuda", "makespan_us": 300, "commands": [
    {"task": "\u001b[2J\"", "kind": "kernel", "engine": "\u001b", "start_us": 100, "end_us": 300, "after": [0, 1]},
    {"task": "up", "kind": "h2d", "engine": "copy", "start_us": 0, "end_us": 100, "after": [0]}]})");
  const outcome text = dovetail({"explain", bare, "--all"});
  EXPECT_THAT(text.out,
              AllOf(HasSubstr(R"(waits for its input from the h2d of "up")"), Not(HasSubstr("\x1b"))));
  EXPECT_THAT(text.err, HasSubstr("there is no lower bound"));
  const auto found = dovetail({"explain", bare, "--json"}).json()["explanation"];
  EXPECT_TRUE(found["lower_bound_us"].is_null());
  EXPECT_EQ(found["critical_path"]["segments"][1]["command"]["task"], "\x1b[2J\"");
}

TEST(explain_command, does_without_a_workload_that_it_cannot_read_and_says_so) {
  const scratch_folder folder;
  dovetail({"simulate", four_jobs, "-o", folder.path("run")});
  auto run = nlohmann::json::parse(read_file(folder.path("run")).text);
  run["workload"]["tasks"] = nlohmann::json::parse(R"([{"use": "fft", "size": 8}])");
  const outcome result = dovetail({"explain", folder.write("other", run.dump())});
  EXPECT_THAT(result.err, AllOf(HasSubstr("fft"), HasSubstr("there is no lower bound")));
  EXPECT_THAT(result.out, HasSubstr("critical path"));
}

TEST(explain_command, refuses_what_has_no_timeline) {
  const scratch_folder folder;
  const outcome empty = dovetail(
      {"explain", folder.write("empty.json", R"({"source": "cuda", "makespan_us": 1, "commands": []})")});
  EXPECT_EQ(empty.status, 2);
  EXPECT_THAT(empty.err, HasSubstr("no commands to explain"));
  EXPECT_THAT(dovetail({"explain", four_jobs}).err, HasSubstr("not a saved run"));
}

TEST(run_command, explains_the_traced_timeline_or_else_the_prediction) {
  const scratch_folder folder;
  const auto traced = dovetail({"run", four_jobs, "--json"}, fake_gpu(std::nullopt, true)).json();
  EXPECT_EQ(traced["explanation"]["timeline"], "measured");
  EXPECT_GT(traced["explanation"]["lower_bound_us"], 5'000);
  EXPECT_EQ(traced["error_split"]["order_us"], 0);

  const auto untraced =
      dovetail({"run", four_jobs, "--json", "-o", folder.path("run")}, fake_gpu(std::nullopt, false)).json();
  EXPECT_EQ(untraced["explanation"]["timeline"], "predicted");
  EXPECT_EQ(untraced["error_split"]["refused"], "one of the runs has no timeline");
  EXPECT_THAT(dovetail({"explain", folder.path("run")}).err, HasSubstr("explains its prediction"));
  EXPECT_THAT(dovetail({"demo"}).out, AllOf(HasSubstr("critical path"), HasSubstr("durations")));
}

TEST(explanations, list_everything_under_all_as_one_tree_would) {
  const scratch_folder folder;
  dovetail({"simulate", four_jobs, "-o", folder.path("run")});
  for (std::vector<std::string> command : {std::vector<std::string>{"simulate", four_jobs, "--samples", "2"},
                                           {"explain", folder.path("run")},
                                           {"run", four_jobs},
                                           {"demo"}}) {
    command.insert(command.end(), {"--json", "--all"});
    const outcome result = dovetail(command, fake_gpu());
    EXPECT_EQ(result.out, nlohmann::ordered_json::parse(result.out).dump(1) + '\n') << command[0];
    const auto found = result.json()["explanation"];
    EXPECT_EQ(found["critical_path"]["segments"].size(), found["critical_path"]["segment_count"])
        << command[0];
    for (const auto& engine : found["engines"])
      EXPECT_EQ(engine["gaps"].size(), engine["gap_count"]) << command[0];
  }
}

TEST(saved_runs, that_failed_verification_say_so_in_explain_and_compare) {
  const scratch_folder folder;
  const std::string right = folder.path("right.json");
  const std::string wrong = folder.path("wrong.json");
  ASSERT_EQ(dovetail({"run", four_jobs, "-o", right}, fake_gpu()).status, 0);
  ASSERT_EQ(dovetail({"run", four_jobs, "-o", wrong}, fake_gpu("a byte is off")).status, 1);
  for (std::vector<std::string> command : {std::vector<std::string>{"explain", wrong},
                                           {"compare", wrong},
                                           {"compare", wrong, right},
                                           {"compare", right, wrong}}) {
    EXPECT_THAT(dovetail(command).out,
                AllOf(HasSubstr(wrong + " FAILED VERIFICATION"), Not(HasSubstr(right + " FAILED"))));
    command.emplace_back("--json");
    EXPECT_EQ(dovetail(command).json()["verified"], false);
  }
  for (const char* command : {"explain", "compare"}) {
    EXPECT_THAT(dovetail({command, right}).out, Not(HasSubstr("FAILED")));
    EXPECT_EQ(dovetail({command, right, "--json"}).json()["verified"], true);
  }
}

TEST(compare_command, splits_the_error_or_says_why_not) {
  const scratch_folder folder;
  dovetail({"simulate", four_jobs, "--machine", "ideal", "-o", folder.path("a")});
  dovetail({"simulate", four_jobs, "--machine", "ideal-one-queue", "-o", folder.path("b")});
  dovetail({"simulate", "tests/data/pitfalls/ready-first.json", "-o", folder.path("c")});
  EXPECT_EQ(
      dovetail({"compare", folder.path("a"), folder.path("b"), "--json"}).json()["error_split"],
      nlohmann::json::parse(R"({"total_us": -6000, "durations_us": 0, "gaps_us": 0, "order_us": -6000})"));
  EXPECT_THAT(
      dovetail({"compare", folder.path("a"), folder.path("c")}).out,
      HasSubstr("cannot be split into durations, gaps and order: the runs do not have the same commands"));
}

}  // namespace
}  // namespace dovetail::test
