#include "dovetail/scheduler/plugin.hpp"

#include "dovetail/scheduler/internal/plugin_checks.hpp"
#include "tests/support/command_line.hpp"
#include "tests/support/gpu_test.hpp"

namespace dovetail::test {
namespace {

TEST(a_plugin, plans_dispatches_and_refuses_values_like_any_policy) {
  policy_registry policies = built_in_policies();
  load_plugin(policies, test_plugin("sample"));
  const machine ideal = machine_from("ideal");
  const workload work = tasks_from(R"({"name": "a", "kernel": "1 ms"}, {"name": "b", "kernel": "1 ms"})");
  const timeline run = predict(make_schedule(work, ideal, policies.choose("backwards:stream=7")), ideal);
  EXPECT_EQ(order_of(run, command_kind::kernel), "b a");
  EXPECT_EQ(run.entries.front().stream, 7);
  EXPECT_THAT(message_of([&] { static_cast<void>(policies.choose("backwards:stream=10")); }),
              HasSubstr("from 0 to 9"));
}

TEST(a_plugin, may_search_as_auto_does_but_must_keep_the_work) {
  policy_registry policies = built_in_policies();
  load_plugin(policies, test_plugin("searching"));
  const machine ideal = machine_from("ideal");
  const workload work = resolve(
      tasks_from(
          R"({"name": "a", "h2d": "3 ms", "kernel": "1 ms"}, {"name": "b", "h2d": "1 ms", "kernel": "3 ms"},
                                              {"name": "c", "kernel": "2 ms", "after": "a"})"),
      ideal);
  EXPECT_EQ(predict(make_schedule(work, ideal, policies.choose("better-of-two")), ideal).makespan, 7ms);
  for (const auto& [cheat, flaw] : {std::pair("drop", "\"c\" is not in the plan"),
                                    {"shorten", "was altered"},
                                    {"free", "lost a dependency"},
                                    {"circle", "no plan of the workload"}}) {
    const policy_choice chosen = policies.choose(std::string("better-of-two:cheat=") + cheat);
    EXPECT_THAT(message_of<run_error>([&] { static_cast<void>(make_schedule(work, ideal, chosen)); }),
                AllOf(HasSubstr("better-of-two"), HasSubstr(flaw)));
  }
  EXPECT_EQ(
      dovetail({"check-policy", "better-of-two", "--count", "100", "--plugin", test_plugin("searching")})
          .status,
      0);
}

TEST(a_plugin, is_refused_with_the_cause_and_adds_nothing) {
  const scratch_folder folder;
  std::filesystem::copy_file(test_plugin("sample"), folder.path("short.so"));
  std::filesystem::resize_file(folder.path("short.so"), 5'000);
  policy_registry policies = built_in_policies();
  load_plugin(policies, test_plugin("sample"));
  const std::size_t count = policies.all().size();
  for (const auto& [path, cause] : std::vector<std::pair<std::string, std::string>>{
           {test_plugin("stale"),
            "built for plug-in interface 0.0.1+0badcafe, but this Dovetail has " DOVETAIL_PLUGIN_INTERFACE},
           {test_plugin("sample"), "there is a policy named \"backwards\" already"},
           {folder.path("none.so"), "cannot read"},
           {folder.path(""), "not a plug-in"},
           {folder.write("policy.cpp", "int main() {}"), "not a plug-in"},
           {folder.path("short.so"), "cut short"}}) {
    const std::string& file = path;
    EXPECT_THAT(message_of([&] { load_plugin(policies, file); }), AllOf(HasSubstr(path), HasSubstr(cause)));
  }
  EXPECT_EQ(policies.all().size(), count);
}

TEST(a_plugin, may_not_beat_the_lower_bound) {
  policy_registry policies = built_in_policies();
  load_plugin(policies, test_plugin("sample"));
  const workload work = tasks_from(R"({"kernel": "1 ms"})");
  const auto verdict = [&](duration makespan) {
    return message_of<run_error>([&] {
      detail::check_lower_bound(policies.choose("backwards"), work, machine_from("ideal"),
                                {.makespan = makespan}, 1ms);
    });
  };
  EXPECT_THAT(verdict(999us), AllOf(HasSubstr("backwards"), HasSubstr("below the lower bound")));
  EXPECT_EQ(verdict(1ms), "(nothing was thrown)");
}

TEST(a_plugin, is_loaded_into_every_command) {
  const auto with_plugin = [](std::vector<std::string> words) {
    words.insert(words.end(), {"--plugin", test_plugin("sample")});
    return dovetail(words);
  };
  EXPECT_THAT(with_plugin({"policies"}).out, HasSubstr("backwards"));
  EXPECT_THAT(with_plugin({"rank", four_jobs}).out, HasSubstr("  backwards  "));
  EXPECT_THAT(with_plugin({"demo"}).out, HasSubstr("  backwards  "));
  EXPECT_EQ(with_plugin({"simulate", four_jobs, "--policy", "backwards"}).status, 0);
  EXPECT_EQ(with_plugin({"check-policy", "backwards", "--count", "20"}).status, 0);
  EXPECT_EQ(with_plugin({"run", four_jobs, "--policy", "backwards"}).status, 3);
  EXPECT_EQ(dovetail({"simulate", four_jobs, "--plugin", test_plugin("stale")}).status, 2);
}

TEST_F(on_gpu, a_plugin_runs_and_verifies) {
  const outcome result = dovetail({"run", four_jobs, "--plugin", test_plugin("sample"), "--policy",
                                   "backwards", "--repeats", "1", "--json"},
                                  experiments::open_gpus);
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(result.json()["verified"], true);
}

}  // namespace
}  // namespace dovetail::test
