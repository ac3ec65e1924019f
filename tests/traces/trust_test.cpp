#include "tests/traces/trace_files.hpp"

namespace dovetail::test {
namespace {

TEST(an_untrusted_answer, has_reasons_and_no_speed_up_and_fails) {
  const scratch_folder folder;
  const outcome result = dovetail({"whatif", "tests/data/traces/cases/python-stack.trace.json.gz", "--pinned",
                                   "--report", folder.path("page.html"), "-o", folder.path("run.json"),
                                   "--trace", folder.path("trace.json")});
  EXPECT_EQ(result.status, 1);
  EXPECT_EQ(folder.file_count(), 1U);
  for (const std::string& text : {result.out, bytes_of(folder.path("page.html"))})
    EXPECT_THAT(text, AllOf(HasSubstr("98% of the span"), Not(HasSubstr("x as fast"))));
}

TEST(an_untrusted_answer, comes_of_pinning_copies_whose_memory_is_not_known) {
  made_trace made;
  made.copy({0, 5, 4000, 13, 4005}, "HtoD (Host -> Device)", 0, "hipMemcpyWithStream")
      .kernel({4010, 4015, 100});
  EXPECT_THAT(made.under({"whatif", "--pinned"})["distortions"].dump(), HasSubstr("are pageable"));
  EXPECT_EQ(made.under({"whatif", "--faster-kernels", "2"})["too_distorted"], false);
}

TEST(a_trace_that_opens_behind_earlier_work, is_trusted) {
  const nlohmann::json answer =
      summary_of(stored_case("starts-mid-run.trace.json"), {"whatif", "--faster-kernels", "2"});
  EXPECT_NEAR(answer["makespan_us"], 2'005, 10);
  EXPECT_EQ(answer["too_distorted"], false);

  made_trace queued;  // Its kernels are shorter than their calls.
  for (int at = 0; at < 400; ++at) queued.kernel({10.0 * at, 9000 + 3.0 * at, 3});
  EXPECT_EQ(queued.under({"whatif"})["too_distorted"], false);
  EXPECT_NEAR(predicted_us(queued, {}), 1'200, 10);
}

TEST(a_trace_that_opens_behind_earlier_work, loses_its_head_start_on_a_faster_gpu) {
  made_trace made;
  for (int at = 0; at < 100; ++at) made.kernel({90.0 * at, 1000 + 100.0 * at, 100});
  EXPECT_NEAR(predicted_us(made, {"--faster-kernels", "2"}), 8'270, 60);
}

TEST(a_graph_that_starts_only_as_its_launch_ends, is_trusted) {
  made_trace made;
  for (const double at : {0, 2620, 5240}) {
    made.call("cudaGraphLaunch", at, 600);
    for (int node = 0; node < 100; ++node)
      made.event("kernel", "node", at + 600 + 20 * node, 20, R"(, "stream": 7)");
    made.call("cudaDeviceSynchronize", at + 605, 2000);
  }
  const nlohmann::json answer = made.under({"whatif", "--faster-kernels", "2"});
  EXPECT_EQ(answer["too_distorted"], false);
  EXPECT_NEAR(answer["makespan_us"], 4'240 - 2 * 100 * 1.6, 60);  // Less the profiler's time for each node.
}

TEST(the_profilers_cost, leaves_out_module_loading_and_other_threads) {
  const auto baseline_us = [](const char* name) {
    return summary_of(stored_case(name), {"whatif", "--pinned"})["baseline_us"].get<double>();
  };
  EXPECT_NEAR(baseline_us("loading-unnamed.trace.json"), 17'500, 100);
  EXPECT_NEAR(baseline_us("busy-other-thread.trace.json.gz"), 24'500, 100);

  made_trace flushed;
  flushed.kernel({0, 5, 100}).on_thread(2).event("overhead", "Buffer Flush", 100, 5000);
  EXPECT_NEAR(predicted_us(flushed.on_thread(1).kernel({5200, 5205, 100}), {}), 5'305, 10);
}

}  // namespace
}  // namespace dovetail::test
