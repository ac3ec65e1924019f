#include "dovetail/experiments/ranking.hpp"

#include "dovetail/experiments/generators.hpp"
#include "dovetail/model/costs.hpp"
#include "tests/support/faulty_policies.hpp"
#include "tests/support/helpers.hpp"
#include "tests/support/simulated_testbed.hpp"

namespace dovetail::test {
namespace {

class a_ranking : public ::testing::Test {
protected:
  machine target = machine_from("h200");
  workload work = resolve(experiments::generate("mix:tasks=4", 1, target), target);
  policy_registry policies = built_in_policies();
  int openings = 0;
  experiments::gpu_opener open = [this] {
    ++openings;
    return std::make_unique<simulated_testbed>(target);
  };
};

// Without urgent tasks, orion keeps to one stream too.
const auto is_one_at_a_time = ::testing::AnyOf("serial", ::testing::StartsWith("orion"));

TEST_F(a_ranking, has_every_policy_and_variant_between_the_bound_and_serial) {
  const auto ranked = experiments::rank(work, target, policies, {.variants = {"in-order:streams=2"}});
  EXPECT_EQ(ranked.policies.size(), policies.all().size() + 1);
  EXPECT_TRUE(std::ranges::is_sorted(ranked.policies, {}, &experiments::ranked_policy::makespan));
  EXPECT_LE(ranked.lower_bound, ranked.policies.front().makespan());
  EXPECT_THAT(ranked.policies.back().policy, is_one_at_a_time);
  EXPECT_TRUE(ranked.faults.empty());
}

TEST_F(a_ranking, goes_on_without_an_untrusted_policy_that_hangs) {
  const auto ranked = experiments::rank(work, target, with_faulty_policy(),
                                        {.variants = {"faulty:fault=hang"},
                                         .untrusted = {"faulty"},
                                         .timeout = std::chrono::milliseconds{200}});
  EXPECT_THAT(ranked.faults,
              ::testing::Contains(AllOf(HasSubstr("faulty:fault=hang"), HasSubstr("did not end within"))));
  EXPECT_THAT(ranked.policies.back().policy, is_one_at_a_time);
}

TEST_F(a_ranking, reports_each_policy_and_each_repeat) {
  std::vector<std::string> steps;
  std::vector<std::size_t> repeats;
  static_cast<void>(experiments::rank_on_gpu(
      work, target, policies, open, {.on_step = [&](std::string_view step) { steps.emplace_back(step); }},
      {.repeats = 3,
       .on_repeat = [&](std::size_t done, std::size_t /*total*/) { repeats.push_back(done); }}));
  for (const policy_info& each : policies.all())
    EXPECT_THAT(steps, ::testing::Contains(HasSubstr(each.name)));
  EXPECT_THAT(repeats, ElementsAre(0, 1, 2, 3));
}

TEST_F(a_ranking, opens_the_gpu_only_for_good_input) {
  EXPECT_THROW(
      static_cast<void>(experiments::rank_on_gpu(work, target, policies, open, {.variants = {"reorde"}})),
      input_error);
  EXPECT_EQ(openings, 0);
  const auto ranked = experiments::rank_on_gpu(work, target, policies, open, {}, {.repeats = 3});
  EXPECT_EQ(openings, 1);
  EXPECT_EQ(ranked.policies.front().measured.value().record.repeats.size(), 3U);
  EXPECT_THROW(static_cast<void>(experiments::rank_on_gpu(work, target, policies, open, {}, {.repeats = 0})),
               input_error);
}

}  // namespace
}  // namespace dovetail::test
