// Policies on several devices.

#include <set>

#include "dovetail/analysis/validity.hpp"
#include "dovetail/experiments/generators.hpp"
#include "dovetail/experiments/testbed.hpp"
#include "dovetail/kernels/detail/run_rooms.hpp"
#include "dovetail/model/costs.hpp"
#include "experiments/src/workbench/contract.hpp"
#include "tests/support/helpers.hpp"
#include "tests/support/random_work.hpp"

namespace dovetail::test {
namespace {

std::size_t devices_computing(const timeline& run) {
  std::set<device_id> used;
  for (const timeline_entry& each : run.entries) {
    if (each.kind == command_kind::kernel) used.insert(each.device);
  }
  return used.size();
}

workload some_workload(std::uint64_t seed) {
  return seed % 2 == 0 ? random_workload(seed) : experiments::random_workload_with_buffers(seed);
}

TEST(every_policy, keeps_the_contract_on_several_devices) {
  std::uint64_t seed = 0;
  for (const std::string& policy : policies_under_contract()) {
    const policy_choice chosen = built_in_policies().choose(policy);
    std::size_t declined = 0;
    for (int count = 0; count < 100; ++count, ++seed) {
      workload work = some_workload(seed);
      machine target = random_machine(seed, work);
      experiments::add_random_devices(seed, work, target);
      try {
        const auto broken = experiments::find_broken_rule(work, target, chosen);
        ASSERT_FALSE(broken) << policy << " with seed " << seed << ": " << broken->rule << ": "
                             << broken->cause;
      } catch (const input_error&) {
        ++declined;  // The memory is too small for the tasks that must run together.
      }
    }
    EXPECT_LT(declined, 10U) << policy;
  }
}

TEST(the_policies_that_place, use_all_devices) {
  const machine target = machine_from(R"({"base": "ideal", "devices": 4, "peer": {"bandwidth": "50 GB/s"}})");
  const workload product = experiments::generate("matmul:tiles=4,gpu=1TFLOPS", 0, target);
  const duration on_one = simulate(product, machine_from("ideal"), "dmdas").makespan;
  for (const char* policy : {"heft", "dmdas", "darts", "steal", "auto:budget=50evals"}) {
    const timeline run = simulate(product, target, policy);
    EXPECT_EQ(devices_computing(run), 4U) << policy;
    EXPECT_LT(run.makespan, on_one / 3) << policy;
  }
  const workload one = tasks_from(R"({"h2d": "4 ms", "kernel": "8 ms", "d2h": "4 ms", "divisible": true})");
  EXPECT_EQ(devices_computing(simulate(one, target, "split")), 4U);
}

TEST(the_policies_that_place, give_a_slow_device_less) {
  const machine target = machine_from(R"({"base": "ideal", "devices": [{}, {"speed": 0.25}]})");
  const workload work = tasks_from(R"({"kernel": "1 ms", "repeat": 10})");
  for (const char* policy : {"heft", "dmdas", "auto:budget=50evals"})
    EXPECT_EQ(simulate(work, target, policy).makespan, 8ms) << policy;
  EXPECT_EQ(simulate(work, target, "steal").makespan, 12ms);  // The slow one takes a task ahead.
  EXPECT_LE(lower_bound(resolve(work, target), target), 8ms);
}

TEST(a_policy_that_knows_no_devices, runs_on_all_of_them) {
  const machine target = with_devices(machine_from("ideal"), 3);
  const policy_choice plain{"plain", [] { return std::make_unique<policy>(); }};
  const workload work = resolve(tasks_from(R"({"h2d": "1 ms", "kernel": "2 ms", "repeat": 6})"), target);
  EXPECT_EQ(predict(make_schedule(work, target, plain), target).makespan, 5ms);
}

TEST(every_policy, runs_like_tasks_on_four_devices_as_fast_as_a_quarter_of_them_on_one) {
  const machine one = machine_from("ideal");
  const auto jobs = [](int count) {
    return tasks_from(R"({"h2d": "1 ms", "kernel": "1 ms", "d2h": "1 ms", "repeat": )" +
                      std::to_string(count) + "}");
  };
  for (const std::string& policy : policies_under_contract()) {
    if (policy.find("exact") != std::string::npos) continue;  // It takes at most ten tasks.
    EXPECT_LE(simulate(jobs(16), with_devices(one, 4), policy).makespan,
              simulate(jobs(4), one, policy).makespan)
        << policy;
  }
}

TEST(clockwork, takes_on_as_many_requests_as_all_devices_can_serve) {
  const workload requests = tasks_from(R"({"kernel": "1 ms", "deadline": "1.5 ms", "repeat": 6})");
  const timeline run = simulate(requests, with_devices(machine_from("ideal"), 4), "clockwork");
  EXPECT_EQ(std::ranges::count(run.entries, command_kind::kernel, &timeline_entry::kind), 4);
  EXPECT_EQ(run.makespan, 1ms);
}

TEST(a_task_that_nobody_places, keeps_off_a_busy_switch) {
  const machine target = machine_from(R"({"base": "ideal", "devices": 4, "links": [
      {"devices": [0, 1], "bandwidth": "10 GB/s"}, {"devices": [2, 3], "bandwidth": "10 GB/s"}]})");
  EXPECT_EQ(simulate(tasks_from(R"({"h2d": "100 MB", "kernel": "1 ms", "repeat": 2})"), target, "in-order")
                .makespan,
            11ms);
}

