// Traces of several GPUs, taken whole.

#include "tests/traces/trace_files.hpp"

namespace dovetail::test {
namespace {

/// Four steps of 5 ms. The rank computes for its own time, and all leave a collective 1 ms after the slowest,
/// which computes for 4 ms, has reached it.
void add_rank(made_trace& made, double computing, double clock = 0) {
  for (int step = 0; step < 4; ++step) {
    const double start = clock + 5 + 5'000 * step;
    made.kernel({clock + 20.0 * step, start, computing})
        .kernel({clock + 20.0 * step + 10, start + computing, 5'000 - computing}, "ncclKernel_AllReduce");
  }
}

TEST(ranks, wait_for_the_slowest_in_each_collective) {
  made_trace both;
  add_rank(both.in_process(1), 2'000);
  add_rank(both.in_process(2).on_device(1), 4'000);
  EXPECT_NEAR(both.under({"import"})["span_error_percent"], 0, 0.2);
  EXPECT_NEAR(predicted_us(both, {"--faster-kernels", "2"}), 4 * 3'000, 40);
  // Alone, the quick rank cannot tell its wait from the transfer.
  EXPECT_NEAR(predicted_us(both, {"--faster-kernels", "2", "--device", "0"}), 4 * 4'000, 40);
}

TEST(ranks, in_files_of_their_own_are_set_to_one_clock) {
  made_trace quick;
  made_trace slow;
  add_rank(quick, 2'000);
  slow.kernel({7e6, 7e6 + 5, 900, 20}, "before");
  add_rank(slow, 4'000, 7e6 + 3'000);
  const scratch_folder folder;
  const std::string first = folder.write("0.json", quick.text());
  const std::string second = folder.write("1.json", slow.text());
  const auto imported = dovetail({"import", first, second, "-o", folder.path("w.json"), "--json"}).json();
  EXPECT_EQ(imported["gpus"][1]["offset_us"], -3'000);
  EXPECT_NEAR(dovetail({"simulate", folder.path("w.json"), "--json"}).json()["makespan_us"], 23'000, 40);
  EXPECT_NEAR(dovetail({"whatif", first, second, "--faster-kernels", "2", "--json"}).json()["makespan_us"],
              15'000, 100);
  EXPECT_THAT(dovetail({"whatif", first, first}).err, HasSubstr("given twice"));
}

TEST(one_thread, that_drives_two_gpus_in_turn_gains_on_both) {
  made_trace made;
  for (int turn = 0; turn < 6; ++turn) {
    const double at = 1'020 * turn;
    made.on_device(turn % 2)
        .kernel({at, at + 5, 1'000, 13 + turn % 2})
        .call("cudaStreamSynchronize", at + 6, 1'000);
    made.event("cuda_sync", "Stream Sync", at + 6, 1'000,
               fmt::format(R"(, "device": {}, "stream": {})", turn % 2, 13 + turn % 2));
  }
  EXPECT_NEAR(predicted_us(made, {"--faster-kernels", "2"}), 6 * 520, 60);
  EXPECT_NEAR(predicted_us(made, {"--no-syncs"}), 3'000, 100);
}

}  // namespace
}  // namespace dovetail::test
