// What every policy must do, on the simulator and on a GPU.

#include "experiments/src/workbench/contract.hpp"

#include "dovetail/analysis/validity.hpp"
#include "dovetail/kernels/detail/run_rooms.hpp"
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
    return detail::flaw_in_plan(work, planned, machine_from("ideal")).value_or("");
  };
  EXPECT_EQ(flaw_after([](auto&) {}), "");
  EXPECT_THAT(flaw_after([](auto& tasks) { tasks[0].commands[0].bytes.count -= 1; }),
              HasSubstr("do not add up"));
  EXPECT_THAT(flaw_after([](auto& tasks) { tasks[2].after.pop_back(); }), HasSubstr("lost a dependency"));
  EXPECT_THAT(flaw_after([](auto& tasks) { tasks.pop_back(); }), HasSubstr("not in the plan"));
}

TEST(the_contract, finds_a_plan_that_made_its_pieces_cheaper) {
  const machine target = machine_from("ideal");
  const auto flaw_after = [&](const std::string& tasks, const std::string& policy, void (*change)(task&)) {
    const workload work = resolve(tasks_from(tasks), target);
    workload planned = schedule_for(work, target, policy).work;
    EXPECT_EQ(detail::flaw_in_plan(work, planned, target), std::nullopt) << policy;
    std::ranges::for_each(planned.tasks, change);
    return detail::flaw_in_plan(work, planned, target).value_or("");
  };
  const std::string tiles = R"({"name": "a", "h2d": 1000, "kernel": "1ms", "cpu": "9ms", "divisible": true})";
  EXPECT_THAT(flaw_after(tiles, "split:chunks=2,cpu=0", [](task& piece) { piece.memory = byte_count{1}; }),
              HasSubstr("was altered"));
  EXPECT_THAT(
      flaw_after(tiles, "split:chunks=2,cpu=0", [](task& piece) { piece.commands.back().share = 0.5; }),
      HasSubstr("was altered"));
  EXPECT_THAT(flaw_after(tiles, "split:chunks=2,cpu=0.3,threads=1",
                         [](task& piece) { piece.commands.back().time /= detail::uses_gpu(piece) ? 2 : 1; }),
              HasSubstr("do not add up"));
  EXPECT_THAT(flaw_after(tiles, "split:chunks=2,cpu=0.3,threads=1",
                         [](task& piece) { piece.commands.back().time /= detail::uses_gpu(piece) ? 1 : 2; }),
              HasSubstr("was altered"));
  EXPECT_THAT(flaw_after(R"({"name": "j", "kernel": "1ms", "mergeable": true, "repeat": 2})", "merge:jobs=2",
                         [](task& launch) { launch.commands.back().time /= 2; }),
              HasSubstr("was altered"));
  EXPECT_THAT(
      flaw_after(R"({"name": "z", "kernel": "1us"}, {"name": "a", "commands": [{"kernel": "5ms", "id": "x"}]},
                            {"name": "b", "commands": [{"h2d": "3ms", "after": ["x"]}]})",
                 "in-order",
                 [](task& piece) {
                   if (!piece.waits.empty()) piece.waits[0].on = {0, 0};
                 }),
      HasSubstr("lost a dependency"));
}

TEST_F(on_gpu, every_policy_keeps_the_contract_live_and_replayed) {
  std::uint64_t seed = 0;
  for (const std::string& policy : policies_under_contract()) {
    for (int count = 0; count < 8; ++count, ++seed) {
      const workload work = random_workload(seed);
      machine target = random_machine(seed, work);
      if (std::ranges::any_of(work.tasks, detail::needs_fixed_addresses)) target.memory.reset();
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
