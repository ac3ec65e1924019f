#include "dovetail/kernels/detail/stand_in.hpp"

#include <cstring>

#include "dovetail/kernels/detail/workload_buffers.hpp"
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
    return detail::expected_result(
        {&work, [&](const command&) { return detail::stand_in_size{.steps = steps}; }, input.data()}, true);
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
  EXPECT_EQ(detail::expected_tokens(holders)[1], holders[1].salt + detail::scramble(holders[0].salt));
  EXPECT_FALSE(holders[0].on_host);
  EXPECT_TRUE(holders[1].on_host);
}

TEST(layout, no_two_outputs_share_a_byte) {
  const workload planned = schedule_for(tasks_from(R"({"use": "vector-add", "size": 5000},
    {"divisible": true, "commands": [{"h2d": 99}, {"d2h": 7}, {"d2h": 5000}]})"),
                                        machine_from("ideal"), "split:chunks=3")
                               .work;
  const detail::workload_buffers buffers(planned, machine_from("ideal"));
  std::vector<int> writers(buffers.output.size());
  for (task_id id = 0; id < planned.tasks.size(); ++id) {
    std::size_t done = 0;
    for (std::uint32_t index = 0; index < planned.tasks[id].commands.size(); ++index) {
      if (planned.tasks[id].commands[index].kind != command_kind::d2h) continue;
      const detail::copy_operation copy = buffers.download({id, index}, done);
      for (std::size_t at = 0; at < copy.bytes; ++at) ++writers.at(copy.to.offset + at);
      done += copy.bytes;
    }
  }
  EXPECT_EQ(std::ranges::count(writers, 1), 4 * 5'000 + 5'007);
}

detail::stand_in_size size_in_test(const command& what) {
  return {.blocks = static_cast<std::uint32_t>(1 + what.bytes.count % 9), .steps = what.bytes.count % 99};
}

/// Runs the task step by step on a whole buffer.
detail::stand_in_result plain_result(const task& work, std::span<const std::byte> input) {
  std::vector<std::uint32_t> buffer(detail::buffer_words(work), detail::poison_byte * 0x01010101U);
  const std::span<std::byte> bytes = std::as_writable_bytes(std::span(buffer));
  std::uint32_t first_word = 0;
  std::memcpy(&first_word, input.data(), sizeof first_word);
  detail::stand_in_result result;
  std::size_t copied_in = 0;
  for (std::uint32_t index = 0; index < work.commands.size(); ++index) {
    const command& what = work.commands[index];
    const detail::stand_in_size size = size_in_test(what);
    if (what.kind == command_kind::h2d) {
      std::ranges::copy(input.subspan(copied_in, what.bytes.count), bytes.subspan(copied_in).begin());
      copied_in += what.bytes.count;
    } else if (what.kind == command_kind::d2h) {
      std::ranges::copy(bytes.subspan(result.output.size(), what.bytes.count),
                        std::back_inserter(result.output));
    } else if (what.kind == command_kind::cpu) {
      result.digests[index] = detail::run_chain(first_word, size.steps);
    } else {
      std::uint32_t sum = 0;
      for (std::uint32_t lane = 0; lane < detail::warp_size; ++lane)
        sum += detail::scramble(detail::run_chain(lane, size.steps));
      const std::uint64_t stamps = detail::stamp_count(size, buffer.size(), buffer.size());
      for (std::uint64_t warp = 0; warp < stamps; ++warp) {
        std::uint32_t& word = buffer[detail::stamped_word(warp, stamps, buffer.size())];
        word = sum + detail::scramble(word);
        result.digests[index] += word;
      }
    }
  }
  return result;
}

TEST(stand_in, its_expected_result_is_that_of_running_it_on_a_whole_buffer) {
  detail::seeded_random random(1);
  std::vector<std::byte> input(100'000);
  for (std::byte& each : input) each = static_cast<std::byte>(random.below(256));
  for (int round = 0; round < 300; ++round) {
    task work;
    for (int count = 0; count < 8; ++count) {
      const std::array kinds{command_kind::h2d, command_kind::kernel, command_kind::d2h, command_kind::cpu};
      work.commands.push_back(
          {.kind = kinds.at(random.below(4)), .bytes = {random.between(1, round % 2 == 0 ? 9 : 9'000)}});
    }
    const detail::stand_in_result plain = plain_result(work, input);
    EXPECT_EQ(detail::expected_result({&work, size_in_test, input.data()}, false).digests, plain.digests);
    EXPECT_EQ(detail::expected_result({&work, size_in_test, input.data()}, true).output, plain.output);
  }
}

}  // namespace
}  // namespace dovetail::test
