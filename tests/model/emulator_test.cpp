#include "dovetail/model/internal/emulator.hpp"

#include "dovetail/analysis/validity.hpp"
#include "tests/support/command_line.hpp"
#include "tests/support/random_work.hpp"
#include "tests/support/simulated_testbed.hpp"

namespace dovetail::test {
namespace {

// The rules are imposed on a machine that lacks them, so each of these would be quicker without.
TEST(emulator, makes_two_copy_engines_give_the_times_of_one_queue) {
  const std::vector<std::tuple<std::string, std::string, double>> rows{
      {"four-jobs", "in-order:streams=4", 12'000},
      {"four-jobs", "in-order:streams=4,issue=breadth", 8'000},
      {"long-kernels", "in-order:streams=2", 24'000},
      {"long-kernels", "priority:streams=2", 18'000},
      {"ready-first", "in-order", 7'000},
      {"half-kernels", "in-order", 3'200}};
  for (const auto& [name, policy, makespan] : rows) {
    const outcome done =
        dovetail({"run", "tests/data/pitfalls/" + name + ".json", "--machine", "ideal", "--policy", policy,
                  "--emulate", "ideal-one-queue", "--repeats", "1", "--json"},
                 [](std::uint64_t, const gpu_list&) {
                   return std::make_unique<simulated_testbed>(machine_from("ideal"));
                 });
    ASSERT_EQ(done.status, 0) << done.err;
    EXPECT_EQ(done.json().at("measured_us"), makespan) << name;
    EXPECT_EQ(done.json().at("predicted_us"), makespan) << name;
  }
}

TEST(emulator, each_strict_queue_starts_its_commands_in_issue_order) {
  const machine card = machine_from("ideal");
  const machine strict = detail::with_queues_of(machine_from("ideal-one-queue"), card);
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    workload work = random_workload(seed);
    for (task& each : work.tasks) {
      if (each.stream == default_stream) each.stream.reset();  // What holds those up is no event.
      each.is_graph = false;
    }
    for (const char* policy : {"in-order", "in-order:issue=breadth", "priority", "split"}) {
      schedule planned = schedule_for(work, strict, policy);
      planned.emulated = strict;
      const timeline run = predict(planned, card);
      EXPECT_THAT(find_violations(run, planned.work, strict), IsEmpty()) << seed << policy;
      std::vector<duration> last_start(run.engines.size());
      for (const timeline_entry& entry : run.entries) {
        if (runs_on_gpu(entry.kind)) {
          EXPECT_LE(std::exchange(last_start[entry.engine], entry.start), entry.start) << seed << policy;
        }
      }
    }
  }
}

TEST(emulator, refuses_a_graph) {
  const machine card = machine_from("ideal");
  const machine strict = detail::with_queues_of(machine_from("ideal-one-queue"), card);
  schedule planned =
      schedule_for(tasks_from(R"({"h2d": 64, "kernel": "5 us", "graph": true})"), strict, "in-order");
  planned.emulated = strict;
  EXPECT_THAT([&] { static_cast<void>(predict(planned, card)); },
              ::testing::ThrowsMessage<input_error>(HasSubstr("cannot be emulated for a graph")));
}

TEST(emulator, refuses_rules_that_events_cannot_impose) {
  const machine card = machine_from("h200");
  EXPECT_THAT(message_of([&] { static_cast<void>(detail::with_queues_of(machine_from("ideal"), card)); }),
              HasSubstr("there is no order to impose"));
  machine joined = machine_from("ideal-one-queue");
  joined.engines.front().queues = 0;
  EXPECT_THAT(message_of([&] { static_cast<void>(detail::with_queues_of(joined, card)); }),
              HasSubstr(R"(engine "copy" joins several)"));
}

}  // namespace
}  // namespace dovetail::test
