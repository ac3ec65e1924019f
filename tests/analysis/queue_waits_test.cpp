#include "tests/support/command_line.hpp"

namespace dovetail::test {
namespace {

constexpr const char* readback_behind_offload = "tests/data/queues/readback-behind-offload.json";
constexpr const char* twelve_streams = "tests/data/queues/twelve-streams.json";

nlohmann::json explanation_of(const std::string& tasks, const std::string& machine) {
  const scratch_folder folder;
  return dovetail({"simulate", folder.write("w.json", R"({"tasks": [)" + tasks + "]}"), "--machine",
                   folder.write("m.json", machine), "--json"})
      .json()["explanation"];
}

/// Tasks of three small kernels, each on a stream of its own.
std::string on_streams(int count, const std::string& share) {
  const std::string kernel = R"({"kernel": "1 ms", "share": )" + share + "}";
  std::string tasks;
  for (int stream = 0; stream < count; ++stream) {
    tasks.append(stream == 0 ? "" : ",").append(R"({"stream": )").append(std::to_string(stream));
    tasks.append(R"(, "commands": [)")
        .append(kernel)
        .append(",")
        .append(kernel)
        .append(",")
        .append(kernel)
        .append("]}");
  }
  return tasks;
}

TEST(a_queued_command, is_named_with_its_culprit_in_the_text_and_in_json) {
  const std::string text = dovetail({"simulate", readback_behind_offload}).out;
  EXPECT_THAT(text,
              ::testing::ContainsRegex(R"(the d2h of "count" waits 59..\.. us behind the d2h of "offload")"));
  EXPECT_THAT(text, HasSubstr(R"(the kernel of "count" needs the d2h of "count", which waits 59)"));
  const auto wait =
      dovetail({"simulate", readback_behind_offload, "--json"}).json()["explanation"]["queue_waits"][0];
  EXPECT_EQ(wait["waiting"]["task"], "count");
  EXPECT_EQ(wait["behind"]["task"], "offload");
  EXPECT_NEAR(wait["length_us"], 5'930, 30);
}

TEST(a_queued_command, blames_the_longest_ahead_of_it_through_a_chain_of_inputs) {
  const auto found = explanation_of(R"({"name": "weights", "h2d": "8 ms"}, {"name": "flag", "h2d": "10 us"},
                                       {"name": "step", "h2d": "1 ms", "kernel": "1 ms", "d2h": "1 ms"})",
                                    R"({"base": "ideal"})");
  for (const auto& wait : {found["queue_waits"][0], found["engines"][2]["gaps"][0]["queued"]}) {
    EXPECT_EQ(wait["waiting"], nlohmann::json({{"task", "step"}, {"index", 0}, {"kind", "h2d"}}));
    EXPECT_EQ(wait["behind"]["task"], "weights");
    EXPECT_EQ(wait["length_us"], 8'010);
    EXPECT_EQ(wait["others"], 1);
  }
}

TEST(a_queued_command, is_not_seen_in_a_task_that_runs_alone) {
  const auto found =
      explanation_of(R"({"h2d": "1 ms", "kernel": "1 ms", "d2h": "1 ms"})", R"({"base": "h200"})");
  EXPECT_TRUE(found["queue_waits"].empty());
  EXPECT_TRUE(found["engines"][1]["gaps"][0]["queued"].is_null());
}

TEST(hardware_queues, are_named_where_streams_outnumber_them_in_a_saved_run_too) {
  const scratch_folder folder;
  const auto names_the_limit = HasSubstr("12 streams share 8 hardware queues");
  EXPECT_THAT(dovetail({"simulate", twelve_streams, "-o", folder.path("run")}).out, names_the_limit);
  EXPECT_THAT(dovetail({"explain", folder.path("run")}).out, names_the_limit);
  EXPECT_THAT(dovetail({"simulate", twelve_streams, "--machine", "ideal"}).out,
              Not(HasSubstr("hardware queue")));
}

TEST(hardware_queues, are_blamed_only_where_the_engine_had_room) {
  const auto limits = [](int streams, const std::string& share) {
    return explanation_of(on_streams(streams, share), R"({"base": "h200"})")["shared_queues"];
  };
  EXPECT_TRUE(limits(8, "0.02").empty());
  EXPECT_TRUE(limits(12, "1").empty());
  for (const int streams : {9, 32}) {
    const auto found = limits(streams, "0.02");
    ASSERT_EQ(found.size(), 1U);
    EXPECT_EQ(found[0]["streams"], streams);
    EXPECT_EQ(found[0]["queues"], 8);
  }
}

TEST(hardware_queues, of_a_copy_engine_are_named_too) {
  const auto found = explanation_of(R"({"name": "late", "stream": 0, "kernel": "9 ms", "d2h": "1 ms"},
      {"stream": 1, "d2h": "1 ms"}, {"stream": 2, "d2h": "1 ms"}, {"stream": 3, "d2h": "1 ms"},
      {"name": "fifth", "stream": 4, "d2h": "1 ms"})",
                                    R"({"base": "h200"})")["shared_queues"];
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0]["engine"], "d2h");
  EXPECT_EQ(found[0]["longest_wait"]["waiting"]["task"], "fifth");
  EXPECT_EQ(found[0]["longest_wait"]["behind"]["task"], "late");
}

}  // namespace
}  // namespace dovetail::test
