// What a policy makes of a pipeline's tasks: shared copies, tiles, and graphs of what comes again.

#include "dovetail/analysis/validity.hpp"
#include "dovetail/backend/pinned_buffer.hpp"
#include "dovetail/model/files.hpp"
#include "dovetail/scheduler/schedule.hpp"
#include "either_card.hpp"

namespace dovetail::test {
namespace {

using pieces = on_card;

/// As `scale`, but it also needs its buffers aligned as those of a task alone are.
TEST_KERNEL void scale_aligned(const int* in, device_span<int> out, int factor) {
  const bool is_aligned =
      (reinterpret_cast<std::uintptr_t>(in) | reinterpret_cast<std::uintptr_t>(out.data())) % 256 == 0;
  scale_job{is_aligned ? factor : -1}(own_block(), in, out);
}

TEST_KERNEL void scale_spans(device_span<const int> in, device_span<int> out, int factor) {
  scale_job{factor}(own_block(), in.data(), out);
}

TEST_KERNEL void count_up(int* value) { ++*value; }

/// Task 77 fails.
void expect_joined_results(
    const gpu& card, std::span<const int> in, std::span<int> out,
    const std::function<std::pair<std::size_t, std::size_t>(std::size_t)>& part_of_task) {
  std::ranges::fill(out, -1);
  std::vector<int> expected(out.size(), -1);
  pipeline pipe(card);
  gate held(pipe);
  for (std::size_t id = 0; id < 200; ++id) {
    const auto [first, size] = part_of_task(id);
    auto work = pipe.begin(id);
    const auto result = work.allocate<int>(size);
    // Beside the work that it is first timed with, the others take no time, even on a slow fake.
    work.launch(launchable(scale_aligned), {1, id == 77 ? 4096 : 32, 0, id == 0 ? 1e9 : 1},
                work.copy_in(in.subspan(first, size)), result, static_cast<int>(id));
    work.copy_out(result, out.subspan(first, size));
    for (std::size_t at = first; at < first + size && id != 77; ++at)
      expected[at] = in[at] * static_cast<int>(id) + 1;
  }
  held.open();
  EXPECT_THAT(message_of<task_error>([&] { pipe.synchronize(); }),
              AllOf(HasSubstr("task#77"), Not(HasSubstr("tasks failed"))));
  EXPECT_TRUE(std::ranges::equal(out, expected));
  EXPECT_LT(pipe.statistics().copies, 100U);
  EXPECT_EQ(pipe.statistics().launches, 200U);  // With the gate.
}

TEST_F(pieces, ordinary_small_tasks_share_their_copies_wherever_their_memory_lies) {
  const auto pageable_in = counting(200 * 64);
  std::vector<int> pageable_out(pageable_in.size());
  pinned_buffer<int> pinned_in(card(), pageable_in.size());
  pinned_buffer<int> pinned_out(card(), pageable_in.size());
  std::ranges::copy(pageable_in, pinned_in.begin());
  using part = std::pair<std::size_t, std::size_t>;
  for (const auto& layout : std::array<std::function<part(std::size_t)>, 4>{
           [](std::size_t id) { return part(64 * id, 64); }, [](std::size_t id) { return part(17 * id, 17); },
           [](std::size_t id) { return part(64 * id, 1 + id % 60); },
           [](std::size_t id) { return part(64 * (id * 7 % 200), 64); }}) {
    expect_joined_results(card(), pinned_in, pinned_out, layout);
    expect_joined_results(card(), pageable_in, pageable_out, layout);
  }
}

TEST_F(pieces, large_scattered_inputs_and_outputs_go_as_a_batch) {
  constexpr std::size_t size = 32'768;
  pinned_buffer<int> data(card(), 8 * size);
  std::iota(data.begin(), data.end(), 0);
  pipeline pipe(card(), {.policy = "merge:jobs=8"});
  gate held(pipe);
  for (std::size_t id = 0; id < 8; ++id) {
    auto work = pipe.begin(id);
    add_scaling(work, std::span(data).subspan(id * 3 % 8 * size, size),
                std::span(data).subspan(id * 3 % 8 * size, size), 2);
  }
  held.open();
  pipe.synchronize();
  EXPECT_TRUE(is_scaled(counting(data.size()), data, 2));
  EXPECT_EQ(pipe.statistics().copies, 2U);
}

TEST_F(pieces, a_task_that_fails_among_joined_ones_fails_alone) {
  const auto in = counting(10);
  pinned_buffer<int> pinned(card(), 30);
  std::vector<int> pageable(30);
  for (const std::span<int> data : {std::span<int>(pinned), std::span(pageable)}) {
    std::ranges::fill(data, -1);
    pipeline pipe(card());
    auto bad = pipe.begin(99);
    add_scaling(bad, std::span(in).first(1), data.subspan(4, 1), 2, {1, 4096});
    bad.end();
    while (pipe.statistics().finished == 0) std::this_thread::yield();
    gate held(pipe);
    for (std::size_t id = 0; id < 10; ++id) {
      auto work = pipe.begin(id);
      add_scaling(work, data.subspan(id, 1), data.subspan(10 + id, 1), 3);
    }
    held.open();
    EXPECT_THAT(message_of<task_error>([&] { pipe.synchronize(); }), HasSubstr("(2 tasks failed)"));
    EXPECT_THAT(data.subspan(10, 10), ElementsAre(-2, -2, -2, -2, -1, -2, -2, -2, -2, -2));
  }
}

TEST_F(pieces, only_a_policy_that_merges_has_them_merged) {
  const auto in = counting(12);
  for (const auto& [policy, launches] : {std::pair("in-order", 12U), {"merge:jobs=4", 3U}, {"quick", 1U}}) {
    std::vector<int> out(in.size());
    pipeline pipe(card(), {.policy = policy});
    gate held(pipe);
    for (std::size_t id = 0; id < in.size(); ++id) {
      auto work = pipe.begin(id, {.mergeable = true});
      const auto own = work.copy_in(std::span(in).subspan(id, 1));
      work.launch(scale_job{2}, {1, 32}, own, own);
      work.copy_out(own, std::span(out).subspan(id, 1));
    }
    held.open();
    pipe.synchronize();
    EXPECT_TRUE(is_scaled(in, out, 2));
    EXPECT_EQ(pipe.statistics().launches, 1 + launches) << policy;
  }
}

TEST_F(pieces, a_divisible_task_is_tiled_by_the_policy_and_may_be_larger_than_the_memory) {
  const auto in = counting(10'007);
  const auto run = [&](const pipeline_options& options) {
    std::vector<int> out(in.size());
    pipeline pipe(card(), options);
    auto work = pipe.begin(0, {.divisible_into = in.size()});
    const auto own = work.copy_in(in);
    work.launch(launchable(scale_spans), covering(in.size()), own, own, 3);
    work.copy_out(own, out);
    work.end();
    pipe.synchronize();
    EXPECT_TRUE(is_scaled(in, out, 3)) << options.policy;
    EXPECT_EQ(pipe.statistics().finished, 1U);
    return pipe.statistics();
  };
  EXPECT_EQ(run({.policy = "in-order"}).launches, 1U);
  EXPECT_EQ(run({.policy = "split:chunks=7"}).launches, 7U);
  for (const char* policy : {"quick", "auto"})
    EXPECT_LE(run({.policy = policy, .memory = kibibytes(8)}).device_memory, kibibytes(8));
  EXPECT_THAT(message_of<task_error>([&] { run({.policy = "in-order", .memory = kibibytes(8)}); }),
              HasSubstr("smaller tiles would fit"));
}

TEST_F(pieces, what_a_tile_could_not_do_is_refused) {
  const auto in = counting(12);
  pipeline pipe(card());
  const auto refusal = [&](const std::function<void(pipeline_task&)>& step) {
    return message_of([&] {
      auto work = pipe.begin(7, {.divisible_into = 4});
      step(work);
    });
  };
  EXPECT_THAT(refusal([](auto& work) { static_cast<void>(work.template allocate<int>(6)); }),
              HasSubstr("6 elements cannot be divided into its 4 parts"));
  EXPECT_THAT(refusal([&](auto& work) { work.launch(launchable(count_up), {3, 1}, work.copy_in(in)); }),
              HasSubstr("must take buffers as device_span"));
  EXPECT_THAT(
      refusal([&](auto& work) { work.launch(launchable(count_up), {4, 1}, work.copy_in(in).part(0, 4)); }),
      HasSubstr("a part of a buffer"));
  EXPECT_THAT(refusal([](auto& work) { work.call([](stream_ref) {}); }),
              HasSubstr("it is divisible, so it cannot have a call"));
}

TEST_F(pieces, a_repeated_chain_of_tiny_kernels_comes_to_replay_as_a_graph) {
  pipeline pipe(card());
  const auto counter = pipe.create<int>(1);
  int rounds = 0;
  for (; rounds < 300 && pipe.statistics().graph_launches < 2; ++rounds) {
    gate held(pipe);
    // A thousandth of the work that it is first timed with takes no time, even on the fake.
    for (std::size_t id = 0; id < 20; ++id)
      pipe.begin(id).launch(launchable(count_up), {1, 1, 0, rounds == 0 ? 1e6 : 1e3}, counter);
    held.open();
    pipe.synchronize();
  }
  EXPECT_EQ(counter.read()[0], 20 * rounds);
  EXPECT_GE(pipe.statistics().graph_launches, 2U);
}

TEST_F(pieces, a_recording_with_handles_is_a_valid_run_that_the_model_takes) {
  pinned_buffer<int> memory(card(), 6 * 1'024);
  pipeline pipe(card(), {.memory = kibibytes(12), .record = true});
  std::vector<data_handle<int>> all;
  all.reserve(6);
  for (std::size_t at = 0; at < 6; ++at)
    all.push_back(pipe.track(std::span(memory).subspan(at * 1'024, 1'024), {.name = "part"}));
  for (std::size_t id = 0; id < 12; ++id)
    pipe.begin(id).launch(launchable(scale), two_blocks, all[id % 6], all[(id + 1) % 6], 1);
  pipe.synchronize();
  const scratch_folder folder;
  pipe.recorded().save(folder.path("work.json"), folder.path("run.json"));
  const run_record run = parse_run(read_file(folder.path("run.json")));
  const machine target = parse_machine(read_file(folder.path("run.json")));
  const workload work = parse_workload(read_file(folder.path("work.json")));
  EXPECT_EQ(work.tasks.at(0).name, "fetch of part");
  EXPECT_THAT(find_violations(run.commands, work, target, {.tolerance = 1ms, .engine_limits = false}),
              IsEmpty());
  EXPECT_EQ(predict(make_schedule(work, target, built_in_policies().choose("reorder:method=none")), target)
                .entries.size(),
            run.commands.entries.size());
}

}  // namespace
}  // namespace dovetail::test