TEST(a_buffer, comes_from_the_host_if_a_peer_is_slow_to_start) {
  const machine target = machine_from(
      R"({"base": "ideal", "devices": 2, "peer": {"bandwidth": "50 GB/s", "latency": "100 ms"}})");
  workload work = tasks_from(
      R"({"name": "a", "kernel": "1 ms", "device": 0}, {"kernel": "1 ms", "device": 1, "after": ["a"]})");
  work.buffers.push_back({.name = "table", .size = {100'000'000}});
  for (task& each : work.tasks) each.accesses = {{0}};
  EXPECT_EQ(simulate(work, target, "in-order").makespan, 12ms);
}

TEST(what_a_kernel_sends, counts_in_the_bound_and_needs_another_device) {
  const machine target = machine_from(R"({"base": "ideal", "devices": 2, "peer": {"bandwidth": "10 GB/s"}})");
  const auto sender = [&](const std::string& pin) {
    return resolve(tasks_from(R"({"commands": [{"kernel": "1 ms", "sends": "100 MB", "to": 1}])" + pin + "}"),
                   target);
  };
  EXPECT_EQ(lower_bound(sender(R"(, "device": 0)"), target), 10ms);
  for (const char* pin : {"", R"(, "device": 1)"})
    EXPECT_THAT(message_of([&] { sender(pin); }), ::testing::HasSubstr("other than that"));
}

TEST(the_bound, knows_of_shared_links) {
  const machine target =
      machine_from(R"({"base": "ideal", "devices": 4, "links": [{"bandwidth": "20 GB/s"}]})");
  EXPECT_EQ(lower_bound(resolve(tasks_from(R"({"h2d": "10 MB", "repeat": 8})"), target), target), 4ms);
}

void expect_outputs_to_verify(experiments::testbed& gpu, std::size_t parts) {
  std::uint64_t seed = 0;
  for (const std::string& policy : policies_under_contract()) {
    for (int count = 0; count < 4; ++count, ++seed) {
      workload work = some_workload(seed);
      machine target = random_machine(seed, work);
      const std::optional<byte_count> memory = target.memory;
      target = in_parts(std::move(target), parts);
      target.memory = std::ranges::any_of(work.tasks, detail::needs_fixed_addresses) ? std::nullopt : memory;
      if (seed % 3 == 0) target.peer.reset();
      for (task& each : work.tasks) {
        if (each.stream == default_stream) each.stream.reset();
      }
      SCOPED_TRACE(policy + " with seed " + std::to_string(seed));
      const schedule planned = schedule_for(work, target, policy);
      const auto loaded = gpu.load(planned, target);
      EXPECT_EQ(loaded->verify(experiments::verification::every_byte), std::nullopt);
      if (count > 1) continue;
      EXPECT_THAT(find_violations(loaded->trace(1).at(0), planned.work, target, measured_rules), IsEmpty());
    }
  }
}

class on_parts_of_a_gpu : public ::testing::TestWithParam<unsigned> {};

TEST_P(on_parts_of_a_gpu, outputs_verify_under_every_policy) {
  std::unique_ptr<experiments::testbed> gpu;
  try {
    gpu = experiments::open_gpus(1, {.parts = GetParam()});
  } catch (const no_gpu_error& error) {
    GTEST_SKIP() << "no GPU: " << error.what();
  }
  expect_outputs_to_verify(*gpu, GetParam());
}

INSTANTIATE_TEST_SUITE_P(two_and_four, on_parts_of_a_gpu, ::testing::Values(2U, 4U));

}  // namespace
}  // namespace dovetail::test
