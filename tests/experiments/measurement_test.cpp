#include "dovetail/experiments/measurement.hpp"

#include "dovetail/analysis/comparison.hpp"
#include "dovetail/experiments/standard_mix.hpp"
#include "experiments/src/gpu/trace_overlay.hpp"
#include "tests/support/helpers.hpp"
#include "tests/support/simulated_testbed.hpp"

namespace dovetail::test {
namespace {

using experiments::measurement;

class measuring : public ::testing::Test {
public:
  measurement measure(const experiments::measure_options& options = {.repeats = 5}) {
    return experiments::meter(gpu, believed, options).measure(planned).at(0);
  }
  static bool is_workload(const schedule& run) { return run.dispatch.name.starts_with("reorder"); }

  machine believed = machine_from("ideal");
  simulated_testbed gpu{machine_from("tests/data/pitfalls/duplex.machine.json")};
  std::array<schedule, 1> planned{schedule_for(experiments::standard_mix(1), believed, "reorder")};
};

TEST_F(measuring, the_probe_refreshes_the_link) {
  const measurement result = measure();
  EXPECT_NEAR(error_percent(result.record.predicted.makespan, result.makespan), 0, 0.01);
  EXPECT_GT(error_percent(result.record.predicted_unrefreshed, result.makespan), 30);
  EXPECT_EQ(result.record.discarded, 0U);
  EXPECT_TRUE(result.record.verified);
  const measurement unrefreshed = measure({.repeats = 1, .refresh = false});
  EXPECT_EQ(unrefreshed.record.predicted.makespan, result.record.predicted_unrefreshed);
}

TEST_F(measuring, the_probe_refreshes_the_hosts_speed) {
  believed.host = {.launch = 200us, .copy = 100us, .probe_call = 100us};
  gpu.truth.host = believed.host.scaled(2);
  EXPECT_EQ(measure().predicted_on.host.launch, 400us);
}

TEST_F(measuring, a_stall_before_the_probes_first_copy_does_not_slow_the_link) {
  gpu.disturb = [](timeline& run) {
    for (timeline_entry& entry : run.entries) entry.end += 5ms;
  };
  EXPECT_EQ(experiments::meter(gpu, believed, {}).current_machine().h2d.alone, bandwidth{25e9});
}

TEST_F(measuring, the_prediction_learns_nothing_from_the_workloads_runs) {
  const duration honest = measure().record.predicted.makespan;
  bool is_slowed = false;
  gpu.before_run = [&](const schedule& run) { is_slowed = is_workload(run); };
  gpu.disturb = [&](timeline& run) { run.makespan *= is_slowed ? 2 : 1; };
  const measurement result = measure();
  EXPECT_EQ(result.record.predicted.makespan, honest);
  EXPECT_NEAR(error_percent(honest, result.makespan), -50, 0.01);
}

TEST_F(measuring, a_repeat_during_which_the_link_changed_is_thrown_away) {
  int runs = 0;
  gpu.before_run = [&](const schedule& run) {
    if (is_workload(run) && ++runs == 4) gpu.truth.d2h.alone = {50e9};
  };
  const measurement result = measure();
  EXPECT_EQ(result.record.discarded, 1U);
  EXPECT_EQ(result.record.repeats.size(), 5U);
}

TEST_F(measuring, gives_up_on_a_link_that_never_settles) {
  gpu.before_run = [&](const schedule& run) {
    gpu.truth.d2h.alone.bytes_per_second *= is_workload(run) ? 1.1 : 1;
  };
  const measurement result = measure({.repeats = 3, .attempts = 4});
  EXPECT_EQ(result.record.discarded, 9U);
  EXPECT_GT(result.record.drift_percent, 4);
}

TEST_F(measuring, an_invalid_traced_timeline_fails_verification) {
  gpu.disturb = [](timeline& run) { run.entries.back().start = {}; };
  EXPECT_FALSE(measure().record.verified);
}

TEST_F(measuring, a_cpu_twin_that_a_plan_uses_is_probed_again) {
  gpu.truth.kernels["dot"].cpu_per_second = gpu.truth.kernels["stencil"].cpu_per_second = 4e8;
  experiments::meter instrument(gpu, believed, {});
  instrument.refresh_cpu(
      std::array{schedule_for(tasks_from(R"({"use": "dot", "size": 99999})"), believed, "split:cpu=0.5")});
  EXPECT_NEAR(instrument.current_machine().kernels.at("dot").cpu_per_second, 4e8, 1e5);
  EXPECT_EQ(instrument.current_machine().kernels.at("stencil").cpu_per_second, 1e9);
}

TEST_F(measuring, strided_readbacks_and_cpu_twins_are_probed_before_each_repeat) {
  believed.d2h.row_overheads = {{kibibytes(1), {200}}};
  gpu.truth.d2h.row_overheads = {{kibibytes(1), {500}}};
  const workload work = tasks_from(R"({"use": "transpose", "size": 2001})");
  planned[0] = schedule_for(work, believed, "split:chunks=5,cpu=0");
  const measurement on_gpu = measure();
  EXPECT_NEAR(on_gpu.row_slowness, 2.5, 0.1);
  EXPECT_NEAR(error_percent(on_gpu.record.predicted.makespan, on_gpu.makespan), 0, 1);

  gpu.truth.kernels["transpose"].cpu_per_second /= 2;
  planned[0] = schedule_for(work, believed, "split:chunks=5,cpu=0.5,threads=1");
  const measurement with_cpu = measure();
  EXPECT_NEAR(with_cpu.row_slowness, 2.5, 0.1);
  EXPECT_NEAR(with_cpu.cpu_slowness, 2, 0.02);
}

TEST(trace_overlay, matches_operations_by_label_and_corrects_the_clock) {
  const std::chrono::steady_clock::time_point zero{1s};
  workload work{.tasks = {{.commands = {{.kind = command_kind::h2d}, {.kind = command_kind::cpu}}}}};
  timeline seen{.entries = {{.kind = command_kind::h2d, .issued = 10us, .end = 50us},
                            {.ref = {0, 1}, .kind = command_kind::cpu, .start = 1us, .end = 2us}}};
  std::vector<detail::traced_operation> operations{{{.run = 1}, zero - 90us, zero - 80us},
                                                   {{}, zero + 4us, zero + 34us}};
  const auto overlaid = [&] { return experiments::overlay({{seen, zero}}, work, operations).at(0).entries; };
  EXPECT_EQ(overlaid()[0].start, 10us);
  EXPECT_EQ(overlaid()[0].end, 40us);
  EXPECT_EQ(overlaid()[1], seen.entries[1]);
  // A copy in two pieces lasts from the start of the first to the end of the second.
  operations.insert(operations.begin(), {{}, zero + 35us, zero + 39us});
  EXPECT_EQ(overlaid()[0].length(), 35us);
  // A graph's operations are its commands, in the order of their starts.
  work.tasks[0].is_graph = true;
  seen.entries[1] = {.ref = {0, 1}, .kind = command_kind::kernel, .issued = 10us, .end = 50us};
  EXPECT_EQ(overlaid()[0].length(), 30us);
  EXPECT_EQ(overlaid()[1].length(), 4us);
  operations.pop_back();
  EXPECT_THROW(overlaid(), detail::tracing_error);
}

}  // namespace
}  // namespace dovetail::test
