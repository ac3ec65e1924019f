// What every policy must do, on the simulator and on a GPU.

#include "experiments/src/workbench/contract.hpp"

#include "dovetail/analysis/validity.hpp"
#include "dovetail/scheduler/internal/pieces.hpp"
#include "tests/support/gpu_test.hpp"
#include "tests/support/random_work.hpp"

namespace dovetail::test {
namespace {

class contract : public ::testing::TestWithParam<std::string> {};

TEST_P(contract, holds_on_random_workloads) {
  const policy_choice chosen = built_in_policies().choose(GetParam());
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    const workload work = random_workload(seed);
    const auto broken = experiments::find_broken_rule(work, random_machine(seed, work), chosen);
    ASSERT_FALSE(broken) << "seed " << seed << ": " << broken->rule << ": " << broken->cause;
  }
}

INSTANTIATE_TEST_SUITE_P(policies, contract, ::testing::ValuesIn(policies_under_contract()),
                         [](const auto& each) {
                           std::string name = each.param;
                           std::ranges::replace_if(
                               name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
                           return name;
                         });

TEST(the_contract, finds_a_plan_that_lost_work_or_a_dependency) {
  const workload work =
      tasks_from(R"({"name": "a", "h2d": 100, "divisible": true}, {"name": "b", "d2h": 8, "after": "a"})");
  const workload sound = schedule_for(work, machine_from("ideal"), "split:chunks=2").work;
  const auto flaw_after = [&](void (*change)(std::vector<task>&)) {
    workload planned = sound;
    change(planned.tasks);
    return detail::flaw_in_plan(work, planned).value_or("");
  };
  EXPECT_EQ(flaw_after([](auto&) {}), "");
  EXPECT_THAT(flaw_after([](auto& tasks) { tasks[0].commands[0].bytes.count -= 1; }),
              HasSubstr("do not add up"));
  EXPECT_THAT(flaw_after([](auto& tasks) { tasks[2].after.pop_back(); }), HasSubstr("lost a dependency"));
  EXPECT_THAT(flaw_after([](auto& tasks) { tasks.pop_back(); }), HasSubstr("not in the plan"));
}

TEST_F(on_gpu, every_policy_keeps_the_contract_live_and_replayed) {
  std::uint64_t seed = 0;
  for (const std::string& policy : policies_under_contract()) {
    for (int count = 0; count < 8; ++count, ++seed) {
      const workload work = random_workload(seed);
      const machine target = random_machine(seed, work);
      SCOPED_TRACE(policy + " with seed " + std::to_string(seed));
      schedule planned = schedule_for(work, target, policy);
      if (count % 4 == 3) planned = freeze(planned, predict(planned, target));
      const auto loaded = gpu().load(planned, target);
      EXPECT_EQ(loaded->verify(experiments::verification::every_byte), std::nullopt);
      EXPECT_THAT(find_violations(loaded->trace(1).at(0), planned.work, target, measured_rules), IsEmpty());
    }
  }
}

}  // namespace
}  // namespace dovetail::test
