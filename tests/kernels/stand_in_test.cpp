#include "dovetail/kernels/detail/stand_in.hpp"

#include "dovetail/kernels/detail/layout.hpp"
#include "dovetail/model/internal/seeded_random.hpp"
#include "tests/support/helpers.hpp"

namespace dovetail::test {
namespace {

TEST(stand_in, the_shortcut_agrees_with_the_work) {
  for (const std::uint64_t steps : {0, 1, 2, 31, 1'000'003})
    EXPECT_EQ(detail::jump_chain(7, steps), detail::run_chain(7, steps));
}

TEST(stand_in, its_result_depends_on_its_input_and_on_its_work) {
  const task work = tasks_from(R"({"h2d": 4000, "kernel": "1 us", "d2h": 402})").tasks.at(0);
  const auto result_with = [&](std::size_t changed_byte, std::uint64_t steps) {
    std::vector<std::byte> input(4'001);
    input[changed_byte] = std::byte{1};
    return detail::expected_result(work, std::vector<detail::stand_in_size>(3, {.steps = steps}), input);
  };
  const auto plain = result_with(4'000, 10);
  EXPECT_EQ(plain.output.size(), 402U);
  EXPECT_NE(result_with(401, 10).output, plain.output);
  EXPECT_NE(result_with(3'999, 10).digests, plain.digests);
  EXPECT_NE(result_with(4'000, 11).output, plain.output);
}

TEST(tokens, pass_through_copies_and_lie_on_the_host_where_a_cpu_needs_them) {
  const auto holders = detail::plan_tokens(tasks_from(R"(
    {"name": "a", "kernel": "1 us", "d2h": 1}, {"name": "copy", "h2d": 1, "after": "a"},
    {"name": "b", "after": "copy", "commands": [{"kernel": "1 us"}, {"cpu": "1 us"}]})"));
  ASSERT_EQ(holders.size(), 3U);
  EXPECT_THAT(holders[1].sources, ElementsAre(0));
  EXPECT_EQ(holders[1].expected, holders[1].salt + detail::scramble(holders[0].salt));
  EXPECT_FALSE(holders[0].on_host);
  EXPECT_TRUE(holders[1].on_host);
}

TEST(layout, no_two_outputs_share_a_byte) {
  const workload planned = schedule_for(tasks_from(R"({"use": "vector-add", "size": 5000},
    {"divisible": true, "commands": [{"h2d": 99}, {"d2h": 7}, {"d2h": 5000}]})"),
                                        machine_from("ideal"), "split:chunks=3")
                               .work;
  const detail::layout places = detail::lay_out(planned);
  std::vector<int> writers(places.sizes.output);
  std::size_t number = 0;
  for (const task& work : planned.tasks) {
    for (const command& what : work.commands) {
      const std::size_t offset = places.copies.at(number++).host;
      for (std::size_t at = 0; what.kind == command_kind::d2h && at < what.bytes.count; ++at)
        ++writers.at(offset + at);
    }
  }
  EXPECT_EQ(std::ranges::count(writers, 1), 4 * 5'000 + 5'007);
}

TEST(stand_in, digests_alone_equal_those_of_the_whole_result) {
  detail::seeded_random random(1);
  std::vector<std::byte> input(100'000);
  for (std::byte& each : input) each = static_cast<std::byte>(random.below(256));
  for (int round = 0; round < 300; ++round) {
    task work;
    std::vector<detail::stand_in_size> sizes;
    for (int count = 0; count < 8; ++count) {
      const std::array kinds{command_kind::h2d, command_kind::kernel, command_kind::d2h, command_kind::cpu};
      work.commands.push_back(
          {.kind = kinds.at(random.below(4)), .bytes = {random.between(1, round % 2 == 0 ? 9 : 9'000)}});
      sizes.push_back(
          {.blocks = static_cast<std::uint32_t>(random.between(1, 9)), .steps = random.below(99)});
    }
    EXPECT_EQ(detail::expected_digests(work, sizes, input),
              detail::expected_result(work, sizes, input).digests);
  }
}

}  // namespace
}  // namespace dovetail::test
