#include "dovetail/model/internal/lane_simulator.hpp"

#include <numeric>

#include "dovetail/model/costs.hpp"
#include "dovetail/model/internal/seeded_random.hpp"
#include "tests/support/helpers.hpp"

namespace dovetail::test {
namespace {

/// Mostly round, so that many events coincide, and sometimes 0.
duration random_span(detail::seeded_random& random, duration unit) {
  return random.one_in(4) ? duration(random.below(4 * unit.count()))
                          : unit * static_cast<int>(random.below(4));
}

machine random_lane_machine(detail::seeded_random& random) {
  machine target = machine_from(random.one_in(2) ? "ideal" : "h200");
  if (random.one_in(3)) return target;
  for (link_direction* link : {&target.h2d, &target.d2h}) {
    link->latency = random_span(random, 5us);
    link->duplex = bandwidth{link->alone.bytes_per_second / static_cast<double>(1 + random.below(3))};
  }
  for (engine& unit : target.engines) {
    for (duration* delay :
         {&unit.gap, &unit.handoff, &unit.busy_gap, &unit.busy_handoff, &unit.start, &unit.busy_start})
      *delay = random_span(random, 5us);
    if (random.one_in(2)) unit.wait_gap = random_span(random, 5us);
  }
  host_costs& host = target.host;
  for (duration* cost : {&host.launch, &host.copy, &host.wait, &host.reaction, &host.poll, &host.first_call})
    *cost = random_span(random, 5us);
  if (random.one_in(2)) target.memory_contention = 0.125;
  std::ranges::reverse(target.engines);
  return target;
}

workload random_lane_work(detail::seeded_random& random) {
  workload work{.origin = "random"};
  for (task_id id = 0, count = 1 + random.below(12); id < count; ++id) {
    task& added = work.tasks.emplace_back(task{.name = "t" + std::to_string(id)});
    for (std::size_t left = 1 + random.below(4); left > 0; --left) {
      command& what =
          added.commands.emplace_back(command{.kind = static_cast<command_kind>(random.below(5))});
      if (what.kind == command_kind::kernel) {
        what.time = random_span(random, 20us);
        what.share = random.one_in(3) ? 0.3 : 1;
        what.memory_bound = random.one_in(3);
      } else {
        what.bytes = {100'000 * (1 + random.below(4))};
      }
    }
    if (id > 0 && random.one_in(3)) added.after = {random.below(id)};
    if (id > 0 && random.one_in(3))
      added.waits = {
          {static_cast<std::uint32_t>(random.below(added.commands.size())), {random.below(id), 0}}};
  }
  return work;
}

std::optional<detail::lane_simulator::outcome> run_on_lanes(const workload& work, const machine& target) {
  const detail::machine_graph graph(target);
  auto lanes = detail::lane_simulator::of(work, graph);
  std::vector<task_id> order(work.tasks.size());
  std::iota(order.begin(), order.end(), task_id{0});
  return lanes ? lanes->run(order) : std::nullopt;
}

TEST(the_lane_simulator, gives_the_times_of_the_whole_simulator_to_the_picosecond) {
  const policy_choice plain{"plain", [] { return std::make_unique<policy>(); }};
  for (std::uint64_t seed = 0; seed < 2'000; ++seed) {
    detail::seeded_random random(seed);
    const machine target = random_lane_machine(random);
    const schedule planned = make_schedule(resolve(random_lane_work(random), target), target, plain);
    const timeline checked = predict(planned, target);
    const auto quick = run_on_lanes(planned.work, target);
    ASSERT_TRUE(quick) << seed;
    ASSERT_EQ(quick->makespan.count(), checked.makespan.count()) << seed;
    double sum_us = 0;
    for (const timeline_entry& each : checked.entries) sum_us += to_us(each.end);
    ASSERT_NEAR(quick->sum_of_ends_us, sum_us, 1e-7) << seed;
  }
}

TEST(the_lane_simulator, leaves_what_would_hold_the_host_or_leave_the_lanes_to_the_whole_simulator) {
  const machine target = machine_from(R"({"base": "h200", "memory": "1 GB"})");
  const auto runs = [&](std::string_view tasks) {
    return run_on_lanes(resolve(tasks_from(tasks), target), target).has_value();
  };
  EXPECT_TRUE(runs(R"({"h2d": "600 MB", "kernel": "1 ms"})"));
  for (const char* tasks :
       {R"({"h2d": "600 MB", "repeat": 2})", R"({"h2d": "10 MB", "pageable": true})", R"({"h2d": "4 B"})",
        R"({"kernel": "1 ms", "arrival": "1 us"})", R"({"commands": [{"host": "1 ms"}]})",
        R"({"kernel": "1 ms", "after": "b"}, {"name": "b", "kernel": "1 ms"})"})
    EXPECT_FALSE(runs(tasks)) << tasks;
}

}  // namespace
}  // namespace dovetail::test
