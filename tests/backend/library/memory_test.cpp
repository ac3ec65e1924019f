#include "dovetail/backend/double_buffer.hpp"
#include "dovetail/backend/kernel.hpp"
#include "dovetail/backend/lazy_vector.hpp"
#include "dovetail/model/files.hpp"
#include "either_card.hpp"

namespace dovetail {
namespace test::types {

struct pair_sum {
  int sum = 0;
};

/// With hooks as members.
struct words {
  using device_type = pair_sum;
  [[nodiscard]] pair_sum transform(const gpu& /*card*/) const { return {std::stoi(text)}; }
  void dirty(const device_reference<pair_sum>& changed) { text = std::to_string(changed.get().sum); }
  std::string text;
};

/// With no way back.
struct one_way {
  using device_type = pair_sum;
  [[nodiscard]] pair_sum transform(const gpu& /*card*/) const { return {value}; }
  int value = 0;
};

/// Its kernels change what it owns, and not the object itself.
struct owner {
  struct device_type {
    int* count;
  };
  [[nodiscard]] device_type transform(const gpu& card) { return {counts.write_on(card).data()}; }
  lazy_vector<int> counts{0};
};

}  // namespace test::types

template <>
struct device_traits<std::pair<int, int>> {
  using device_type = test::types::pair_sum;
  static device_type transform(const std::pair<int, int>& host, const gpu& /*card*/) {
    return {host.first + host.second};
  }
  static void dirty(std::pair<int, int>& host, const device_reference<device_type>& changed) {
    host = {changed.get().sum, 0};
  }
};

namespace test {
namespace {

using namespace types;

TEST_KERNEL void add_up(pair_sum by_value, const pair_sum& read, pair_sum& written) {
  written.sum += by_value.sum + read.sum;
}

TEST_KERNEL void double_sums(device_span<pair_sum> all) {
  for (pair_sum& each : all) each.sum *= 2;
}

TEST_KERNEL void sum_by_reference(const device_span<int>& in, device_span<int>& out) {
  for (const int each : in) out[0] += each;
}

TEST_KERNEL void sum_rows(device_span<const device_span<int>> rows, int* sums) {
  for (std::size_t row = 0; row < rows.size(); ++row) {
    sums[row] = 0;
    for (const int each : rows[row]) sums[row] += each;
  }
}

TEST_KERNEL void negate_rows(device_span<device_span<int>> rows) {
  for (device_span<int> row : rows) {
    for (int& each : row) each = -each;
  }
}

TEST_KERNEL void count_one(device_span<const owner::device_type> all) { ++*all[0].count; }

constexpr launch_shape one_thread{1, 1};

using detail::passes;
static_assert(passes<const int*, const lazy_vector<int>&> && passes<device_span<int>, device_buffer<int>&>);
static_assert(!passes<const int*, lazy_vector<float>&>, "another element");
static_assert(!passes<device_span<int>, const lazy_vector<int>&>, "it writes to a const one");
static_assert(!passes<const int*, std::vector<int>&>, "that is on the host");
static_assert(passes<const pair_sum&, one_way&> && !passes<pair_sum&, one_way&>);
static_assert(passes<int, short> && passes<const int&, int> && passes<int&, int&>);
static_assert(!passes<int&, const int&> && !passes<int&, long&> && !passes<int&, int>);

class cpp_layer : public on_card {
protected:
  /// Uploads and downloads since the last call.
  std::pair<int, int> moved() {
    const transfer_counts before = std::exchange(seen_, card().transfers());
    return {static_cast<int>(seen_.uploads - before.uploads),
            static_cast<int>(seen_.downloads - before.downloads)};
  }

