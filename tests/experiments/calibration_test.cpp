#include "dovetail/experiments/calibration.hpp"

#include "dovetail/analysis/comparison.hpp"
#include "dovetail/analysis/internal/statistics.hpp"
#include "experiments/src/validation/classes.hpp"
#include "tests/support/gpu_test.hpp"
#include "tests/support/simulated_testbed.hpp"

namespace dovetail::test {
namespace {

constexpr std::string_view hidden_machine = R"({
  "h2d": {"bandwidth": "24 GB/s", "duplex_bandwidth": "17 GB/s", "pageable_bandwidth": "6 GB/s", "latency": "3 us",
          "small_up_to": "24 KiB", "small_latency": "1 us", "staged_up_to": "1 MiB", "pageable_call": "3 us"},
  "d2h": {"bandwidth": "26 GB/s", "duplex_bandwidth": "23 GB/s", "pageable_bandwidth": "9 GB/s", "latency": "2 us",
          "pageable_call": "6 us", "row_overheads": {"1 KiB": 128, "4 KiB": 512}},
  "device_bandwidth": "400 GB/s", "memory": "16 GB", "memory_contention": 0.02, "shortest_kernel": "0.9 us",
  "host": {"launch": "5 us", "copy": "2 us", "wait": "0.5 us", "reaction": "4 us", "poll": "0.75 us",
           "engine_change": "1.5 us", "default_stream": "2.5 us", "first_call": "7 us", "sync": "2 us"},
  "engines": [{"name": "h2d", "runs": ["h2d"], "queues": 4, "takes_turns": true, "gap": "1.5 us", "wait_gap": "2 us",
               "switch_gap": "3 us", "handoff": "6 us", "stream_handoff": "4 us", "peer_handoff": "5 us", "start": "2.5 us"},
              {"name": "compute", "runs": ["kernel", "memset", "d2d"], "queues": 8, "most_at_once": 32, "runs_waves": true, "gap": "1 us", "wait_gap": "3 us",
               "switch_gap": "0.5 us", "handoff": "8 us", "stream_handoff": "9 us", "peer_handoff": "4 us", "start": "3.5 us"},
              {"name": "d2h", "runs": ["d2h"], "queues": 3, "gap": "1.25 us", "wait_gap": "1.75 us",
               "switch_gap": "4 us", "handoff": "7 us", "stream_handoff": "5 us", "peer_handoff": "6 us", "start": "1.5 us"},
              {"name": "cpu", "runs": ["cpu"], "slots": 6}],
  "memory_bandwidth": "900 GB/s", "saturating_share": 0.4, "multiprocessors": 40, "base": "ideal",
  "kernels": {"vector-add": {"gpu_fixed": "3 us", "gpu_per_second": 5e10, "cpu_fixed": "2 us", "cpu_per_second": 1e9, "all_cpu_per_second": 4e9,
                             "cpu_slowdown": 1.1, "all_cpu_slowdown": 1.4, "copy_slowdown": 1.2},
              "transpose": {"ragged_slowdown": 1.3, "ragged_rows": 80},
              "matmul": {"gpu_fixed": "4 us", "gpu_per_second": 3e12}}})";

machine calibrate_quietly(experiments::testbed& gpu) { return experiments::calibrate(gpu); }

std::vector<double> parameters_of(const machine& target) {
  const host_costs& host = target.host;
  const kernel_cost& add = target.kernels.at("vector-add");
  std::vector<double> all{
      to_us(host.launch),   to_us(host.copy),       to_us(host.wait),
      to_us(host.reaction), to_us(add.gpu_fixed),   add.gpu_per_second,
      add.cpu_per_second,   add.all_cpu_per_second, target.device_bandwidth.bytes_per_second};
  all.insert(all.end(), {to_us(add.cpu_fixed), add.cpu_slowdown, add.all_cpu_slowdown, add.copy_slowdown,
                         target.saturating_share, traffic_rate(target, 1).bytes_per_second,
                         static_cast<double>(target.d2h.load_of({.rows = 1, .bytes = {3000}}).count - 3000)});
  for (const auto& [name, cost] : target.kernels)
    all.insert(all.end(), {cost.gpu_per_second, cost.cpu_per_second, cost.ragged_slowdown, cost.ragged_rows});
  for (const link_direction& link : {target.h2d, target.d2h}) {
    all.insert(all.end(), {link.alone.bytes_per_second, link.duplex.value_or(link.alone).bytes_per_second,
                           link.pageable.value_or(link.alone).bytes_per_second, to_us(link.latency),
                           to_us(link.pageable_call), static_cast<double>(link.small_up_to.count),
                           static_cast<double>(link.staged_up_to.count)});
  }
  all.insert(all.end(), {to_us(host.poll), to_us(host.engine_change), to_us(host.default_stream),
                         to_us(host.first_call), to_us(host.sync), to_us(target.h2d.small_latency),
                         target.memory_contention.value_or(0), to_us(target.shortest_kernel)});
  for (const engine& unit : target.engines) {
    all.insert(all.end(), {to_us(unit.gap), to_us(unit.wait_gap.value_or(unit.gap)),
                           to_us(unit.switch_gap.value_or(unit.gap)), to_us(unit.handoff),
                           to_us(unit.stream_handoff.value_or(unit.handoff)), to_us(unit.peer_handoff),
                           to_us(unit.start), 1.0 * unit.queues, 1.0 * unit.most_at_once.value_or(0)});
    all.insert(all.end(), {unit.takes_turns ? 1.0 : 0, unit.runs_waves ? 1.0 : 0});
  }
  return all;
}

