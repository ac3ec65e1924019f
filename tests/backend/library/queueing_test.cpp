// What only the fake can show, since it can be paused and asked what is held.

#include <atomic>
#include <thread>

#include "dovetail/backend/detail/recorder.hpp"
#include "dovetail/backend/double_buffer.hpp"
#include "dovetail/backend/kernel.hpp"
#include "either_card.hpp"

namespace dovetail::test {
namespace {

class queueing : public ::testing::Test {
protected:
  void TearDown() override { EXPECT_EQ(fake->resources(), 0U) << "something leaked"; }

  std::shared_ptr<fake_driver> fake = std::make_shared<fake_driver>();
};

TEST_F(queueing, a_full_queue_blocks_the_producer) {
  pipeline pipe(gpu(fake), {.queue = 5});
  const auto in = counting(4);
  std::atomic<int> ended = 0;
  fake->pause(true);
  std::jthread producer([&] {
    for (; ended < 9; ++ended) static_cast<void>(pipe.begin(0).copy_in(in));
  });
  while (ended < 5) std::this_thread::yield();
  std::this_thread::sleep_for(50ms);
  EXPECT_EQ(ended, 5);
  fake->pause(false);
  producer.join();
  pipe.synchronize();
  EXPECT_EQ(pipe.statistics().finished, 9U);
}

TEST_F(queueing, mergeable_tasks_share_one_command_for_each_step_and_one_for_their_arguments) {
  const gpu card(fake);
  pinned_buffer<int> data(card, 303);
  pipeline pipe(card, {.slots = 128});
  gate held(pipe);
  for (std::size_t id = 0; id < 101; ++id) {
    auto work = pipe.begin(id, {.name = "small", .mergeable = id != 5});
    const auto own = work.copy_in(std::span(data).subspan(3 * id, 3));
    work.launch(scale_job{}, two_blocks, own, own);
    work.copy_out(own, std::span(data).subspan(3 * id, 3));
  }
  held.open();
  pipe.synchronize();
  EXPECT_EQ(pipe.statistics().launches, 3U);  // The gate, the hundred, and the one apart.
  EXPECT_EQ(pipe.statistics().copies, 5U);
  EXPECT_THAT(fake->last_range(), ::testing::AnyOf("small#0+99", "small#5"));
  EXPECT_EQ(std::ranges::count(data, 1), 303);
}

void nap(int milliseconds) { std::this_thread::sleep_for(std::chrono::milliseconds{milliseconds}); }

TEST_F(queueing, it_learns_kernel_times_and_puts_the_long_kernel_before_the_long_copy) {
  const gpu card(fake);
  pinned_buffer<char> data(card, 1000);
  machine slow_link = detail::assumed_machine(card.properties());
  slow_link.h2d.alone = {1e5};
  pipeline pipe(card, {.target = slow_link, .record = true});
  const auto add = [&](const char* name, std::size_t bytes, int milliseconds) {
    auto work = pipe.begin(0, {.name = name});
    static_cast<void>(work.copy_in(std::span(data).first(bytes)));
    work.launch(launchable(nap), {1, 1, 0, 1.0 + milliseconds}, milliseconds);
  };
  const auto first_of_two = [&] {
    gate held(pipe);
    add("short", 1000, 0);
    add("long", 900, 40);
    held.open();
    pipe.synchronize();
    const timeline run = pipe.recorded().run.commands;
    return run.tasks[run.entries[run.entries.size() - 4].ref.task];
  };
  EXPECT_THAT(first_of_two(), HasSubstr("short"));
  EXPECT_THAT(first_of_two(), HasSubstr("long"));
}

TEST_F(queueing, memory_and_events_do_not_grow_with_the_tasks) {
  const auto in = counting(1000);
  pipeline pipe(gpu(fake), {.policy = "reorder", .slots = 4});
  for (std::size_t id = 0; id < 2000; ++id) static_cast<void>(pipe.begin(id).copy_in(in));
  pipe.synchronize();
  EXPECT_EQ(fake->peak_memory(), mebibytes(2));
  EXPECT_EQ(pipe.statistics().pinned_memory, mebibytes(2));
  EXPECT_LT(fake->resources(), 40U);
}

TEST_F(queueing, growing_tasks_fit_a_budget_and_a_card_that_smaller_ones_have_cut_up) {
  for (const byte_count budget : {mebibytes(21), mebibytes(4000)}) {
    const auto small_card = std::make_shared<fake_driver>(mebibytes(24));
    pipeline pipe(gpu(small_card), {.memory = budget});
    for (std::size_t id = 0; id < 42; ++id) {
      auto work = pipe.begin(id);
      work.call([](stream_ref, char*) {}, work.allocate<char>(mebibytes(1 + id % 21).count));
    }
    pipe.synchronize();
    EXPECT_LE(small_card->peak_memory(), budget);
  }
}

TEST_F(queueing, after_a_fault_every_task_fails_and_nothing_hangs) {
  const auto in = counting(8);
  std::vector<int> out(8 * 41);
  pipeline pipe(gpu{fake});
  for (std::size_t id = 0; id < 41; ++id) {
    auto work = pipe.begin(id);
    add_scaling(work, in, std::span(out).subspan(8 * id, 8), 2);
    work.end();
    if (id > 0) continue;
    pipe.synchronize();
    fake->crash();
  }
  EXPECT_THAT(message_of<task_error>([&] { pipe.synchronize(); }),
              AllOf(HasSubstr("task#"), HasSubstr("illegal memory access (40 tasks failed)")));
  EXPECT_TRUE(is_scaled(in, std::span(out).first(8), 2));
}

TEST_F(queueing, a_task_that_is_refused_or_left_by_an_exception_does_not_run) {
  const auto in = counting(8);
  std::vector<int> out(9);
  pipeline pipe(gpu(fake), {.memory = mebibytes(1)});
  const auto refusal = [&](const std::function<void(pipeline_task&)>& step) {
    return message_of([&] {
      auto work = pipe.begin(7);
      step(work);
    });
  };
  auto other = pipe.begin(8);
  const auto foreign = other.copy_in(in);
  EXPECT_THAT(refusal([&](auto& work) { work.copy_out(work.copy_in(in), out); }),
              HasSubstr("\"task#7\": a copy has 36 bytes on the host and 32 on the device"));
  EXPECT_THAT(refusal([&](auto& work) { work.copy_in(in, foreign); }), HasSubstr("another task's buffer"));
  EXPECT_THAT(refusal([&](auto& work) { static_cast<void>(work.template allocate<int>(1 << 20)); }),
              HasSubstr("it needs 4 MiB"));
  EXPECT_THAT(refusal([&](auto& work) { static_cast<void>(work.copy_in(in).part(8, 1)); }),
              HasSubstr("past the end"));
  EXPECT_THAT(message_of([&] { static_cast<void>(pipe.begin(9, {.priority = 1 << 30})); }),
              HasSubstr("priority"));
  EXPECT_THAT(message_of([&] { pipe.synchronize(); }), HasSubstr("\"task#8\" is still open"));
  other.cancel();
  pipe.synchronize();
  EXPECT_EQ(pipe.statistics().finished, 0U);
}

TEST_F(queueing, a_producer_hears_of_its_failure_though_another_thread_has) {
  pipeline pipe(gpu{fake});
  const auto heard = [&] { return message_of<task_error>([&] { pipe.synchronize(); }); };
  pipe.begin(3).call([](stream_ref) { throw std::runtime_error("no luck"); });
  EXPECT_THAT(std::async(std::launch::async, heard).get(), HasSubstr("task#3"));
  EXPECT_THAT(std::async(std::launch::async, heard).get(), HasSubstr("nothing was thrown"));
  EXPECT_THAT(heard(), HasSubstr("task#3"));
  EXPECT_THAT(heard(), HasSubstr("nothing was thrown"));
}

TEST_F(queueing, a_thread_is_not_told_of_anothers_failure_that_has_been_heard_of) {
  pipeline pipe(gpu{fake});
  const auto heard = [&] { return message_of<task_error>([&] { pipe.synchronize(); }); };
  for (const std::string id : {"3", "4"}) {
    pipe.begin(std::stoul(id)).call([](stream_ref) { throw std::runtime_error("no luck"); });
    EXPECT_EQ(std::async(std::launch::async, heard).get(), "\"task#" + id + "\" failed in a call: no luck");
  }
  EXPECT_THAT(heard(), AllOf(HasSubstr("task#3"), HasSubstr("(2 tasks failed)")));
}

TEST_F(queueing, a_small_first_task_does_not_cost_later_ones_a_slot) {
  pipeline pipe(gpu(fake), {.memory = mebibytes(16)});
  const auto add = [&](byte_count size) {
    auto work = pipe.begin(0);
    work.call([](stream_ref, char*) {}, work.allocate<char>(size.count));
  };
  add({1});
  pipe.synchronize();
  fake->pause(true);
  add(mebibytes(8));
  add(mebibytes(8));
  for (int wait = 0; wait < 10'000 && fake->peak_memory() < mebibytes(16); ++wait)
    std::this_thread::sleep_for(1ms);
  EXPECT_EQ(fake->peak_memory(), mebibytes(16));
  fake->pause(false);
}

TEST_F(queueing, recorded_kernels_have_their_times_alone) {
  pipeline pipe(gpu(fake), {.record = true});
  for (std::size_t id = 0; id < 12; ++id) pipe.begin(id).launch(launchable(nap), {1, 1}, 2);
  pipe.synchronize();
  const recording made = pipe.recorded();
  for (const task& each : made.work.tasks) EXPECT_GE(each.commands.at(0).time, 2ms);
  EXPECT_GE(made.run.makespan, 24ms);
}

void wait_until_set(const std::atomic<bool>* flag) { flag->wait(false); }

TEST_F(queueing, a_double_buffer_waits_for_no_other) {
  const gpu card(fake);
  double_buffer<int> one(card, 1);
  double_buffer<int> other(card, 1);
  std::atomic<bool> may_end = false;
  one.swap();
  kernel(launchable(wait_until_set))(card, {1, 1}, &may_end);
  other.swap();
  EXPECT_EQ(one.front()[0], 0);
  may_end = true;
  may_end.notify_all();
  card.synchronize();
}

TEST_F(queueing, bad_options_are_named) {
  const auto refusal = [&](const pipeline_options& options) {
    return message_of([&] { const pipeline pipe(gpu(fake), options); });
  };
  EXPECT_THAT(refusal({.policy = "reoder"}), HasSubstr("reorder"));
  EXPECT_THAT(refusal({.slots = 0}), HasSubstr("\"slots\" is 0"));
  EXPECT_THAT(message_of([&] { static_cast<void>(pipeline(gpu(fake)).recorded()); }),
              HasSubstr("\"record\""));
}

TEST_F(queueing, its_end_waits_for_the_tasks) {
  const auto in = counting(8);
  std::vector<int> out(8);
  {
    pipeline pipe(gpu{fake});
    auto work = pipe.begin(2);
    add_scaling(work, in, out, 2);
  }
  EXPECT_TRUE(is_scaled(in, out, 2));
}

void meet(std::atomic<int>* arrived) {
  ++*arrived;
  for (int wait = 0; wait < 10'000 && *arrived < 2; ++wait) std::this_thread::sleep_for(1ms);
  if (*arrived < 2) *arrived = -100;
}

TEST_F(queueing, independent_calls_run_side_by_side) {
  const gpu card(fake);
  std::atomic<int> arrived = 0;
  pipeline pipe(card, {.policy = "in-order:streams=2"});
  // The first three are timed, for which they run alone. They are long, so that the next timing is far off.
  for (std::size_t id = 0; id < 5; ++id) {
    pipe.begin(id, {.independent_calls = true}).call([&, id](stream_ref stream) {
      if (id < 3) launch_on(card, stream, nap, 50);
      if (id >= 3) launch_on(card, stream, meet, &arrived);
    });
  }
  pipe.synchronize();
  EXPECT_EQ(arrived, 2);
}

TEST_F(queueing, a_dropped_buffer_is_freed_once_the_tasks_before_it_have_finished) {
  const gpu card(fake);
  pipeline pipe(card);
  const byte_count free = fake->free_memory();
  const auto is_freed = [&] {
    card.synchronize();
    return fake->free_memory() == free;
  };
  auto earlier = pipe.begin(0);
  static_cast<void>(device_buffer<char>(card, 1000));
  auto later = pipe.begin(1);
  EXPECT_FALSE(is_freed());
  earlier.cancel();
  EXPECT_TRUE(is_freed());
  later.cancel();
  static_cast<void>(device_buffer<char>(card, 1000));
  EXPECT_TRUE(is_freed());
}

TEST_F(queueing, an_allocation_waits_for_the_room_that_dropped_buffers_still_take) {
  const gpu card(std::make_shared<fake_driver>(mebibytes(8)));
  pipeline pipe(card);
  for (std::size_t id = 0; id < 4; ++id) {
    const device_buffer<char> table(card, mebibytes(5).count);
    pipe.begin(id).launch(launchable(nap), {1, 1}, 10);
  }
  pipe.synchronize();
  EXPECT_EQ(pipe.statistics().finished, 4U);
}

}  // namespace
}  // namespace dovetail::test
