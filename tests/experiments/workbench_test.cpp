#include "dovetail/experiments/generators.hpp"
#include "dovetail/experiments/standard_mix.hpp"
#include "dovetail/model/costs.hpp"
#include "dovetail/model/internal/seeded_random.hpp"
#include "tests/support/command_line.hpp"
#include "tests/support/faulty_policies.hpp"
#include "tests/support/gpu_test.hpp"
#include "tests/support/simulated_testbed.hpp"

namespace dovetail::test {
namespace {

outcome check_faulty(const scratch_folder& folder, const std::string& settings) {
  return dovetail({"check-policy", "faulty:" + settings, "--count", "60", "--timeout",
                   settings == "fault=hang" ? "150ms" : "60s", "-o", folder.path("failures"), "--json"},
                  no_gpu, with_faulty_policy());
}

TEST(check_policy_command, shrinks_a_failure_and_saves_what_repeats_it) {
  const scratch_folder folder;
  const outcome result = check_faulty(folder, "fault=stall");
  ASSERT_EQ(result.status, 1);
  const auto failure = result.json()["failure"];
  const workload smallest = parse_workload(read_file(failure["workload"]));
  ASSERT_EQ(smallest.tasks.size(), 1U);
  ASSERT_EQ(smallest.tasks[0].commands.size(), 1U);
  EXPECT_TRUE(smallest.tasks[0].commands[0].pageable ||
              std::ranges::any_of(smallest.buffers, &buffer::pageable));
  const outcome again = dovetail(
      {"simulate", failure["workload"], "--machine", failure["machine"], "--policy", "faulty:fault=stall"},
      no_gpu, with_faulty_policy());
  EXPECT_EQ(again.status, 1);
  EXPECT_THAT(again.err, HasSubstr(failure["cause"].get<std::string>()));
}

TEST(check_policy_command, names_each_kind_of_fault) {
  const scratch_folder folder;
  for (const auto& [fault, rule] :
       std::vector<std::pair<std::string, std::string>>{{"crash", "does not crash"},
                                                        {"exit", "does not crash"},
                                                        {"hang", "comes to an end"},
                                                        {"throw", "throws nothing but input_error"},
                                                        {"wander", "decides the same every time"}}) {
    const auto failure = check_faulty(folder, "fault=" + fault).json()["failure"];
    EXPECT_EQ(failure["rule"], rule);
    EXPECT_EQ(failure["tasks"], 2) << fault;
  }
}

TEST(check_policy_command, passes_a_sound_policy_but_not_one_that_declines_everything) {
  const scratch_folder folder;
  const outcome choosy = check_faulty(folder, "fault=decline,from=4");
  EXPECT_EQ(choosy.status, 0);
  EXPECT_GT(choosy.json()["declined"], 0);
  EXPECT_EQ(choosy.json()["passed"].get<int>() + choosy.json()["declined"].get<int>(), 60);
  EXPECT_EQ(check_faulty(folder, "fault=decline,from=1").status, 1);
  EXPECT_EQ(folder.file_count(), 0U);
}

TEST(duel_command, finds_a_small_workload_that_shows_the_loss_again) {
  const scratch_folder folder;
  const std::string file = folder.path("worst.json");
  const auto found =
      dovetail({"duel", "serial", "reorder", "--machine", "ideal", "--with", "none", "-o", file, "--json"})
          .json();
  EXPECT_GT(found["ratio"], 2.2);  // Three engines allow less than 3.
  EXPECT_LE(parse_workload(read_file(file)).tasks.size(), 4U);
  EXPECT_EQ(dovetail({"simulate", file, "--machine", "ideal", "--policy", "serial", "--json"})
                .json()["makespan_us"],
            found["a_us"]);
  EXPECT_EQ(dovetail({"simulate", file, "--machine", "ideal", "--policy", "reorder", "--json"})
                .json()["makespan_us"],
            found["b_us"]);
  EXPECT_THAT(
      dovetail({"duel", "reorder", "serial", "--machine", "ideal", "--with", "none", "--tries", "200"}).out,
      AllOf(HasSubstr("lost to B on none"), HasSubstr("A, reorder"), HasSubstr("B, serial")));
}

TEST(duel_command, finds_a_loss_that_only_buffers_can_show) {
  const scratch_folder folder;
  const std::string small = folder.write("m.json", R"({"base": "ideal", "memory": "100 MiB"})");
  const std::string file = folder.path("worst.json");
  const outcome found = dovetail({"duel", "dmdas:evict=lru", "dmdas:evict=furthest", "--machine", small,
                                  "--with", "buffers", "--tasks", "6", "-o", file, "--json"});
  EXPECT_GT(found.json()["ratio"], 1.05);
  EXPECT_FALSE(parse_workload(read_file(file)).buffers.empty());
}

TEST(duel_command, says_whether_the_gpu_confirms_it) {
  const auto on_card = [](const std::string& truth) {
    return dovetail({"duel", "in-order:streams=1", "in-order", "--machine", "ideal", "--with", "none",
                     "--tries", "200", "--gpu", "--no-refresh", "--repeats", "3", "--json"},
                    [&](std::uint64_t, const gpu_list&) {
                      return std::make_unique<simulated_testbed>(machine_from(truth));
                    });
  };
  EXPECT_EQ(on_card("ideal").json()["measured"]["confirmed"], true);
  const outcome refuted = on_card(R"({"base": "ideal", "host": {"launch": "1 s", "copy": "1 s"}})");
  EXPECT_EQ(refuted.json()["measured"]["confirmed"], false);
  EXPECT_EQ(refuted.status, 1);
}

TEST_F(on_gpu, a_duel_is_confirmed) {
  const outcome result =
      dovetail({"duel", "serial", "reorder", "--with", "none", "--gpu", "--json"}, experiments::open_gpus);
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(result.json()["measured"]["confirmed"], true);
}

TEST(a_faulty_policy, is_named_by_rank_and_duel_and_takes_neither_down) {
  const auto with_fault = [](std::vector<std::string> arguments) {
    return dovetail(std::move(arguments), no_gpu, with_faulty_policy());
  };
  const outcome ranked = with_fault({"rank", four_jobs, "--policy", "faulty:fault=throw", "--json"});
  EXPECT_THAT(ranked.err, HasSubstr("faulty:fault=throw"));
  EXPECT_GT(ranked.json()["policies"].size(), 10U);
  const outcome duelled = with_fault({"duel", "faulty:fault=crash", "reorder"});
  EXPECT_EQ(duelled.status, 1);
  EXPECT_THAT(duelled.err, HasSubstr("it crashed"));
  const scratch_folder folder;
  EXPECT_THAT(with_fault({"check-policy", "faulty:fault=greed", "-o", folder.path("")}).out,
              HasSubstr("keeps its plan within memory"));
}

TEST(a_faulty_policy, still_gives_one_json_object) {
  const outcome result = dovetail({"simulate", four_jobs, "--policy", "faulty:fault=throw", "--json"}, no_gpu,
                                  with_faulty_policy());
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.json()["error"].get<std::string>(), HasSubstr("oops"));
}

TEST(check_policy_command, keeps_a_saved_failure_that_was_edited) {
  const scratch_folder folder;
  const std::string first = check_faulty(folder, "fault=stall").json()["failure"]["workload"];
  write_file(first, "my notes");
  EXPECT_NE(check_faulty(folder, "fault=stall").json()["failure"]["workload"], first);
  EXPECT_EQ(read_file(first).text, "my notes");
}

TEST(new_policy_command, refuses_a_bad_name_and_replaces_nothing) {
  const scratch_folder folder;
  for (const char* name : {"reorder", "a b", "../up", "x\")"})
    EXPECT_EQ(dovetail({"new-policy", name, "-o", folder.path("")}).status, 2) << name;
  const std::string mine = folder.write("policy.cpp", "my work");
  EXPECT_EQ(dovetail({"new-policy", "fine", "-o", folder.path("")}).status, 2);
  EXPECT_EQ(read_file(mine).text, "my work");
  EXPECT_EQ(folder.file_count(), 1U);
}

TEST(a_generator, depends_on_its_seed_alone_and_survives_its_file) {
  const machine target = machine_from("h200");
  for (const experiments::generator& each : experiments::generators()) {
    SCOPED_TRACE(each.name);
    const std::string text = dovetail({"generate", each.name, "--seed", "1"}).out;
    EXPECT_EQ(text, to_json(experiments::generate(each.name, 1, target)));
    const bool draws_nothing = each.name == "layers" || each.name == "matmul";
    EXPECT_EQ(text == to_json(experiments::generate(each.name, 2, target)), draws_nothing);
    EXPECT_TRUE(simulate(parse_workload({"w.json", text}), target, "heft") ==
                simulate(experiments::generate(each.name, 1, target), target, "heft"));
  }
  for (const char* bad :
       {"gen:mixx", "gen:mix:task=3", "gen:mix:tasks=1e12", "gen:cholesky:tiles=5000", "gen:bursty:load=0"})
    EXPECT_EQ(dovetail({"simulate", bad}).status, 2) << bad;
}

TEST(the_standard_mix, is_drawn_log_uniformly_to_the_last_digit) {
  const workload mix = experiments::standard_mix(7, 120'000);
  detail::seeded_random random(7);
  const auto size = [&] { return kibibytes(static_cast<std::uint64_t>(random.log_uniform(2'048, 49'152))); };
  for (std::size_t number = 0; number < mix.tasks.size(); ++number) {
    const std::vector<command> chain{{.kind = command_kind::h2d, .bytes = size()},
                                     {.time = from_us(std::round(random.log_uniform(38, 915)))},
                                     {.kind = command_kind::d2h, .bytes = size()}};
    ASSERT_TRUE(mix.tasks[number].commands == chain) << number;
    ASSERT_EQ(mix.tasks[number].name, "t" + std::to_string(number));
  }
}

TEST(a_generator, takes_room_for_just_its_tasks) {
  for (const experiments::generator& each : experiments::generators()) {
    const workload work = experiments::generate(each.name, 0, machine_from("h200"));
    EXPECT_EQ(work.tasks.capacity(), work.tasks.size()) << each.name;
  }
}

TEST(a_generator, gives_cholesky_its_graph_and_arrivals_their_load) {
  const machine target = machine_from("h200");
  const workload cholesky = resolve(experiments::generate("cholesky:tiles=4", 0, target), target);
  EXPECT_EQ(cholesky.tasks.size(), 4 + 6 + 6 + 4U);
  std::vector<std::string> inputs;
  for (const task_id id : std::ranges::find(cholesky.tasks, "gemm(3,2,1)", &task::name)->after)
    inputs.push_back(cholesky.tasks[id].name);
  EXPECT_THAT(inputs, ElementsAre("gemm(3,2,0)", "trsm(2,1)", "trsm(3,1)"));

  for (const std::string name : {"periodic", "bursty"}) {
    const workload work = experiments::generate(name + ":tasks=6000,load=0.4", 0, target);
    std::array<double, 3> busy_us{};
    for (const task& each : work.tasks) {
      for (std::size_t stage = 0; stage < 3; ++stage)
        busy_us.at(stage) += to_us(time_alone(target, each.commands[stage]));
    }
    EXPECT_NEAR(std::ranges::max(busy_us) / to_us(work.tasks.back().arrival), 0.4, 0.03) << name;
  }
}

}  // namespace
}  // namespace dovetail::test