void expect_within_a_percent(const machine& fitted, const machine& truth) {
  const std::vector<double> found = parameters_of(fitted);
  const std::vector<double> expected = parameters_of(truth);
  ASSERT_EQ(found.size(), expected.size()) << to_json(fitted);
  for (std::size_t at = 0; at < found.size(); ++at)
    EXPECT_NEAR(found[at], expected[at], expected[at] / 100) << at;
  EXPECT_FALSE(::testing::Test::HasFailure()) << to_json(fitted);
}

TEST(calibration, recovers_every_parameter_of_a_hidden_machine) {
  simulated_testbed gpu(machine_from(hidden_machine));
  const machine fitted = calibrate_quietly(gpu);
  expect_within_a_percent(fitted, gpu.truth);
  EXPECT_EQ(fitted.memory, gpu.truth.memory);
  EXPECT_EQ(cpu_threads(fitted), 6U);
}

// These costs hide behind each other, so that several sets of them keep the same pace.
TEST(calibration, finds_costs_of_a_busy_link_that_predict_other_work) {
  simulated_testbed gpu(machine_from(hidden_machine));
  for (engine& unit : std::span(gpu.truth.engines).first(3))
    std::tie(unit.busy_gap, unit.busy_handoff) = std::pair(2us, 3us);
  const machine fitted = calibrate_quietly(gpu);
  const auto median_error_of = [&](const machine& believed) {
    std::vector<double> errors;
    for (std::size_t number = 0; number < 20; ++number) {
      const detail::trial fine = experiments::draw_trial(gpu.truth, 0, 1, number);
      const schedule planned = experiments::schedule_of(fine, fine.runs.front(), gpu.truth);
      errors.push_back(
          std::abs(error_percent(predict(planned, believed).makespan, predict(planned, gpu.truth).makespan)));
    }
    return detail::median(errors);
  };
  EXPECT_LT(median_error_of(fitted), 1);
  EXPECT_GT(median_error_of(machine_from(hidden_machine)), 3);
}

TEST(calibration, recovers_how_much_later_a_new_command_starts_on_a_busy_link) {
  simulated_testbed gpu(machine_from(hidden_machine));
  for (engine& unit : std::span(gpu.truth.engines).first(3)) unit.busy_start = 8us;
  const machine fitted = calibrate_quietly(gpu);
  for (const engine& unit : std::span(fitted.engines).first(3))
    EXPECT_NEAR(to_us(unit.busy_start), 8, 0.4) << unit.name;
}

TEST(calibration, recovers_the_costs_of_plain_programs_graphs_threads_and_batches) {
  simulated_testbed gpu(machine_from(hidden_machine));
  machine& truth = gpu.truth;
  truth.host.record = 1'500ns;
  truth.host.graph = 3us;
  truth.host.thread_contention = 0.4;
  truth.host.thread_resume = 4us;
  truth.host.cpu_call = 800ns;
  truth.h2d.piece_call = 300ns;
  truth.h2d.piece_overhead = kibibytes(16);
  engine& compute = truth.engines[engine_for(truth, command_kind::kernel)];
  compute.bare_gap = 600ns;
  compute.graph_gap = 250ns;
  const machine fitted = calibrate_quietly(gpu);
  const auto new_costs = [](const machine& target) {
    const engine& unit = target.engines[engine_for(target, command_kind::kernel)];
    return std::array{to_us(target.host.record),
                      to_us(target.host.graph.value_or(0us)),
                      target.host.thread_contention,
                      to_us(target.host.thread_resume),
                      to_us(target.host.cpu_call),
                      to_us(target.h2d.piece_call),
                      static_cast<double>(target.h2d.piece_overhead.count),
                      to_us(unit.bare_gap.value_or(0us)),
                      to_us(unit.graph_gap)};
  };
  for (std::size_t at = 0; at < new_costs(truth).size(); ++at)
    EXPECT_NEAR(new_costs(fitted).at(at), new_costs(truth).at(at), 0.05 * new_costs(truth).at(at)) << at;
}

TEST(calibration, is_not_moved_by_stalls) {
  simulated_testbed gpu(machine_from(hidden_machine));
  int runs = 0;
  gpu.disturb = [&](timeline& run) {
    if (++runs % 7 != 0) return;
    for (timeline_entry& entry : std::span(run.entries).subspan(run.entries.size() / 2)) {
      entry.issued += 50ms;
      entry.end += 50ms;
    }
    run.makespan += 50ms;
  };
  expect_within_a_percent(calibrate_quietly(gpu), gpu.truth);
}

TEST(calibration, gives_a_card_with_one_copy_engine_one) {
  simulated_testbed gpu(machine_from("ideal-one-queue"));
  const machine fitted = calibrate_quietly(gpu);
  EXPECT_EQ(engine_for(fitted, command_kind::h2d), engine_for(fitted, command_kind::d2h));
  EXPECT_EQ(fitted.h2d.duplex, std::nullopt);
  EXPECT_NEAR(fitted.d2h.alone.bytes_per_second, 1e10, 1e7);
}

}  // namespace
}  // namespace dovetail::test
