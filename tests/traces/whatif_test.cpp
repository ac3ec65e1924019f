#include "experiments/whatif/whatif.hpp"

#include "tests/traces/made_trace.hpp"

namespace dovetail::test {
namespace {

TEST(recorded_traces, predict_the_times_of_their_other_variants) {
  for (const auto& [folder, name] : {std::pair("experiments", "mlp"),
                                     {"tests/data", "resnet"},
                                     {"tests/data", "upscaler"},
                                     {"tests/data", "gated"}}) {
    const auto walls = nlohmann::json::parse(read_file(fmt::format("{}/traces/walls_us.json", folder)).text);
    const std::string trace = fmt::format("{}/traces/{}-pageable.json.gz", folder, name);
    const double pinned = walls[fmt::format("{}-pinned", name)];
    const double streamed = walls[fmt::format("{}-streams3", name)];
    EXPECT_NEAR(dovetail({"whatif", trace, "--pinned", "--json"}).json()["makespan_us"], pinned, 0.1 * pinned)
        << name;
    EXPECT_NEAR(dovetail({"whatif", trace, "--pinned", "--streams", "3", "--json"}).json()["makespan_us"],
                streamed, 0.2 * streamed)
        << name;
  }
}

TEST(predict_change, returns_what_the_command_prints) {
  const std::string path = "experiments/traces/mlp-pageable.json.gz";
  const detail::trace source = detail::read_trace(path);
  const std::vector<detail::device_work> work = detail::job_of({&source, 1});
  const experiments::predicted_change answer =
      experiments::predict_change(work, {.pins = true, .streams = 3});
  const auto printed = dovetail({"whatif", path, "--pinned", "--streams", "3", "--json"}).json();
  EXPECT_EQ(printed["makespan_us"], to_us(answer.changed.run.makespan));
  EXPECT_EQ(printed["assumptions"], detail::assumptions_of(answer.changed.programs));
  EXPECT_GT(answer.speedup(), 1);
  EXPECT_LE(answer.bound, answer.changed.run.makespan);
  EXPECT_THAT(answer.distortions, IsEmpty());
}

TEST(whatif_command, guesses_the_pinned_rate_from_the_cards_name) {
  for (const auto& [card, gigabytes_a_second] : {std::pair("NVIDIA H100 80GB HBM3", 50.4),
                                                 {"NVIDIA GH200 480GB", 360},
                                                 {"AMD Instinct MI300X", 50.4},
                                                 {"NVIDIA A100-SXM4-40GB", 25.2},
                                                 {"NVIDIA RTX 5000 Ada Generation", 25.2},
                                                 {"Quadro RTX 5000", 12.6},
                                                 {"Tesla V100-SXM2-16GB", 12.6},
                                                 {"NVIDIA GeForce RTX 5070 Laptop GPU", 25},
                                                 {"NVIDIA RTX PRO 2000 Blackwell", 25},
                                                 {"Tesla K20c", 25},
                                                 {"AMD Instinct MI300A", 25}}) {
    made_trace made;
    made.on_card(card).copy({0, 5, 200'000, 13, 200'005}, "HtoD (Pageable -> Device)", 1e9);
    EXPECT_NEAR(predicted_us(made, {"--pinned"}), 1e6 / gigabytes_a_second, 15) << card;
  }
}

TEST(whatif_command, says_what_the_pinned_rate_rests_on) {
  const auto said = [](const char* card, double length, std::vector<std::string> more = {}) {
    more.insert(more.begin(), {"whatif", "--pinned"});
    return made_trace()
        .on_card(card)
        .copy({0, 5, length, 13, length + 5}, "HtoD (Pageable -> Device)", 1e8)
        .run(more)
        .out;
  };
  EXPECT_THAT(said("Tesla T4", 20'000), HasSubstr("the Tesla T4 is made for PCIe 3 x16"));
  EXPECT_THAT(said("Tesla T4", 5'000), HasSubstr("the link of this Tesla T4 is not known"));
  EXPECT_THAT(said("", 20'000),
              testing::AllOf(HasSubstr("does not name the card"), HasSubstr("Give the link with --machine")));
  EXPECT_THAT(said("", 20'000, {"--machine", "h200"}),
              testing::Not(testing::AnyOf(HasSubstr("is a guess"), HasSubstr("keep their"))));
  EXPECT_THAT(said("Tesla T4", 20'000, {"--faster-link", "2"}),
              HasSubstr("The link is 2 times as fast as 12.6 GB/s"));
}

TEST(whatif_command, believes_a_pinned_copy_over_the_cards_name) {
  made_trace made;
  made.on_card("NVIDIA H200")
      .readback({0, 5, 100})
      .copy({200, 205, 4000, 13, 4005}, "HtoD (Pageable -> Device)", 1e7);
  EXPECT_NEAR(predicted_us(made, {"--pinned"}), 1205, 15);
}

TEST(whatif_command, speeds_the_host_up_only_briefly_and_only_after_a_large_pageable_copy) {
  const auto pinned_us = [](double bytes, double pause) {
    made_trace made;
    made.on_card("NVIDIA GH200").copy({0, 5, 4000, 13, 4005}, "HtoD (Pageable -> Device)", bytes);
    for (int turn = 1; turn <= 20; ++turn) made.kernel({4000 + turn * pause, 4005 + turn * pause, 1});
    return predicted_us(made, {"--pinned"});
  };
  EXPECT_NEAR(pinned_us(1e5, 200), 4000, 60);
  EXPECT_NEAR(pinned_us(10 << 20, 200), 4000 - 0.8 * 200 - 10 * 12, 60);
  EXPECT_NEAR(pinned_us(50 << 20, 5000), 100'000 - 250 - 400, 60);
}

TEST(whatif_command, says_when_an_option_changes_nothing) {
  const auto said = [](const char* policy) {
    return dovetail({"whatif", pageable_loop, "--streams", "1", "--policy", policy, "--json"}).out;
  };
  EXPECT_THAT(said("reorder"), HasSubstr("chooses streams itself"));
  EXPECT_THAT(said("in-order"), testing::Not(HasSubstr("chooses streams itself")));
  EXPECT_EQ(dovetail({"whatif", pageable_loop, "--pinned"}).err, "");
}

TEST(whatif_command, lets_syncs_follow_the_kernels_and_keeps_the_hosts_own_time) {
  for (const char* sync :
       {"cudaDeviceSynchronize", "cudaStreamSynchronize", "cudaEventSynchronize", "cudaFree"}) {
    made_trace made;
    made.kernel({0, 5, 1000}).call(sync, 10, 995).kernel({1305, 1310, 1000});
    EXPECT_NEAR(predicted_us(made, {"--faster-kernels", "2x"}), 1310, 5) << sync;
    EXPECT_NEAR(predicted_us(made, {"--no-syncs"}), 2005, 5) << sync;
  }
}

TEST(whatif_command, sees_that_a_launch_only_waited_for_room_in_the_queue) {
  made_trace made;
  double host = 0;
  for (int at = 0; at < 3000; ++at) {
    const double call = std::max(5.0, 5 + 100.0 * (at - 999) - host);
    made.kernel({host, 5 + 100.0 * at, 100, 13, call});
    host += call;
  }
  EXPECT_NEAR(predicted_us(made, {"--faster-kernels", "2"}), 150'000, 1'500);
}

TEST(whatif_command, pins_a_synchronous_copy_without_freeing_the_host) {
  for (const std::string call : {"cudaMemcpy", "cudaMemcpyAsync"}) {
    made_trace made;
    made.readback({0, 5, 1000})
        .copy({1000, 1005, 4000, 13, 4005}, "HtoD (Pageable -> Device)", 1e7, call)
        .kernel({5505, 5510, 100});
    constexpr double for_cold_caches = 250;
    EXPECT_NEAR(predicted_us(made, {"--pinned"}), call == "cudaMemcpy" ? 2610 - for_cold_caches : 2105, 15);
  }
}

TEST(whatif_command, takes_out_the_profilers_time_and_says_when_guesses_decide) {
  made_trace flushed;
  flushed.kernel({0, 5, 1000}).event("overhead", "Buffer Flush", 100, 5000).kernel({5200, 5205, 1000});
  EXPECT_NEAR(flushed.under({"whatif"})["baseline_us"], 2005, 5);
  EXPECT_EQ(flushed.under({"whatif"})["too_distorted"], false);

  made_trace crowded;
  crowded.kernel({0, 5, 10});
  for (int at = 0; at < 500; ++at) crowded.event("python_function", "f", 10 + 3 * at, 1);
  EXPECT_EQ(crowded.kernel({1600, 1605, 10}).under({"whatif"})["too_distorted"], true);
}

TEST(whatif_command, does_not_take_a_copys_wait_for_the_cost_of_its_call) {
  for (const char* call : {"cudaMemcpy", "cudaMemcpyAsync"}) {
    made_trace fetching;
    made_trace reading;
    made_trace feeding;  // The call for a small input waits for the stream, but not for the copy.
    for (int turn = 0; turn < 4; ++turn) {
      const double at = 5200.0 * turn;
      fetching.kernel({at, at + 5, 5000}).fetch({at + 10, at + 5005, 2, 13, 5000}, call);
      reading.kernel({at, at + 5, 5000})
          .copy({at + 10, at + 5005, 100, 13, 5100}, "DtoH (Device -> Pageable)", 0, call);
      feeding.kernel({at, at + 5, 5000})
          .copy({at + 10, at + 5012, 10, 13, 5000}, "HtoD (Pageable -> Device)", 0, call);
    }
    EXPECT_NEAR(predicted_us(fetching, {"--faster-kernels", "2"}), 10'610, 30) << call;
    EXPECT_NEAR(predicted_us(reading, {"--faster-kernels", "2"}), 10'710, 30) << call;
    EXPECT_NEAR(predicted_us(feeding, {"--faster-kernels", "2"}), 10'620, 30) << call;
  }
}

TEST(whatif_command, frees_the_host_from_a_value_by_no_syncs_and_not_by_pinning) {
  made_trace made;
  made.kernel({0, 5, 1000}).fetch({10, 1005, 2, 13, 1000}).kernel({1500, 1505, 1000});
  EXPECT_NEAR(predicted_us(made, {"--pinned"}), 2505, 15);
  EXPECT_NEAR(predicted_us(made, {"--no-syncs"}), 2010, 15);
}

TEST(whatif_command, keeps_pageable_times_on_any_link_that_is_fast_enough) {
  made_trace made;
  made.readback({0, 5, 100}).copy({200, 205, 4000, 13, 4005}, "HtoD (Pageable -> Device)", 1e7);
  EXPECT_NEAR(predicted_us(made, {"--machine", "h200"}), 4205, 15);
  EXPECT_NEAR(predicted_us(made, {"--faster-link", "5"}), 4205, 15);
  EXPECT_NEAR(predicted_us(made, {"--faster-link", "0.1"}), 11'005, 15);
  EXPECT_NEAR(predicted_us(made, {"--machine", "h200", "--pinned"}), 385, 15);
}

}  // namespace
}  // namespace dovetail::test
