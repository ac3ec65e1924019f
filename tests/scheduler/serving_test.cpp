// Classes, rejection, the serving policies, and auto on tasks that arrive over time.

#include <fmt/core.h>

#include "dovetail/experiments/generators.hpp"
#include "tests/support/command_line.hpp"

namespace dovetail::test {
namespace {

nlohmann::json served(const std::string& work, const std::string& policy,
                      const std::string& target = "h200") {
  const outcome done = dovetail({"simulate", work, "--policy", policy, "--machine", target, "--json"});
  EXPECT_EQ(done.status, 0) << done.err;
  return done.json();
}

TEST(clockwork_policy, rejects_what_would_be_late_and_keeps_the_other_deadlines) {
  const scratch_folder folder;
  const std::string file = folder.write(
      "w.json",
      R"({"tasks": [{"name": "r", "repeat": 5, "kernel": "1 ms", "deadline": "3.5 ms", "class": "chat"},
                              {"name": "job", "kernel": "2 ms", "class": "batch"}]})");
  const nlohmann::json run = served(file, "clockwork", "ideal");
  EXPECT_EQ(run["makespan_us"], 5'000);
  const nlohmann::json& chat = run["classes"]["chat"];
  EXPECT_EQ(chat["rejected"], 2);
  EXPECT_EQ(chat["missed_deadlines"], 2);
  EXPECT_EQ(chat["latency_mean_us"], 2'000);
  EXPECT_EQ(chat["goodput_per_s"], 600);
  EXPECT_EQ(run["classes"]["batch"]["latency_p99_us"], 5'000);

  const std::string saved = folder.path("run.json");
  ASSERT_EQ(dovetail({"simulate", file, "--policy", "clockwork", "--machine", "ideal", "-o", saved}).status,
            0);
  EXPECT_THAT(dovetail({"explain", saved}).out, HasSubstr("2 rejected"));
}

TEST(clockwork_policy, counts_the_backlog_of_each_engine) {
  const scratch_folder folder;
  const auto rejected_of = [&](const char* chain) {
    const std::string text = fmt::format(R"({{"tasks": [{{"repeat": 4, "deadline": "3 ms", {}}}]}})", chain);
    return served(folder.write("w.json", text), "clockwork", "ideal")["rejected"];
  };
  EXPECT_EQ(rejected_of(R"("kernel": "10 us", "d2h": "2 ms")"), 3);
  EXPECT_EQ(rejected_of(R"("h2d": "1 ms", "kernel": "1 ms")"), 2);
  const nlohmann::json overloaded = served("gen:serving:load=1.5,background=0", "clockwork");
  EXPECT_EQ(overloaded["missed_deadlines"], overloaded["rejected"]);
}

// The models a and b take longer to load than a request may, so a request for one that is not loaded is lost.
class clockwork_with_two_models : public testing::Test {
protected:
  /// Each letter of `models` is a request for that model. They arrive far apart.
  nlohmann::json serve(std::string_view models) {
    for (std::size_t at = 0; at < models.size(); ++at) {
      nlohmann::json& added = work["tasks"].emplace_back(request);
      added["reads"] = {models.substr(at, 1)};
      added["arrival"] = fmt::format("{} ms", 20 * (at + 1));
    }
    return served(folder.write("w.json", work.dump()), "clockwork", folder.write("m.json", target.dump()));
  }

  scratch_folder folder;
  nlohmann::json work = nlohmann::json::parse(
      R"({"buffers": [{"name": "a", "size": "100 MB"}, {"name": "b", "size": "100 MB"}], "tasks": []})");
  nlohmann::json request = {{"kernel", "1 ms"}, {"deadline", "2 ms"}};
  nlohmann::json target = {{"base", "ideal"}, {"memory", "150 MB"}};
};

TEST_F(clockwork_with_two_models, loads_into_free_memory_for_later_requests) {
  target["memory"] = "200 MB";
  EXPECT_EQ(serve("ababab")["rejected"], 2);
}

TEST_F(clockwork_with_two_models, keeps_weights_that_are_still_wanted) {
  const nlohmann::json run = serve("abbbbbbbabbbbbbba");
  EXPECT_EQ(run["rejected"], 15);
  EXPECT_EQ(run["evictions"], 0);
}

TEST_F(clockwork_with_two_models, evicts_weights_that_lay_unused_through_eight_rejections) {
  const nlohmann::json run = serve("a" + std::string(20, 'b'));
  EXPECT_EQ(run["rejected"], 10);
  EXPECT_EQ(run["evictions"], 1);
}

TEST_F(clockwork_with_two_models, leaves_room_for_the_requests_own_memory) {
  target["memory"] = "210 MB";
  request["memory"] = "30 MB";
  const nlohmann::json run = serve("ababab");
  EXPECT_EQ(run["rejected"], 4);
  EXPECT_EQ(run["evictions"], 0);
}

TEST_F(clockwork_with_two_models, keeps_weights_that_start_on_the_device) {
  work["buffers"][0]["at"] = "device";
  EXPECT_EQ(serve("baa")["rejected"], 1);
}

TEST_F(clockwork_with_two_models, does_not_keep_a_result_in_place_of_weights) {
  work["tasks"].push_back({{"kernel", "1 ms"}, {"writes", {"a"}}});
  EXPECT_EQ(serve("bbb")["rejected"], 1);
}

TEST_F(clockwork_with_two_models, loads_on_the_device_that_has_room) {
  target["devices"] = 2;
  EXPECT_EQ(serve("ababab")["rejected"], 2);
}

TEST(rank_command, puts_running_late_before_not_running) {
  const scratch_folder folder;
  const std::string file =
      folder.write("w.json", R"({"tasks": [{"repeat": 3, "kernel": "2 ms", "deadline": "1 ms"}]})");
  const nlohmann::json rows = dovetail({"rank", file, "--json"}).json()["policies"];
  EXPECT_EQ(rows.front()["rejected"], 0);
  EXPECT_EQ(rows.back()["policy"], "clockwork");
}

TEST(orion_policy, keeps_the_urgent_class_prompt_under_background_load) {
  const auto tail_us = [](const char* policy) {
    return served("gen:serving", policy)["classes"]["urgent"]["latency_p99_us"].get<double>();
  };
  EXPECT_LT(tail_us("orion"), tail_us("in-order") / 5);
}

TEST(rank_command, goes_by_missed_deadlines_or_by_the_figure_that_is_named) {
  const auto best_by = [](std::vector<std::string> more) {
    more.insert(more.begin(), {"rank", "gen:serving:requests=40", "--json"});
    return dovetail(more).json()["policies"];
  };
  const auto is_sorted_by = [](const nlohmann::json& rows, const char* figure) {
    return std::is_sorted(rows.begin(), rows.end() - 1,
                          [&](const auto& one, const auto& other) { return one[figure] < other[figure]; });
  };
  EXPECT_TRUE(is_sorted_by(best_by({}), "missed_deadlines"));
  EXPECT_FALSE(is_sorted_by(best_by({}), "makespan_us"));
  EXPECT_TRUE(is_sorted_by(best_by({"--by", "latency_p99_us"}), "latency_p99_us"));
  EXPECT_THAT(dovetail({"rank", four_jobs, "--by", "latency_p98_us"}).err, HasSubstr("latency_p99_us"));
  EXPECT_THAT(dovetail({"rank", "gen:serving", "--by", "urgnet.latency_p99_us"}).err, HasSubstr("urgent"));
}

TEST(auto_policy, minimises_the_figure_that_is_named) {
  const scratch_folder folder;
  const std::string file =
      folder.write("w.json", R"({"tasks": [{"kernel": "9 ms"}, {"repeat": 2, "kernel": "1 ms"}]})");
  EXPECT_NEAR(served(file, "auto:minimise=latency_mean_us", "ideal")["latency_mean_us"], 14'000.0 / 3, 1);
}

TEST(auto_policy, does_nothing_that_depends_on_tasks_yet_to_arrive) {
  const machine target = machine_from("h200");
  for (const char* policy : {"auto", "auto:minimise=latency_p99_us"}) {
    for (std::uint64_t seed = 0; seed < 5; ++seed) {
      workload work = experiments::generate("bursty:load=1.5", seed, target);
      const timeline first = simulate(work, target, policy);
      const duration change = work.tasks[work.tasks.size() / 2].arrival;
      for (task& each : work.tasks) {
        if (each.arrival >= change) each.commands = {{.time = 7ms}};
      }
      const timeline second = simulate(work, target, policy);
      std::size_t at = 0;
      for (; first.entries.at(at).issued < change; ++at) {
        ASSERT_EQ(first.tasks[first.entries[at].ref.task], second.tasks[second.entries.at(at).ref.task]);
        ASSERT_EQ(first.entries[at].issued, second.entries[at].issued) << policy << seed;
      }
      EXPECT_GT(at, 0U);
    }
  }
}

TEST(auto_policy, simulates_no_more_arrivals_once_its_time_is_spent) {
  const nlohmann::json search = served("gen:bursty:tasks=5000", "auto:budget=20ms")["search"];
  EXPECT_THAT(search["dispatch"].get<std::string>(),
              AllOf(Not(HasSubstr("reorder")), Not(HasSubstr("split")), Not(HasSubstr("merge"))));
}

TEST(auto_policy, keeps_the_host_free_for_arrivals_where_copies_are_pageable) {
  const auto makespan_us = [](const std::string& policy) {
    return served("tests/data/workloads/auto-loses.json", policy,
                  "tests/data/workloads/auto-loses.machine.json")["makespan_us"]
        .get<double>();
  };
  const double own_us = makespan_us("auto");
  for (const int count : {1, 2, 3, 4, 8}) {
    for (const char* other : {"shortest-first:ahead", "earliest-deadline:ahead", "critical-path:ahead",
                              "heft:ahead", "priority:streams", "in-order:streams", "reorder:lanes"})
      EXPECT_LE(own_us, makespan_us(fmt::format("{}={}", other, count))) << other << count;
  }
}

}  // namespace
}  // namespace dovetail::test
