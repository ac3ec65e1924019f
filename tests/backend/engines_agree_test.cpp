// The two clocks under the same rules, command by command.

#include <algorithm>

#include "dovetail/analysis/validity.hpp"
#include "dovetail/experiments/shipped.hpp"
#include "dovetail/model/detail/native_clock.hpp"
#include "dovetail/model/detail/routed_flows.hpp"
#include "dovetail/model/detail/shared_flows.hpp"
#include "dovetail/scheduler/internal/prediction.hpp"
#include "tests/support/buffer_checker.hpp"
#include "tests/support/odd_machine.hpp"
#include "tests/support/random_work.hpp"
#include "tests/support/simgrid_test.hpp"

namespace dovetail::test {
namespace {

constexpr std::uint64_t seeds = 300;

void expect_near(duration seen, duration wanted, std::string_view what) {
  EXPECT_NEAR(to_us(seen), to_us(wanted), 1e-6 * to_us(wanted)) << what;
}

void expect_agreement(const detail::clock_source& clocks, const workload& work, const machine& target,
                      const std::string& policy) {
  const schedule planned = schedule_for(work, target, policy);
  const timeline wanted = predict(planned, target);
  const timeline seen = detail::predict_on(clocks, planned, target);
  EXPECT_THAT(find_violations(seen, planned.work, target), IsEmpty());
  ASSERT_EQ(seen.entries.size(), wanted.entries.size());
  for (std::size_t at = 0; at < seen.entries.size() && !::testing::Test::HasFailure(); ++at) {
    const timeline_entry& one = seen.entries[at];
    const timeline_entry& other = wanted.entries[at];
    const std::string name = describe(planned.work.tasks[other.ref.task], other.ref.index);
    EXPECT_TRUE(one.ref == other.ref && one.stream == other.stream) << name;
    expect_near(one.issued, other.issued, name);
    expect_near(one.start, other.start, name);
    expect_near(one.end, other.end, name);
  }
  expect_near(seen.makespan, wanted.makespan, "the makespan");
  if (::testing::Test::HasFailure())
    ADD_FAILURE() << policy << " on " << work.origin << ":\n" << to_json(work) << to_json(target);
}

/// Several random workloads at once, so that copies and kernels meet all the time.
workload crowded_workload(std::uint64_t seed) {
  workload all{.origin = "crowd " + std::to_string(seed)};
  for (std::uint64_t part = 0; part < 3; ++part) {
    const task_id first = all.tasks.size();
    for (task& each : random_workload(3 * seed + part).tasks) {
      each.name += "-" + std::to_string(part);
      for (task_id& earlier : each.after) earlier += first;
      for (event_wait& wait : each.waits) wait.on.task += first;
      all.tasks.push_back(std::move(each));
    }
  }
  return all;
}

/// The native clock, giving what ended at one moment in the opposite order.
template <typename Flows>
class contrary_clock final : public detail::simulation_clock {
public:
  explicit contrary_clock(Flows flows) : inner_(std::move(flows)) {}

