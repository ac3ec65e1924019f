// Tasks that share something: host memory, a library's work area, a buffer, or a launch.

#include <random>

#include "dovetail/backend/device_buffer.hpp"
#include "dovetail/backend/kernel.hpp"
#include "dovetail/backend/pinned_buffer.hpp"
#include "either_card.hpp"

namespace dovetail::test {
namespace {

using sharing = on_card;

TEST_KERNEL void copy_late(const int* from, int* to) {
  linger(20);
  *to = *from;
}

/// As a library's plan does, it passes its data through a work area of its own.
TEST_KERNEL void pass_through(int* data, volatile int* work_area) {
  *work_area = *data;
  linger(2);
  *data = *work_area;
}

TEST_F(sharing, calls_that_share_a_work_area_run_one_at_a_time) {
  device_buffer<int> work_area(card(), 1);
  pinned_buffer<int> data(card(), 24);
  for (const char* policy : {"reorder:method=quick,lanes=3", "in-order:streams=8"}) {
    std::iota(data.begin(), data.end(), 0);
    pipeline pipe(card(), {.policy = policy});
    // Two functions use it, as a plan's forward and inverse transforms would.
    const auto forward = [&](stream_ref on, int* own) {
      launch_on(card(), on, pass_through, own, work_area.data());
    };
    const auto inverse = [&](stream_ref on, int* own) { forward(on, own); };
    for (std::size_t id = 0; id < data.size(); ++id) {
      auto work = pipe.begin(id);
      const auto own = work.copy_in(std::span(data).subspan(id, 1));
      if (id % 2 == 0) work.call(forward, own);
      if (id % 2 != 0) work.call(inverse, own);
      work.copy_out(own, std::span(data).subspan(id, 1));
    }
    pipe.synchronize();
    EXPECT_TRUE(std::ranges::equal(data, counting(data.size()))) << policy;
  }
}

/// Each task reads a random part of `data` and writes another, so that they overlap in every way.
void expect_submission_order(const gpu& card, const pipeline_options& options, std::span<int> data,
                             bool mergeable) {
  std::iota(data.begin(), data.end(), 0);
  std::vector<int> expected(data.begin(), data.end());
  std::mt19937 random(7);
  pipeline pipe(card, options);
  gate held(pipe);
  for (std::size_t id = 0; id < 150; ++id) {
    const std::size_t size = 1 + random() % 24;
    const std::size_t from = random() % (data.size() - size);
    const std::size_t to = random() % (data.size() - size);
    const auto read = std::span(expected).subspan(from, size);
    std::ranges::transform(std::vector(read.begin(), read.end()), &expected[to],
                           [](int each) { return each + 1; });

    auto work = pipe.begin(id, {.mergeable = mergeable});
    const auto result = work.allocate<int>(size);
    work.launch(scale_job{}, {1, id % 3 == 0 ? 32 : 64}, work.copy_in(data.subspan(from, size)), result);
    work.copy_out(result, data.subspan(to, size));
  }
  held.open();
  pipe.synchronize();
  EXPECT_TRUE(std::ranges::equal(data, expected)) << options.policy << (mergeable ? ", merged" : "");
}

TEST_F(sharing, tasks_that_share_host_memory_give_the_result_of_submission_order) {
  pinned_buffer<int> pinned(card(), 400);
  std::vector<int> pageable(pinned.size());
  const policy_registry policies = built_in_policies();
  for (const policy_info& each : policies.all())
    expect_submission_order(card(), {.policy = each.name, .slots = 6}, pinned, false);
  for (const bool mergeable : {false, true}) {
    for (const std::size_t slots : {1, 16}) {
      expect_submission_order(card(), {.slots = slots}, pinned, mergeable);
      expect_submission_order(card(), {.slots = slots}, pageable, mergeable);
    }
  }
}

TEST_F(sharing, a_kernel_that_reaches_pinned_memory_by_a_pointer_keeps_its_turn) {
  pinned_buffer<int> source(card(), 1);
  pinned_buffer<int> middle(card(), 1);
  std::vector<int> out(1);
  pipeline pipe(card());
  for (int round = 1; round <= 5; ++round) {
    source[0] = round;
    pipe.begin(0).launch(launchable(copy_late), {1, 1}, source.data(), middle.data());
    auto work = pipe.begin(1);
    work.copy_out(work.copy_in(middle), out);
    work.end();
    pipe.synchronize();
    EXPECT_EQ(out[0], round);
  }
}

struct copy_late_job {
  const int* from = nullptr;
  int* to = nullptr;