  const kernel<const int*, device_span<int>, int> scale_all{launchable(scale), "scale"};

private:
  transfer_counts seen_;
};

TEST_F(cpp_layer, a_handle_is_chosen_by_its_properties) {
  const std::array<gpu_properties, 2> cards{
      {{0, "Small", 75, mebibytes(1024)}, {1, "Large", 90, mebibytes(8192)}}};
  EXPECT_EQ(detail::choose_gpu(cards, {}).index, 0);
  EXPECT_EQ(detail::choose_gpu(cards, {.memory = mebibytes(2048)}).index, 1);
  EXPECT_THAT(
      message_of<no_gpu_error>([&] {
        static_cast<void>(detail::choose_gpu(cards, {.name_contains = "Small", .compute_capability = 80}));
      }),
      AllOf(HasSubstr("GPU 0 (Small) has compute capability 75, not 80"),
            HasSubstr("GPU 1 (Large) has no \"Small\"")));
}

TEST_F(cpp_layer, a_buffer_is_copied_deeply_and_a_shared_one_is_not) {
  device_buffer original(card(), counting(3));
  const device_buffer<int> copy = original;
  const auto shared = make_shared_buffer<int>(card(), 3);
  const shared_buffer<int> alias = shared;  // NOLINT(performance-unnecessary-copy-initialization)
  EXPECT_THAT(alias->to_vector(), ElementsAre(0, 0, 0));
  scale_all(card(), two_blocks, original, original, 2);
  scale_all(card(), two_blocks, original, shared, 10);
  EXPECT_THAT(copy.to_vector(), ElementsAre(0, 1, 2));
  EXPECT_THAT(alias->to_vector(), ElementsAre(11, 31, 51));
  EXPECT_THAT(message_of([&] { original.upload(counting(2), 2); }), HasSubstr("2 elements from 2 on"));
  EXPECT_THROW(scale_all(open_card(), two_blocks, copy, original, 1), input_error);
  EXPECT_THROW(device_buffer<int>(card(), card().properties().memory.count), run_error);
  EXPECT_THAT(message_of<run_error>([&] { scale_all(card(), {1, 4096}, copy, original, 1); }),
              HasSubstr("launching \"scale\" failed"));
}

TEST_F(cpp_layer, only_what_is_taken_by_reference_and_not_const_comes_back) {
  const kernel add(launchable(add_up));
  pair_sum total{1};
  add(card(), one_thread, pair_sum{20}, pair_sum{300}, total);
  EXPECT_EQ(total.sum, 321);
  EXPECT_EQ(moved(), std::pair(2, 1));

  words text{"5"};
  std::pair outside(1, 2);
  add(card(), one_thread, one_way{10}, outside, text);
  add(card(), one_thread, text, text, outside);
  EXPECT_EQ(text.text, "18");
  EXPECT_EQ(outside, std::pair(39, 0));
}

TEST_F(cpp_layer, a_vector_crosses_only_when_the_other_side_has_changed_it) {
  lazy_vector<int> in{1, 2, 3};
  lazy_vector<int> out(3);
  scale_all(card(), two_blocks, in, out, 2);
  EXPECT_EQ(moved(), std::pair(2, 0));
  for (int turn = 0; turn < 3; ++turn) scale_all(card(), two_blocks, out, out, 1);
  EXPECT_EQ(in.read()[0] + out.size(), 4U);
  EXPECT_EQ(moved(), std::pair(0, 0));
  EXPECT_THAT(out.read(), ElementsAre(6, 8, 10));
  EXPECT_EQ(std::as_const(out)[0], 6);
  EXPECT_EQ(moved(), std::pair(0, 1));

  in[0] = 7;
  scale_all(card(), two_blocks, in, out, 1);
  EXPECT_EQ(moved(), std::pair(1, 0));
  lazy_vector<int> copy = out;
  out.assign(2, 0);
  EXPECT_EQ(moved(), std::pair(0, 0));
  copy.push_back(9);
  scale_all(card(), two_blocks, copy, copy, 1);
  EXPECT_THAT(copy.read(), ElementsAre(9, 4, 5, 10));
  EXPECT_EQ(moved(), std::pair(1, 2));
}

TEST_F(cpp_layer, a_vector_by_reference_sends_its_handle_once) {
  const kernel sum(launchable(sum_by_reference));
  const lazy_vector<int> in{1, 2, 3};
  lazy_vector<int> out(1);
  sum(card(), one_thread, in, out);
  EXPECT_EQ(moved(), std::pair(4, 0));
  sum(card(), one_thread, in, out);
  EXPECT_THAT(out.read(), ElementsAre(12));
  EXPECT_EQ(moved(), std::pair(0, 1));
}

TEST_F(cpp_layer, a_nested_vector_moves_only_the_rows_that_need_it) {
  const kernel sum(launchable(sum_rows));
  lazy_vector<lazy_vector<int>> rows{{1, 2}, {}, {3, 4, 5}};
  device_buffer<int> sums(card(), 3);
  sum(card(), one_thread, rows, sums);
  EXPECT_EQ(moved(), std::pair(3, 0));  // Two rows and the table.
  rows[0][1] = 20;
  sum(card(), one_thread, rows, sums);
  EXPECT_THAT(sums.to_vector(), ElementsAre(21, 0, 12));
  EXPECT_EQ(moved(), std::pair(1, 1));
  rows[1].push_back(6);
  kernel(launchable(negate_rows))(card(), one_thread, rows);
  EXPECT_THAT(rows.read()[2].read(), ElementsAre(-3, -4, -5));
  EXPECT_EQ(moved(), std::pair(2, 1));
  sum(card(), one_thread, rows, sums);
  EXPECT_EQ(moved(), std::pair(0, 0));
  EXPECT_THAT(sums.to_vector(), ElementsAre(-21, -6, -12));
}

TEST_F(cpp_layer, transformed_elements_cross_as_one_array) {
  lazy_vector<words> all{{"1"}, {"21"}};
  kernel(launchable(double_sums))(card(), one_thread, all);
  EXPECT_EQ(all.read()[1].text, "42");
  EXPECT_EQ(moved(), std::pair(1, 1));
}

TEST_F(cpp_layer, elements_are_transformed_for_each_kernel) {
  const lazy_vector<owner> all(1);
  for (int turn = 1; turn <= 3; ++turn) {
    kernel(launchable(count_one))(card(), one_thread, all);
    EXPECT_EQ(all[0].counts[0], turn);
  }
  EXPECT_EQ(moved(), std::pair(2, 3));
}

TEST_F(cpp_layer, a_vector_follows_to_another_handle) {
  lazy_vector<int> values{1};
  scale_all(card(), two_blocks, values, values, 2);
  scale_all(open_card(), two_blocks, values, values, 2);
  EXPECT_THAT(values.read(), ElementsAre(7));
}

TEST_F(cpp_layer, a_double_buffer_shows_the_frame_before_the_one_that_is_filled) {
  double_buffer<int> frames(card(), 5000);
  for (int frame = 0; frame < 20; ++frame) {
    scale_all(card(), two_blocks, frames.previous(), frames.back(), 1);
    ASSERT_EQ(std::ranges::count(frames.front(), frame), 5000);
    frames.swap();
  }
}

TEST_F(cpp_layer, transfers_and_launches_are_recorded_in_order) {
  lazy_vector<int> values(1000);
  card().start_recording();
  scale_all(card(), two_blocks, values, values, 2);
  EXPECT_EQ(values.read()[0], 1);
  const recording made = card().stop_recording();
  const timeline run = parse_run({"run", to_json(made.run)}).commands;
  EXPECT_THAT(run.tasks, ElementsAre("upload#0", "scale#1", "download#2"));
  EXPECT_EQ(run.entries.at(2).bytes.count, 4000U);
  EXPECT_LT(run.entries[0].start, run.entries[2].start);
  EXPECT_THAT(parse_workload({"work", to_json(made.work)}).tasks.at(2).after, ElementsAre(1));
}

}  // namespace
}  // namespace test
}  // namespace dovetail
