#include "tests/traces/trace_files.hpp"

namespace dovetail::test {
namespace {

TEST(an_event_wait_without_a_record, is_found_from_its_calls) {
  for (const char* name : {"waits-recorded.trace.json", "waits-unrecorded.trace.json"})
    EXPECT_NEAR(summary_of(stored_case(name), {"whatif", "--faster-kernels", "2"})["makespan_us"], 21'414, 50)
        << name;
}

TEST(an_event_wait_without_a_record, means_an_older_event_if_the_last_was_still_to_come) {
  made_trace made;
  made.kernel({0, 5, 1000}).copy({10, 15, 800, 20}).call("cudaEventRecord", 16, 1);
  made.copy({20, 815, 800, 20}).call("cudaEventRecord", 26, 1).call("cudaStreamWaitEvent", 28, 1);
  made.kernel({30, 1005, 2000});
  EXPECT_NEAR(predicted_us(made, {"--faster-kernels", "2"}), 1'815, 10);
}

TEST(an_event_wait_without_a_record, is_within_the_range_if_it_is_in_doubt) {
  made_trace made;
  made.copy({0, 5, 800, 20}).kernel({10, 15, 1000}).call("cudaEventRecord", 16, 1);
  made.call("cudaStreamWaitEvent", 18, 1).kernel({20, 1015, 2000});
  const nlohmann::json answer = made.under({"whatif", "--faster-kernels", "2"});
  EXPECT_NEAR(answer["low_us"], 1'515 / 1.025, 10);  // With the GPU's drift.
  EXPECT_NEAR(answer["high_us"], 1'805 * 1.025, 10);
}

TEST(an_event_sync_without_a_record, stays_although_it_delayed_nothing) {
  made_trace made;
  made.kernel({0, 5, 1000}).call("cudaEventRecord", 6, 1).call("cudaEventSynchronize", 1500, 2);
  made.readback({1505, 1510, 1000, 20});
  EXPECT_NEAR(predicted_us(made, {"--faster-kernels", "0.5"}), 3'010, 20);
}

TEST(a_loop_of_queries, is_a_sync) {
  made_trace made;
  made.kernel({0, 5, 1000});
  for (int poll = 1; poll <= 20; ++poll) made.call("cudaStreamQuery", 50 * poll + 6, 2);
  made.kernel({1010, 1015, 1000});
  EXPECT_NEAR(predicted_us(made, {"--faster-kernels", "2"}), 1'015, 15);
}

TEST(a_sync_of_a_thread_that_launches_nothing, holds_up_no_other) {
  made_trace made;
  made.kernel({0, 5, 1000}).on_thread(2).call("cudaStreamSynchronize", 10, 1000).on_thread(1);
  made.copy({500, 505, 100, 20}).copy({1100, 1105, 3000, 20});
  EXPECT_NEAR(predicted_us(made, {"--faster-kernels", "0.5"}), 4'100, 20);
}

}  // namespace
}  // namespace dovetail::test
