#include "tests/traces/made_trace.hpp"

namespace dovetail::test {
namespace {

TEST(recorded_traces, are_repeated_by_the_model) {
  for (const std::string variant : {"pageable", "pinned", "streams3"}) {
    SCOPED_TRACE(variant);
    const scratch_folder folder;
    const std::string file = "experiments/traces/mlp-" + variant + ".json.gz";
    const nlohmann::json imported = dovetail({"import", file, "-o", folder.path("w"), "--json"}).json();
    const double span = dovetail({"inspect", file, "-o", folder.path("traced"), "--json"}).json()["span_us"];
    EXPECT_NEAR(dovetail({"simulate", folder.path("w"), "-o", folder.path("predicted"), "--json"})
                    .json()["makespan_us"],
                span, 0.03 * span);
    EXPECT_LT(imported["median_command_error_percent"], 10);
    EXPECT_NEAR(dovetail({"compare", folder.path("predicted"), folder.path("traced"), "--json"})
                    .json()["error_percent"],
                0, 3);
    EXPECT_EQ(dovetail({"explain", folder.path("traced")}).status, 0);
    const nlohmann::json ranked = dovetail({"rank", folder.path("w"), "--json"}).json();
    EXPECT_THAT(ranked["refused"], IsEmpty());
    if (variant != "streams3") {
      EXPECT_GT(ranked["policies"][0]["makespan_us"], 0.97 * span) << "a policy broke the traced order";
    }
  }
}

TEST(an_import, takes_no_start_from_the_trace) {
  made_trace made;
  made.kernel({0, 5, 1000}).kernel({10, 5000, 1000});
  EXPECT_NEAR(made.under({"import"})["simulated_span_us"], 2000, 5);
  EXPECT_EQ(made.under({"whatif"})["too_distorted"], true);
}

TEST(an_import, keeps_an_event_wait_that_delayed_nothing_in_the_trace) {
  made_trace made;
  made.kernel({0, 5, 1000}).wait(10, 14, 13).readback({1500, 1505, 1000, 14});
  EXPECT_NEAR(predicted_us(made, {"--faster-kernels", "0.5"}), 3000, 20);
}

TEST(an_import, follows_an_event_wait_through_a_stream_without_commands) {
  made_trace relayed;
  relayed.kernel({0, 5, 1000}).wait(10, 14, 13).wait(20, 15, 14).readback({1500, 1505, 1000, 15});
  EXPECT_NEAR(predicted_us(relayed, {"--faster-kernels", "0.5"}), 3000, 20);

  made_trace synced;
  synced.kernel({0, 5, 1000}).wait(10, 14, 13).call("cudaStreamSynchronize", 20, 985);
  synced.event("cuda_sync", "Stream Sync", 20, 985, R"(, "stream": 14)").readback({1005, 1010, 1000, 15});
  EXPECT_NEAR(predicted_us(synced, {"--faster-kernels", "2"}), 1510, 20);
}

TEST(an_import, corrects_and_names_clock_skew_either_way) {
  for (const double skew : {-3000, -300, 300}) {
    SCOPED_TRACE(skew);
    made_trace made;
    for (const double at : {10'000, 11'100, 12'200})
      made.kernel({at, at + 5 + skew, 1000}).call("cudaDeviceSynchronize", at + 10, 1000);
    const outcome imported = made.run({"import"});
    EXPECT_THAT(imported.err, AllOf(HasSubstr("clock skew"), Not(HasSubstr("do not trust"))));
    EXPECT_LT(imported.json()["median_command_error_percent"], 1);
    EXPECT_NEAR(predicted_us(made, {"--faster-kernels", "2"}), 1710, 20);
  }
}

TEST(an_import, moves_no_clock_for_one_stray_call) {
  made_trace made;
  for (int at = 0; at < 8; ++at) made.kernel({1000.0 * at + (at == 4 ? 700 : 0), 1000.0 * at + 5, 100});
  const outcome imported = made.run({"import"});
  EXPECT_THAT(imported.err, HasSubstr("1 commands are stamped before their calls"));
  EXPECT_NEAR(imported.json()["simulated_span_us"], 7100, 10);
}

TEST(an_import, lets_a_thread_launch_while_another_is_held) {
  for (const int kernels : {1, 4}) {  // With one, the loader is the busier thread.
    made_trace made;
    for (int turn = 0; turn < 3; ++turn) {
      const double at = 2020.0 * turn;
      made.on_thread(2).copy({at, at + 5, 2000, 14, 2005}, "HtoD (Pageable -> Device)");
      if (kernels == 1) made.kernel({at + 2006, at + 2011, 1, 14}).kernel({at + 2012, at + 2017, 1, 14});
      const double each = 1800.0 / kernels;
      for (int number = 0; number < kernels; ++number) {
        const double called = at + 50 + each * number;
        made.on_thread(1)
            .kernel({called, called + 5, each - 50})
            .call("cudaDeviceSynchronize", called + 10, each - 55);
      }
    }
    const nlohmann::json imported = made.under({"import"});
    EXPECT_NEAR(imported["span_error_percent"], 0, 1) << kernels;
    EXPECT_LT(imported["median_command_error_us"], 10) << kernels;
    EXPECT_THAT(imported["assumptions"].dump(), HasSubstr("threads ran side by side"));
  }
}

TEST(an_import, reports_the_accuracy_of_the_workload_that_it_wrote) {
  made_trace made;
  made.copy({0, 5, 1000}).copy({10, 1005, 1000}).copy({20, 2005, 4000}, "HtoD (Pinned -> Device)", 1e7);
  EXPECT_NEAR(made.under({"import"})["simulated_span_us"], 6000, 5);
  const outcome sized = made.run({"import", "--sizes"});
  EXPECT_NEAR(sized.json()["simulated_span_us"], 3000, 5);
  EXPECT_THAT(sized.err, HasSubstr("did not move at one rate"));
}

TEST(simulate_command, points_from_a_trace_to_import) {
  const scratch_folder folder;
  for (const std::string& file :
       {std::string(pageable_loop), std::string("tests/fuzz/corpus/nsys/small.sqlite"),
        std::string("tests/fuzz/corpus/trace-table/nvprof.csv"),
        folder.write("t", made_trace().kernel({0, 5, 1}).text())}) {
    const outcome result = dovetail({"simulate", file});
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, HasSubstr("`dovetail import " + file));
  }
}

TEST(simulate_command, says_that_imported_copies_keep_their_times) {
  const scratch_folder folder;
  const std::string file = folder.write("t", made_trace().copy({0, 5, 1000}).text());
  dovetail({"import", file, "-o", folder.path("times")});
  dovetail({"import", file, "-o", folder.path("sizes"), "--sizes"});
  EXPECT_THAT(dovetail({"simulate", folder.path("times"), "--machine", "h200"}).err,
              HasSubstr("given as their traced times"));
  EXPECT_THAT(dovetail({"simulate", folder.path("times")}).err, IsEmpty());
  EXPECT_THAT(dovetail({"simulate", folder.path("sizes"), "--machine", "h200"}).err, IsEmpty());
}

TEST(an_import, infers_a_wait_and_lets_kernels_share_the_gpu_that_did) {
  made_trace made;
  made.kernel({0, 5, 1000}).kernel({10, 15, 3000, 14}).readback({20, 1005, 4000, 15});
  EXPECT_THAT(made.under({"import"})["assumptions"].dump(), HasSubstr("1 commands started late"));
  EXPECT_NEAR(predicted_us(made, {"--faster-kernels", "2"}), 4500, 20);
}

TEST(an_import, does_not_take_overlapping_tails_for_sharing) {
  made_trace made;
  made.kernel({0, 5, 400}).kernel({10, 330, 475, 14}).kernel({20, 730, 475, 15});
  EXPECT_NEAR(made.under({"import"})["simulated_span_us"], 1200, 10);
}

TEST(a_trace_without_calls, says_what_cannot_be_known) {
  const scratch_folder folder;
  const std::string file =
      folder.write("t", "Start (us),Duration (us),Strm,Name\n10,100,7,a\n1010,100,7,b\n");
  EXPECT_THAT(dovetail({"inspect", file}).out, HasSubstr("no host calls"));
  EXPECT_THAT(dovetail({"import", file, "-o", folder.path("w")}).out, HasSubstr("cannot be known"));
  const nlohmann::json answer = dovetail({"whatif", file, "--json"}).json();
  EXPECT_EQ(answer["too_distorted"], true);
  EXPECT_NEAR(answer["low_us"], 200 / 1.025, 2);  // With the drift of the GPU and of the host.
  EXPECT_NEAR(answer["high_us"], 200 * 1.025 + 900 * 1.07, 2);
}

TEST(an_import, on_gpu_runs_with_stand_ins) {
  const scratch_folder folder;
  dovetail({"import", pageable_loop, "-o", folder.path("w")});
  const outcome result =
      dovetail({"run", folder.path("w"), "--repeats", "3", "--json"}, experiments::open_gpus);
  if (result.status == 3) GTEST_SKIP() << result.err;
  EXPECT_EQ(result.json()["verified"], true);
}

}  // namespace
}  // namespace dovetail::test
