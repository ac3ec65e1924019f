#include "tests/traces/trace_files.hpp"

namespace dovetail::test {
namespace {

void expect_two_gpus_without_overlap(const std::string& bytes) {
  const nlohmann::json found = summary_of(bytes);
  ASSERT_EQ(found["devices"], 2);
  EXPECT_EQ(found["overlap_us"], 0);
  for (const nlohmann::json& gpu : found["gpus"]) {
    EXPECT_EQ(gpu["overlap_us"], 0);
    EXPECT_EQ(2 * gpu["kernels"].get<int>(), found["kernels"]);
  }
}

TEST(ranks_that_each_see_device_0, have_their_own_gpus_in_a_database) {
  const std::string file = stored_case("two-ranks.sqlite");
  expect_two_gpus_without_overlap(file);
  expect_two_gpus_without_overlap(database_of("DROP TABLE TARGET_INFO_CUDA_DEVICE", file));
  EXPECT_NEAR(summary_of(file, {"whatif", "--device", "1", "--faster-kernels", "2"})["makespan_us"], 30'400,
              50);
}

TEST(ranks_that_each_see_device_0, keep_that_number_if_they_share_a_card) {
  const nlohmann::json found = summary_of(database_of(
      "UPDATE TARGET_INFO_CUDA_DEVICE SET gpuId = 1; UPDATE TARGET_INFO_GPU SET name = 'Second' WHERE id = 1",
      stored_case("two-ranks.sqlite")));
  ASSERT_EQ(found["devices"], 1);
  EXPECT_EQ(found["gpus"][0]["device"], 0);
  EXPECT_EQ(found["gpus"][0]["name"], "Second");
}

TEST(ranks_that_each_see_device_0, have_their_own_gpus_in_joined_kineto_traces) {
  made_trace joined;
  for (const int rank : {0, 1}) {
    joined.in_process(100 + rank);
    for (const double at : {1000.0 * rank, 1000.0 * rank + 2020})
      joined.copy({at, at + 5, 1000}).kernel({at + 10, at + 1005, 1000});
  }
  expect_two_gpus_without_overlap(joined.text());
  EXPECT_NEAR(predicted_us(joined, {"--device", "1", "--faster-kernels", "2"}), 3'520, 20);
}

TEST(ranks_that_each_see_device_0, keep_their_graphs_in_joined_kineto_traces) {
  made_trace joined;  // The first rank's last nodes stand nearer to the second rank's call than to their own.
  for (const int rank : {0, 1}) {
    joined.in_process(100 + rank).call("cudaGraphLaunch", 0, 5);
    for (int node = 0; node < 20; ++node)
      joined.event("kernel", "node", 5 + 100 * node, 100, R"(, "stream": 7)");
  }
  expect_two_gpus_without_overlap(joined.text());
}

TEST(ranks_that_each_see_device_0, have_their_own_gpus_however_far_apart_they_start) {
  made_trace joined;
  for (const int rank : {0, 1}) {
    const double at = 1500.0 * rank;
    joined.in_process(100 + rank).copy({at, at + 5, 1000}).kernel({at + 10, at + 1005, 1000});
  }
  expect_two_gpus_without_overlap(joined.text());
}

TEST(ranks_that_each_see_device_0, are_refused_in_one_table_however_far_apart_they_start) {
  for (int lead = 100; lead < 2000; lead += 200) {
    std::string table = "Start (us),Duration (us),CorrId,Strm,Name\n";
    for (const int first : {1, 1 + lead}) {
      for (int turn = 0; turn < 10; ++turn) {
        table += fmt::format("{},1000,{},7,[CUDA memcpy HtoD]\n{},1000,{},7,k\n", first + 2020 * turn,
                             2 * turn + 1, first + 2020 * turn + 1005, 2 * turn + 2);
      }
    }
    EXPECT_THAT(refusal_of(table), HasSubstr("mixes several processes")) << lead;
  }
}

TEST(ranks_that_each_see_device_0, need_a_table_each_or_a_column_for_the_process) {
  const std::string header = "Start (us),Duration (us),Device,Strm,Name\n";
  const std::string first = "1,1000,G (0),7,[CUDA memcpy HtoD]\n1001,1000,G (0),7,k\n";
  const std::string second = "702,1000,G (0),7,[CUDA memcpy HtoD]\n1702,1000,G (0),7,k\n";
  expect_two_gpus_without_overlap(header + first + header + second);
  expect_two_gpus_without_overlap(
      "Start (us),Duration (us),Pid,Strm,Name\n1,1000,5,7,k\n2,1000,6,7,k\n1001,9,5,7,[CUDA memcpy DtoH]\n");
  EXPECT_THAT(refusal_of(header + first + second), HasSubstr("mixes several processes"));
}

}  // namespace
}  // namespace dovetail::test
