// Graphs, prefetching and batching, the ranking of cures, and the untraced time.

#include "tests/traces/trace_files.hpp"

namespace dovetail::test {
namespace {

/// Four iterations, each of an upload, a kernel and a readback of 1 ms, 1 ms and 10 us.
made_trace loop_on_one_stream() {
  made_trace made;
  for (int turn = 0; turn < 4; ++turn) {
    const double start = 5 + 2'010.0 * turn;
    made.copy({15.0 * turn, start, 1'000}).kernel({15.0 * turn + 5, start + 1'000, 1'000});
    made.readback({15.0 * turn + 10, start + 2'000, 10});
  }
  return made;
}

TEST(whatif_cures, prefetching_hides_all_inputs_but_the_first) {
  EXPECT_NEAR(predicted_us(loop_on_one_stream(), {"--prefetch"}), 5'045, 15);
}

TEST(whatif_cures, graphs_take_out_the_host_between_kernels_but_not_other_work) {
  made_trace made;
  for (const double start : {0, 10'000}) {
    for (int at = 0; at < 50; ++at) made.kernel({start + 40 * at, start + 40 * at + 5, 4});
    made.call("cudaDeviceSynchronize", start + 1'970, 5);
  }
  // Each graph takes 210, and 8,025 lie between the two.
  EXPECT_NEAR(predicted_us(made, {"--graphs"}), 8'025 + 2 * 210 - 300, 300);
}

TEST(whatif_cures, graphs_do_not_save_the_loading_of_a_module) {
  EXPECT_LT(summary_of(stored_case("loading-unnamed.trace.json"), {"whatif", "--graphs"})["speedup"], 1.1);
}

TEST(whatif_cures, are_listed_if_only_the_unchanged_program_is_in_doubt) {
  const outcome done = dovetail({"whatif", "tests/data/whatif/fitting/recurrent.json.gz", "--json"});
  EXPECT_EQ(done.status, 0);
  EXPECT_THAT(done.json()["cures"].at(0)["options"].get<std::string>(), HasSubstr("--graphs"));
}

TEST(whatif_cures, batching_moves_small_copies_as_one) {
  const double time_us =
      summary_of(stored_case("kv-blocks.trace.json"), {"whatif", "--batch-copies"})["makespan_us"];
  EXPECT_THAT(time_us, AllOf(::testing::Ge(70), ::testing::Le(300)));
}

TEST(whatif_cures, a_peer_copy_takes_a_copy_engine) {
  EXPECT_NEAR(summary_of(stored_case("peer-copies.trace.json"), {"whatif", "--streams", "2"})["makespan_us"],
              17'000, 100);
}

TEST(whatif_cures, are_ranked_with_their_code_if_none_is_named) {
  const nlohmann::json cures = dovetail({"whatif", pageable_loop, "--json"}).json()["cures"];
  EXPECT_THAT(cures.at(0)["options"].get<std::string>(),
              AllOf(HasSubstr("--pinned"), HasSubstr("--streams 3")));
  EXPECT_THAT(cures.at(0)["code"].dump(), HasSubstr("pin_memory"));
  EXPECT_TRUE(std::is_sorted(cures.begin(), cures.end(), [](const auto& one, const auto& other) {
    return one["makespan_us"] < other["makespan_us"];
  }));
  EXPECT_THAT(loop_on_one_stream().under({"whatif"})["cures"].dump(), HasSubstr("wait_stream"));
}

TEST(the_untraced_time, sets_the_pace_of_the_side_that_limits_the_program) {
  made_trace made;
  for (int at = 0; at < 100; ++at) made.kernel({100.0 * at, 100.0 * at + 5, 20});
  EXPECT_NEAR(made.under({"whatif", "--pinned", "--untraced", "5ms"})["baseline_us"], 5'000, 20);
  EXPECT_NEAR(predicted_us(made, {"--graphs", "--untraced", "5ms"}), predicted_us(made, {"--graphs"}), 40);
  EXPECT_THAT(made.run({"whatif", "--untraced", "1s"}).err, HasSubstr("too far from the trace's span"));
}

TEST(recorded_programs, keep_their_predictions_near_the_real_times) {
  const std::string folder = "tests/data/whatif/fitting/";
  const auto programs = nlohmann::json::parse(read_file(folder + "times.json").text)["programs"];
  for (const auto& [name, change, options] :
       std::vector<std::tuple<std::string, std::string, std::vector<std::string>>>{
           {"resnet18", "pinned+no-syncs+prefetch", {"--pinned", "--no-syncs", "--prefetch"}},
           {"resnet50-single", "graphs", {"--graphs"}},
           {"train-encoder", "graphs", {"--graphs"}},
           {"train-linear", "pinned+no-syncs", {"--pinned", "--no-syncs"}},
           {"linear-graph", "pinned", {"--pinned"}},
           {"upscaler", "pinned+no-syncs+streams", {"--pinned", "--streams", "3"}}}) {
    std::vector<std::string> command{"whatif", folder + name + ".json.gz", "--json", "--untraced",
                                     programs[name]["untraced_us"].dump() + "us"};
    command.insert(command.end(), options.begin(), options.end());
    const double real_us = programs[name]["changed_us"][change];
    EXPECT_NEAR(dovetail(command).json()["makespan_us"], real_us, 0.1 * real_us) << name;
  }
}

}  // namespace
}  // namespace dovetail::test
