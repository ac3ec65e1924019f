#include "tests/support/command_line.hpp"

#include "tests/support/gpu_test.hpp"
#include "tests/support/simulated_testbed.hpp"

namespace dovetail::test {
namespace {

constexpr const char* tour = "experiments/workloads/tour.json";

TEST(simulate_command, prints_one_json_object_and_nothing_else) {
  const outcome result = dovetail(
      {"simulate", "--policy", "serial", four_jobs, "--machine", "ideal", "--engine", "native", "--json"});
  EXPECT_EQ(result.err, "");
  EXPECT_EQ(result.json()["makespan_us"], 12'000);
  EXPECT_EQ(result.json()["lower_bound_us"], 6'000);
}

TEST(simulate_command, saves_what_is_needed_to_repeat_it) {
  const scratch_folder folder;
  const std::string saved = folder.path("run.json");
  const auto first = dovetail({"simulate", tour, "--policy", "split:way=4", "--json", "-o", saved}).json();
  const auto run = nlohmann::json::parse(read_file(saved).text);
  EXPECT_EQ(run["format"], "dovetail-run/1");
  EXPECT_EQ(run["source"], "native");
  EXPECT_EQ(dovetail({"simulate", saved, "--machine", saved, "--policy", run["policy"], "--json"}).json(),
            first);
}

TEST(a_slip_in_the_options, is_not_taken_for_a_file_name) {
  for (const auto& [words, message] : std::vector<std::pair<std::vector<std::string>, std::string>>{
           {{"simulate", four_jobs, "-o", "--json"}, "-o needs a value (FILE) before --json"},
           {{"simulate", four_jobs, "--report", "--all"}, "--report needs a value"},
           {{"simulate", four_jobs, "--trace", "-o", "run.json"}, "--trace needs a value"},
           {{"simulate", four_jobs, "-output"}, R"(did you mean "--output")"},
           {{"simulate", four_jobs, "-o", "-"}, "/dev/stdout"},
           {{"simulate", "o"}, "o: cannot read"},
           {{"--verison"}, R"(did you mean "--version")"}}) {
    const outcome result = dovetail(words);
    EXPECT_EQ(result.status, 2) << message;
    EXPECT_THAT(result.err, HasSubstr(message));
  }
}

TEST(rank_command, lists_every_policy_best_first) {
  const auto ranking =
      dovetail({"rank", four_jobs, "--machine", "ideal", "--policy", "in-order:streams=2", "--json"}).json();
  ASSERT_EQ(ranking["policies"].size(), built_in_policies().all().size() + 1);
  EXPECT_EQ(ranking["policies"].front()["makespan_us"], ranking["lower_bound_us"]);
  EXPECT_EQ(ranking["policies"].back()["makespan_us"], 12'000);  // One command at a time.
  EXPECT_EQ(dovetail({"rank", four_jobs, "--gpu", "--json"}, fake_gpu()).json()["policies"][0]["verified"],
            true);
}

TEST(compare_command, gives_the_errors_and_where_runs_part) {
  const scratch_folder folder;
  dovetail({"simulate", four_jobs, "--machine", "ideal", "-o", folder.path("a")});
  dovetail({"simulate", four_jobs, "--machine", "ideal", "--policy", "serial", "-o", folder.path("b")});
  const auto found = dovetail({"compare", folder.path("a"), folder.path("b"), "--json"}).json();
  EXPECT_EQ(found["error_percent"], -50);
  EXPECT_EQ(found["commands"].size(), 12U);
  EXPECT_EQ(found["commands"].back()["start_error_us"], -6'000);
  EXPECT_EQ(found["first_divergence"]["task"], "job#1");
  EXPECT_THAT(dovetail({"compare", folder.path("a"), folder.path("a")}).out, HasSubstr("never part ways"));
  EXPECT_THAT(dovetail({"compare", folder.path("a")}).err, HasSubstr("holds no prediction"));
}

TEST(compare_command, sets_a_tiled_run_against_a_whole_one_by_their_source_tasks) {
  const scratch_folder folder;
  const std::string job =
      folder.write("job.json", R"({"tasks": [{"h2d": "4 ms", "kernel": "4 ms", "divisible": true}]})");
  EXPECT_EQ(dovetail({"simulate", job, "--machine", "ideal", "--policy", "split:chunks=4", "-o",
                      folder.path("a"), "--json"})
                .json()["divided"][0]["chunks"],
            4);
  dovetail({"simulate", job, "--machine", "ideal", "-o", folder.path("b")});
  const auto found = dovetail({"compare", folder.path("a"), folder.path("b"), "--json"}).json();
  EXPECT_EQ(found["unmatched_commands"], 0);
  EXPECT_EQ(found["commands"][1]["start_error_us"], -3'000);
  // The saved workload still gives its copy as a time, whatever the machine.
  EXPECT_EQ(dovetail({"simulate", folder.path("b"), "--json"}).json(),
            dovetail({"simulate", job, "--json"}).json());
}

TEST(run_command, reports_saves_and_fails_on_a_wrong_output) {
  const scratch_folder folder;
  const auto summary =
      dovetail({"run", tour, "--replay", "--json", "-o", folder.path("run")}, fake_gpu()).json();
  EXPECT_NEAR(summary["predicted_us"], summary["measured_us"], 10);
  EXPECT_EQ(summary["verified"], true);
  EXPECT_EQ(dovetail({"compare", folder.path("run"), "--json"}).json()["error_percent"],
            summary["error_percent"]);

  const outcome wrong = dovetail({"run", four_jobs, "--json"}, fake_gpu("a byte is off"));
  EXPECT_EQ(wrong.status, 1);
  EXPECT_EQ(wrong.json()["verified"], false);
  EXPECT_THAT(wrong.err, HasSubstr("a byte is off"));

  const outcome untraced = dovetail({"run", four_jobs}, fake_gpu(std::nullopt, false));
  EXPECT_EQ(untraced.status, 0);
  EXPECT_THAT(untraced.err, HasSubstr("no measured timeline: CUPTI is taken"));
}

TEST(demo_command, says_plainly_when_its_run_is_recorded) {
  EXPECT_THAT(dovetail({"demo"}).out,
              AllOf(HasSubstr("RECORDED"), HasSubstr("lower bound"), Not(HasSubstr("measured,"))));
  EXPECT_EQ(dovetail({"demo", "--json"}).json()["recorded"], true);
  EXPECT_EQ(dovetail({"demo", "--json"}, fake_gpu()).json()["recorded"], false);
}

TEST(exit_status, is_3_without_a_gpu_and_says_what_still_works) {
  const scratch_folder folder;
  for (const auto& arguments : std::vector<std::vector<std::string>>{
           {"run", four_jobs}, {"rank", four_jobs, "--gpu"}, {"calibrate", "-o", folder.path("m")}}) {
    const outcome result = dovetail(arguments);
    EXPECT_EQ(result.status, 3);
    EXPECT_THAT(result.err, AllOf(HasSubstr("it is unplugged"), HasSubstr("simulate")));
  }
  EXPECT_EQ(folder.file_count(), 0U);
}

TEST(exit_status, is_2_for_bad_input_with_one_message_and_no_file_touched) {
  const scratch_folder folder;
  const std::string kept = folder.write("kept.json", "old");
  const std::string base = folder.write("base.json", R"({"base": "ideal"})");
  const std::string top = folder.write("top.json", R"({"base": "base.json"})");
  const std::string huge = folder.write("huge.json", R"({"tasks": [{"h2d": "1 TB"}]})");
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{"simulate", huge, "-o", kept, "--force"},
       "huge.json:1: task \"task1\": it needs 931.3 GiB of device memory"},
      {{"run", huge}, "device memory"},
      {{"rank", huge, "--gpu"}, "device memory"},
      {{"simulate", "nowhere.json"}, "nowhere.json: cannot read: No such file"},
      {{"simulate", four_jobs, "-o", kept, "--trace", folder.path("no/t")}, "cannot write"},
      {{"simulate", kept, "-o", kept}, "reads that file"},
      {{"simulate", four_jobs, "--machine", top, "-o", base}, "reads that file"},
      {{"simulate", four_jobs, "--polcy", "serial"}, "did you mean \"--policy\"?"},
      {{"rank", four_jobs, "--repeats", "3"}, "--repeats needs --gpu"},
      {{"reproduce", "rajo"}, "did you mean \"raju\"?"},
      {{"simulate", four_jobs, "--policy", "fastest"}, "unknown policy"},
      {{"rank", four_jobs, "--policy", "fastest"}, "unknown policy"},
      {{"simulate", four_jobs, "--engine", "other"}, "unknown engine"},
      {{"run", four_jobs, "--repeats", "0"}, "--repeats: \"0\" is not"},
      {{"compare", four_jobs, four_jobs}, "not a saved run"},
      {{"simulate"}, "workload is required"},
      {{"simualte"}, "did you mean \"simulate\"?"}};
  for (const auto& [arguments, cause] : cases) {
    const outcome result = dovetail(arguments);
    EXPECT_EQ(result.status, 2) << cause;
    EXPECT_EQ(result.out, "");
    EXPECT_THAT(result.err, HasSubstr(cause));
    EXPECT_EQ(std::ranges::count(result.err, '\n'), 1) << result.err;
  }
  EXPECT_EQ(read_file(kept).text, "old");
  EXPECT_EQ(folder.file_count(), 4U);
}

TEST_F(on_gpu, a_machine_is_calibrated_and_every_policy_verifies_on_it) {
  const scratch_folder folder;
  const std::string mine = folder.path("mine.json");
  ASSERT_EQ(dovetail({"calibrate", "-o", mine}, experiments::open_gpus).status, 0);
  for (const char* file :
       {tour, "experiments/workloads/five-kernels.json", "experiments/workloads/small-jobs.json"}) {
    const outcome result = dovetail(
        {"rank", file, "--gpu", "--machine", mine, "--repeats", "1", "--policy", "split:cpu=0.3", "--json"},
        experiments::open_gpus);
    ASSERT_EQ(result.status, 0) << result.err;
    const auto ranking = result.json();
    EXPECT_EQ(ranking["refused"].size(), 0U);
    for (const auto& each : ranking["policies"]) EXPECT_EQ(each["verified"], true) << each;
  }
}

}  // namespace
}  // namespace dovetail::test
