#include "tests/traces/made_trace.hpp"

namespace dovetail::test {
namespace {

/// Four times an input of 1 ms, a kernel of 2 and a readback of 1, after a kernel that sets up.
made_trace serial_loop(bool syncs) {
  made_trace made;
  made.kernel({0, 5, 500}, "set_up");
  for (int turn = 0; turn < 4; ++turn) {
    const double start = 505 + 4000.0 * turn + (syncs ? 15 * turn : 0);
    const double called = syncs && turn > 0 ? start - 5 : 10 + 30.0 * turn;
    made.copy({called, start, 1000})
        .kernel({called + 10, start + 1000, 2000})
        .readback({called + 20, start + 3000, 1000});
    if (syncs) made.call("cudaStreamSynchronize", called + 30, start + 4000 - called - 30);
  }
  return made;
}

TEST(whatif_command, overlaps_independent_iterations_after_what_came_before_them) {
  for (const bool syncs : {false, true}) {
    const made_trace made = serial_loop(syncs);
    EXPECT_EQ(made.under({"import", "--independent"})["iterations"], 4);
    EXPECT_NEAR(predicted_us(made, {"--policy", "reorder"}), 16'500, 150);
    EXPECT_NEAR(predicted_us(made, {"--streams", "1"}), 16'500, 150);
    EXPECT_NEAR(predicted_us(made, {"--streams", "3", "--machine", "ideal"}), 10'500, 30);
    EXPECT_NEAR(predicted_us(made, {"--independent", "--policy", "reorder", "--machine", "ideal"}), 10'500,
                30);
    EXPECT_NEAR(predicted_us(made, {"--faster-link", "4"}), 10'500, 150);
  }
}

TEST(whatif_command, finds_iterations_around_repeated_layers_and_uneven_ones_by_their_inputs) {
  for (const int growth : {0, 1}) {
    made_trace made;
    double now = 0;
    const auto next = [&] {
      now += 100;
      return made_trace::placed{now, now + 5, 50};
    };
    for (int turn = 0; turn < 3; ++turn) {
      made.copy(next()).copy(next());
      for (int layer = 0; layer < 40 + growth * turn; ++layer) made.kernel(next(), "a").kernel(next(), "b");
      made.readback(next());
    }
    EXPECT_EQ(made.under({"import", "--independent"})["iterations"], 3);
  }
  const scratch_folder folder;
  EXPECT_THAT(
      dovetail({"whatif", folder.write("t", made_trace().kernel({0, 5, 9}).text()), "--streams", "2"}).err,
      HasSubstr("no iterations"));
}

enum class layer_part : std::uint8_t { nothing, collective, indices, weights, offload };

/// An input and a first kernel, twelve layers of 500 us and their `part`, a last kernel and a readback.
made_trace network(int steps, layer_part part) {
  made_trace made;
  double called = 0;
  double now = 5;
  const auto next = [&](double length) {
    return made_trace::placed{std::exchange(called, called + 6), std::exchange(now, now + length), length};
  };
  for (int step = 0; step < steps; ++step) {
    made.copy(next(300)).kernel(next(50), "embed");
    for (int layer = 0; layer < 12; ++layer) {
      if (part == layer_part::indices) made.copy(next(2), "HtoD (Pinned -> Device)", 64);
      if (part == layer_part::weights) made.copy(next(100));
      made.kernel(next(200), "attend");
      made.kernel(next(300), part == layer_part::nothing ? "project" : "ncclKernel");
      if (part == layer_part::offload) made.readback(next(100));
    }
    made.kernel(next(100), "head").readback(next(20));
  }
  return made;
}

TEST(the_layers_of_one_step, are_no_iterations) {
  for (const layer_part part : {layer_part::nothing, layer_part::collective, layer_part::indices}) {
    EXPECT_THAT(network(1, part).run({"whatif", "--streams", "3"}).err, HasSubstr("layers of one step"));
    EXPECT_THAT(network(1, part).run({"import", "--independent"}).err, HasSubstr("layers of one step"));
    EXPECT_EQ(network(2, part).under({"import", "--independent"})["iterations"], 2);
  }
}

TEST(the_layers_of_one_step, overlap_only_their_copies) {
  // The kernels and the step's own copies take 6,470 us, and one layer's copy is hidden by nothing.
  for (const layer_part part : {layer_part::weights, layer_part::offload})
    EXPECT_NEAR(predicted_us(network(1, part), {"--streams", "3", "--machine", "ideal"}), 6'570, 30);
}

TEST(the_layers_of_a_graph, make_one_iteration_for_each_launch) {
  made_trace made;
  for (const double at : {0, 1000}) {
    made.call("cudaGraphLaunch", at, 5);
    for (int layer = 0; layer < 6; ++layer)
      made.event("kernel", "layer", at + 5 + 100 * layer, 100, R"(, "stream": 7)");
  }
  EXPECT_EQ(made.under({"import", "--independent"})["iterations"], 2);
}

/// Waves of chunks, each with an input of 1 ms, two kernels of 1 and a readback of 1. Nothing overlaps.
made_trace breadth_first(int waves, int chunks, int streams) {
  made_trace made;
  int count = 0;
  const auto next = [&](int chunk) {
    ++count;
    return made_trace::placed{10.0 * count, 1000.0 * count - 985, 1000, 20 + chunk % streams};
  };
  for (int wave = 0; wave < waves; ++wave) {
    for (int chunk = 0; chunk < chunks; ++chunk) made.copy(next(chunk));
    for (int chunk = 0; chunk < chunks; ++chunk) made.kernel(next(chunk), "a");
    for (int chunk = 0; chunk < chunks; ++chunk) made.kernel(next(chunk), "b");
    for (int chunk = 0; chunk < chunks; ++chunk) made.readback(next(chunk));
  }
  return made;
}

TEST(whatif_command, finds_iterations_that_were_issued_breadth_first) {
  for (const auto& [waves, chunks, streams] : {std::tuple(1, 4, 4), {2, 2, 2}, {1, 4, 2}, {1, 4, 1}}) {
    SCOPED_TRACE(fmt::format("{} waves on {} streams", waves, streams));
    const made_trace made = breadth_first(waves, chunks, streams);
    EXPECT_EQ(made.under({"import", "--independent"})["iterations"], 4);
    EXPECT_NEAR(predicted_us(made, {"--streams", "4", "--machine", "ideal"}), 10'000, 50);
  }
}

TEST(whatif_command, keeps_what_ran_side_by_side_within_an_iteration) {
  made_trace made;
  for (int turn = 0; turn < 3; ++turn) {
    const double called = 60.0 * turn;
    const double at = 5 + 4000.0 * turn;
    made.copy({called, at, 1000}).wait(called + 6, 14, 13).kernel({called + 10, at + 1000, 2000}, "left");
    made.kernel({called + 20, at + 1000, 2000, 14}, "right")
        .wait(called + 30, 13, 14)
        .readback({called + 40, at + 3000, 1000});
  }
  EXPECT_EQ(made.under({"import", "--independent"})["iterations"], 3);
  EXPECT_NEAR(predicted_us(made, {"--streams", "1"}), 12'000, 50);
  EXPECT_NEAR(predicted_us(made, {"--streams", "3", "--machine", "ideal"}), 8'000, 50);
}

TEST(whatif_command, keeps_the_order_of_streams_that_took_turns_within_an_iteration) {
  made_trace made;
  for (const double at : {0, 3100})
    made.copy({at, at + 5, 1000})
        .call("cudaDeviceSynchronize", at + 10, 995)
        .kernel({at + 1005, at + 1010, 2000, 14});
  EXPECT_EQ(made.under({"import", "--independent"})["tasks"], 2);
  EXPECT_NEAR(predicted_us(made, {"--streams", "1"}), 6000, 30);
}

}  // namespace
}  // namespace dovetail::test