  [[nodiscard]] duration now() const override { return inner_.now(); }
  void set_timer(duration when, detail::clock_tag name) override { inner_.set_timer(when, name); }
  void start_transfer(const detail::transfer& work) override { inner_.start_transfer(work); }
  void start_traffic(const detail::traffic& work) override { inner_.start_traffic(work); }
  void slow_link(double factor) override { inner_.slow_link(factor); }
  bool advance(duration limit, std::vector<detail::clock_tag>& ended) override {
    const bool has_moved = inner_.advance(limit, ended);
    std::ranges::reverse(ended);
    return has_moved;
  }

private:
  detail::native_clock<Flows> inner_;
};

TEST(rules, do_not_depend_on_the_order_of_what_ends_together) {
  const detail::clock_source contrary =
      [](const detail::clock_resources& resources) -> std::unique_ptr<detail::simulation_clock> {
    if (resources.routes)
      return std::make_unique<contrary_clock<detail::routed_flows>>(detail::routed_flows(resources));
    return std::make_unique<contrary_clock<detail::shared_flows>>(detail::shared_flows(resources.copy_draw));
  };
  const std::vector<std::string> policies = policies_under_contract();
  for (std::uint64_t seed = 0; seed < 10 * seeds && !HasFailure(); ++seed)
    expect_agreement(contrary, random_workload(seed), odd_machine(seed), policies[seed % policies.size()]);
}

class engines_agree : public on_simgrid, public ::testing::WithParamInterface<std::string> {};

TEST_P(engines_agree, on_every_shipped_machine) {
  for (const auto& [name, text] : experiments::shipped_machines()) {
    machine target = machine_from(name);
    target.kernels.merge(machine_from("ideal").kernels);  // The papers' machines lack costs for most.
    for (std::uint64_t seed = 0; seed < seeds / 5 && !HasFailure(); ++seed)
      expect_agreement(clocks, random_workload(seed), target, GetParam());
  }
}

TEST_P(engines_agree, when_memory_is_short) {
  for (std::uint64_t seed = 0; seed < seeds / 5 && !HasFailure(); ++seed) {
    const workload work = random_workload(seed);
    expect_agreement(clocks, work, random_machine(seed, work), GetParam());
  }
}

TEST_P(engines_agree, and_give_each_task_the_right_version_of_its_buffers) {
  for (std::uint64_t seed = 0; seed < seeds / 10 && !HasFailure(); ++seed) {
    workload work = experiments::random_workload_with_buffers(seed);
    for (task& each : work.tasks) {
      each.divisible = each.mergeable = false;
      if (!each.use) each.commands.push_back({.kind = command_kind::kernel, .time = 10us});
    }
    const machine target = random_machine(seed, work);
    expect_agreement(clocks, work, target, GetParam());
    const schedule planned = schedule_for(work, target, GetParam());
    for (const timeline& run : {predict(planned, target), detail::predict_on(clocks, planned, target)})
      EXPECT_EQ(buffer_checker(work, run).first_fault(target.memory.value_or(byte_count{UINT64_MAX})), "")
          << "seed " << seed;
  }
}

TEST_P(engines_agree, on_machines_with_every_rule) {
  const bool takes_few_tasks = GetParam().ends_with("exact");
  for (std::uint64_t seed = 0; seed < seeds && !HasFailure(); ++seed) {
    const workload work = takes_few_tasks || seed % 2 == 0 ? random_workload(seed) : crowded_workload(seed);
    expect_agreement(clocks, work, odd_machine(seed), GetParam());
  }
}

TEST_P(engines_agree, on_several_devices_behind_shared_links) {
  for (std::uint64_t seed = 0; seed < seeds / 5 && !HasFailure(); ++seed) {
    workload work = seed % 2 == 0                   ? experiments::random_workload_with_buffers(seed)
                    : GetParam().ends_with("exact") ? random_workload(seed)
                                                    : crowded_workload(seed);
    machine target = odd_machine(seed);
    experiments::add_random_devices(seed, work, target);
    expect_agreement(clocks, work, target, GetParam());
  }
}

INSTANTIATE_TEST_SUITE_P(policies, engines_agree, ::testing::ValuesIn(policies_under_contract()),
                         [](const auto& each) {
                           std::string name = each.param;
                           std::ranges::replace_if(
                               name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
                           return name;
                         });

TEST_F(on_simgrid, noisy_samples_are_those_of_the_native_engine) {
  for (std::uint64_t seed = 0; seed < seeds / 5; ++seed) {
    const machine target = odd_machine(seed);
    const schedule planned = schedule_for(crowded_workload(seed), target, "in-order");
    const std::vector<duration> seen = detail::sample_makespans(clocks, planned, target, 5, seed);
    const std::vector<duration> wanted = detail::sample_makespans({}, planned, target, 5, seed);
    for (std::size_t at = 0; at < wanted.size(); ++at) expect_near(seen.at(at), wanted[at], target.name);
  }
}

TEST_F(on_simgrid, days_of_simulated_time_agree) {
  const workload work = tasks_from(R"(
      {"name": "long", "repeat": 12, "h2d": "3000 s", "kernel": "2000 s", "bound": "memory", "d2h": "2500 s"},
      {"name": "short", "repeat": 40, "period": "900 s", "h2d": "3 MB", "kernel": "7 us", "d2h": "1 MB"})");
  for (std::uint64_t seed = 0; seed < 20 && !HasFailure(); ++seed)
    expect_agreement(clocks, work, odd_machine(seed), "in-order:streams=16");
}

}  // namespace
}  // namespace dovetail::test
