#include "dovetail/model/internal/real_kernels.hpp"

#include <cstring>
#include <numeric>

#include "dovetail/kernels/catalog.hpp"
#include "dovetail/kernels/detail/real_kernel.hpp"
#include "dovetail/kernels/detail/tokens.hpp"
#include "dovetail/kernels/internal/studies.hpp"
#include "tests/support/gpu_test.hpp"
#include "tests/support/random_work.hpp"

namespace dovetail::test {
namespace {

using words = std::vector<std::uint32_t>;

words reference_of(const std::string& name, std::uint64_t size, const words& a, const words& b = {}) {
  return detail::reference_output(detail::real_kernel_for({.name = name}),
                                  {.a = a.data(), .b = b.data(), .size = size});
}

TEST(real_kernels, their_references_give_the_textbook_answers) {
  EXPECT_THAT(reference_of("vector-add", 2, {1, 0xFFFFFFFF}, {10, 31}), ElementsAre(11, 30));
  EXPECT_THAT(reference_of("dot", 3, {1, 2, 3}, {4, 5, 6}), ElementsAre(32));
  EXPECT_THAT(reference_of("stencil", 8, {1, 1, 1, 1, 1, 1, 1, 10}), ElementsAre(4, 5, 6, 7, 16, 15, 14, 13));
  EXPECT_THAT(reference_of("transpose", 2, {1, 2, 3, 4}), ElementsAre(1, 3, 2, 4));
  EXPECT_THAT(reference_of("matmul", 2, {1, 2, 3, 4}, {5, 6, 7, 8}), ElementsAre(19, 22, 43, 50));
}

void copy_part(const words& from, words& to, const detail::array_part& part) {
  for (std::uint64_t row = 0; row < part.rows; ++row) {
    const std::uint64_t first = (part.offset + row * part.pitch) / 4;
    ASSERT_LE(first + part.width / 4, from.size());
    std::copy_n(&from[first], part.width / 4, &to[first]);
  }
}

/// Runs each tile's CPU twin on memory that holds nothing but what the tiling rule copies in for it, and
/// takes nothing but what the rule copies out.
words output_by_tiles(const workload& planned, const std::array<words, 2>& inputs) {
  const kernel_use& problem = planned.tasks.front().use.value();
  const bool is_sum = problem.shape->output == output_form::sum;
  words output(detail::output_bytes(problem) / 4);
  std::array<words, 2> shared{words(inputs[0].size(), 0xBAD), words(inputs[1].size(), 0xBAD)};
  for (const task& piece : planned.tasks) {
    const kernel_use& use = piece.use.value();
    std::array<words, 2> own = shared;
    for (const std::size_t array : detail::arrays_copied(use))
      copy_part(inputs.at(array), own.at(array), detail::input_part(use, array));
    if (use.step == kernel_step::shared_inputs) shared = own;
    if (use.step != kernel_step::range) continue;
    words result(output.size(), 0xBAD);
    const detail::array_part part = detail::output_part(use);
    detail::real_kernel_for(*use.shape)
        .on_cpu({own[0].data(), own[1].data(), &result[is_sum ? part.offset / 4 : 0], use.size, use.first,
                 use.count});
    copy_part(result, output, part);
  }
  return is_sum ? words{std::accumulate(output.begin(), output.end(), 0U)} : output;
}

TEST(real_kernels, twins_and_tiling_rules_agree_with_the_reference_at_any_size) {
  for (const auto& shape : built_in_kernels()) {
    for (const std::uint64_t size : shape->square
                                        ? std::vector<std::uint64_t>{1, 3, 64, 65, 144, 333}
                                        : std::vector<std::uint64_t>{1, 2, 5, 1024, 1025, 2051, 140'001}) {
      std::array<words, 2> inputs;
      std::uint32_t counter = 0;
      for (words& array : inputs)
        std::generate_n(std::back_inserter(array), shape->square ? size * size : size,
                        [&] { return detail::scramble(++counter); });
      const words expected = reference_of(shape->name, size, inputs[0], inputs[1]);
      const workload work{
          .tasks = {{.name = "k", .divisible = true, .use = kernel_use{shape, size, 0, size}}}};
      for (const char* policy : {"serial", "split:chunks=2", "split:chunks=7"}) {
        EXPECT_TRUE(output_by_tiles(schedule_for(work, machine_from("ideal"), policy).work, inputs) ==
                    expected)
            << shape->name << ' ' << size << ' ' << policy;
      }
    }
  }
}

TEST(real_kernels, a_last_wave_of_blocks_costs_as_much_as_a_full_one) {
  const auto kernel_time = [](int side) {
    const std::string job = R"({"name": "m", "use": "matmul", "size": )" + std::to_string(side) + "}";
    return to_us(entry_of(simulate(job, R"({"base": "ideal", "multiprocessors": 4})"), "m", 2).length()) /
           side;
  };
  EXPECT_NEAR(kernel_time(128), kernel_time(256), 1e-7);
  EXPECT_NEAR(kernel_time(257), 3 * kernel_time(256), 1e-7);
}

TEST_F(on_gpu, every_real_kernel_verifies_under_every_policy_at_awkward_sizes) {
  workload work;
  for (const auto& shape : built_in_kernels()) {
    for (const std::uint64_t size : shape->square ? std::array<std::uint64_t, 3>{1, 131, 196}
                                                  : std::array<std::uint64_t, 3>{2, 4'099, 20'480}) {
      work.tasks.push_back({.name = shape->name + std::to_string(size),
                            .divisible = true,
                            .mergeable = true,
                            .use = kernel_use{shape, size, 0, size}});
    }
  }
  const machine target = machine_from("h200");
  for (const std::string& policy : policies_under_contract()) {
    if (policy.ends_with("exact")) continue;
    EXPECT_EQ(
        gpu().load(schedule_for(work, target, policy), target)->verify(experiments::verification::every_byte),
        std::nullopt)
        << policy;
  }
}

// Each study throws for a wrong result.
TEST_F(on_gpu, the_studies_compute_right_results) {
  for (const std::uint64_t size : {1, 300, 70'001})
    EXPECT_EQ(detail::time_reductions(size, 1).size(), detail::reduction_rungs.size());
  EXPECT_EQ(detail::time_memory_spaces(1, 1).size(), detail::memory_spaces.size());
  for (const bool cached : {false, true})
    EXPECT_GT(detail::time_scenarios({2, 3, 2, 1}, cached, 1).merged, 0us);
}

}  // namespace
}  // namespace dovetail::test