  DOVETAIL_DEVICE void operator()(job_block /*block*/) const {
    linger(20);
    *to = *from;
  }
};

TEST_F(sharing, so_does_one_that_reaches_it_through_a_functor_a_span_or_a_capture) {
  device_buffer<int> source(card(), 1);
  pinned_buffer<int> middle(card(), 1);
  std::vector<int> out(1);
  const int* from = source.data();
  const auto to_span = [&](stream_ref on, std::span<int> to) {
    launch_on(card(), on, copy_late, from, to.data());
  };
  const auto to_capture = [&, to = middle.data()](stream_ref on) {
    launch_on(card(), on, copy_late, from, to);
  };
  pipeline pipe(card());
  for (int round = 1; round <= 15; ++round) {
    source.upload(std::vector{round});
    if (round % 3 == 0) pipe.begin(0).launch(copy_late_job{from, middle.data()}, {1, 1});
    if (round % 3 == 1) pipe.begin(0).call(to_span, std::span(middle));
    if (round % 3 == 2) pipe.begin(0).call(to_capture);
    auto work = pipe.begin(1);
    work.copy_out(work.copy_in(middle), out);
    work.end();
    pipe.synchronize();
    EXPECT_EQ(out[0], round);
  }
}

TEST_F(sharing, a_task_that_reads_the_output_of_a_failed_one_fails_until_that_is_written_or_heard_of) {
  std::vector<int> data(40, 1);
  const auto part = [&](std::size_t first, std::size_t size) { return std::span(data).subspan(first, size); };
  // They outlast the scheduler's thread. ThreadSanitizer cannot see how an exception's owners are counted,
  // and would report a race if that thread freed one.
  std::vector<std::shared_future<void>> ends;
  pipeline pipe(card());
  const auto scale_part = [&](std::size_t id, std::size_t from, std::size_t to) {
    auto work = pipe.begin(id);
    add_scaling(work, part(from, 2), part(to, 2), 2);
    return ends.emplace_back(work.end_with_future());
  };
  const auto failure_of = [](const std::shared_future<void>& end) {
    return message_of<task_error>([&] { end.get(); });
  };
  auto failing = pipe.begin(1);
  add_scaling(failing, part(0, 10), part(10, 10), 2, {1, 4096});
  failing.end();
  EXPECT_THAT(failure_of(scale_part(2, 10, 20)), HasSubstr("reads the output of \"task#1\""));
  scale_part(3, 0, 14).get();  // It writes a part of what is missing.
  scale_part(4, 14, 22).get();
  EXPECT_THAT(failure_of(scale_part(5, 13, 24)), HasSubstr("task#1"));
  EXPECT_THAT(failure_of(scale_part(6, 15, 24)), HasSubstr("task#1"));
  EXPECT_THROW(pipe.synchronize(), task_error);
  scale_part(7, 10, 26).get();
  EXPECT_THAT(std::vector(data.begin() + 20, data.begin() + 28), ElementsAre(1, 1, 7, 7, 1, 1, 3, 3));
}

TEST_F(sharing, a_task_that_only_points_to_a_missing_output_does_not_make_it_good) {
  // The task with the pointer succeeds, or fails and says so through its future.
  for (const unsigned threads : {1, 4096}) {
    pinned_buffer<int> data(card(), 8);
    const auto in = counting(2);
    std::vector<int> out(2, -1);
    std::vector<std::shared_future<void>> ends;
    pipeline pipe(card());
    auto failing = pipe.begin(1);
    add_scaling(failing, in, std::span(data).first(2), 2, {1, 4096});
    failing.end();
    auto pointing = pipe.begin(2);
    pointing.launch(launchable(copy_late), {1, threads}, pointing.copy_in(in), &data[7]);
    ends.emplace_back(pointing.end_with_future()).wait();
    auto reading = pipe.begin(3);
    add_scaling(reading, std::span(data).first(2), out, 2);
    ends.emplace_back(reading.end_with_future());
    EXPECT_THAT(message_of<task_error>([&] { ends.back().get(); }),
                HasSubstr("reads the output of \"task#1\""));
    EXPECT_THAT(out, ElementsAre(-1, -1));
    EXPECT_THROW(pipe.synchronize(), task_error);
  }
}

TEST_F(sharing, a_recording_keeps_the_order_of_tasks_that_share_host_memory) {
  std::vector<int> data(8);
  pipeline pipe(card(), {.record = true});
  gate held(pipe);
  for (std::size_t id = 1; id <= 2; ++id) {
    auto work = pipe.begin(id);
    add_scaling(work, data, data, 2);
  }
  held.open();
  pipe.synchronize();
  EXPECT_EQ(data[0], 3);
  EXPECT_THAT(pipe.recorded().work.tasks.at(2).after, ElementsAre(1));
}

TEST_F(sharing, tasks_wait_for_the_kernels_of_their_handle) {
  const device_buffer<int> source(card(), std::vector{41});
  device_buffer<int> table(card(), 1);
  std::vector<int> out(1);
  pipeline pipe(card());
  for (const bool is_filled : {false, true}) {
    if (is_filled) kernel(launchable(copy_late))(card(), {1, 1}, source, table);
    auto work = pipe.begin(0);
    const auto result = work.allocate<int>(1);
    work.launch(launchable(scale), two_blocks, table.data(), result, 1);
    work.copy_out(result, out);
    work.end();
    pipe.synchronize();
    EXPECT_EQ(out[0], is_filled ? 42 : 1);
  }
}

TEST_F(sharing, a_device_buffer_that_is_dropped_lasts_for_its_tasks) {
  std::vector<int> out(8);
  pipeline pipe(open_card());  // Whose handle it has makes no difference.
  gate held(pipe);
  std::vector<device_buffer<int>> successors;
  for (std::size_t id = 0; id < out.size(); ++id) {
    auto work = pipe.begin(id);
    const auto result = work.allocate<int>(1);
    {
      const device_buffer<int> table(card(), std::vector{static_cast<int>(id)});
      work.launch(launchable(scale), two_blocks, table.data(), result, 2);
    }
    card().synchronize();
    successors.emplace_back(card(), std::vector{-1});  // It would get the dropped one's memory.
    work.copy_out(result, std::span(out).subspan(id, 1));
  }
  held.open();
  pipe.synchronize();
  EXPECT_TRUE(is_scaled(counting(out.size()), out, 2));
}

TEST_F(sharing, a_pinned_buffer_that_is_dropped_lasts_for_its_tasks) {
  std::vector<int> out(8);
  pipeline pipe(card());
  gate held(pipe);
  std::vector<pinned_buffer<int>> successors;
  for (std::size_t id = 0; id < out.size(); ++id) {
    {
      pinned_buffer<int> in(card(), 1);
      in[0] = static_cast<int>(id);
      auto work = pipe.begin(id);
      add_scaling(work, in, std::span(out).subspan(id, 1), 2);
    }
    successors.emplace_back(card(), 1);
  }
  held.open();
  pipe.synchronize();
  EXPECT_TRUE(is_scaled(counting(out.size()), out, 2));
}

/// It asks CUDA where its block is, and not its `job_block`.
struct plain_cuda_job {
  DOVETAIL_DEVICE void operator()(job_block /*block*/, const int* in, device_span<int> out) const {
    scale_job{3}(own_block(), in, out);
  }
};

TEST_F(sharing, a_functor_that_reads_its_grid_is_right_when_merged) {
  constexpr std::size_t size = 300;
  const auto in = counting(40 * size);
  std::vector<int> out(in.size());
  pipeline pipe(card(), {.slots = 40});
  gate held(pipe);
  for (std::size_t id = 0; id < 40; ++id) {
    auto work = pipe.begin(id, {.mergeable = true});
    const auto result = work.allocate<int>(size);
    work.launch(plain_cuda_job{}, {1 + id % 3, 32}, work.copy_in(std::span(in).subspan(id * size, size)),
                result);
    work.copy_out(result, std::span(out).subspan(id * size, size));
  }
  held.open();
  pipe.synchronize();
  EXPECT_TRUE(is_scaled(in, out, 3));
  EXPECT_EQ(pipe.statistics().launches, 4U);  // The gate, and one for each count of blocks.
}

}  // namespace
}  // namespace dovetail::test
