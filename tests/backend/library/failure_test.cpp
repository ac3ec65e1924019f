// Failures of the pipeline's own means: the driver's queries, host memory, and a program that never asks.

#include <cstdlib>
#include <new>

#include "dovetail/backend/pinned_buffer.hpp"
#include "either_card.hpp"

namespace {

/// On a thread that sets this, allocations fail after so many more.
thread_local long allocations_left = -1;

}  // namespace

// Not inlined, or g++ would take these for a `new` that is paired with `free`.
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  void* memory = allocations_left == 0 ? nullptr : std::malloc(bytes);
  if (memory == nullptr) throw std::bad_alloc();
  if (allocations_left > 0) --allocations_left;
  return memory;
}
[[gnu::noinline]] void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(bytes);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

namespace dovetail::test {
namespace {

TEST(a_failed_query, is_not_taken_for_the_end_of_a_command) {
  const auto fake = std::make_shared<fake_driver>();
  const auto in = counting(20 * 8);
  std::vector<int> out(in.size());
  pipeline pipe(gpu{fake});
  fake->refuse_queries(30);
  for (std::size_t id = 0; id < 20; ++id) {
    auto work = pipe.begin(id);
    add_scaling(work, std::span(in).subspan(8 * id, 8), std::span(out).subspan(8 * id, 8), 2);
  }
  pipe.synchronize();
  EXPECT_TRUE(is_scaled(in, out, 2));
}

/// Gives how many tasks failed. Each of the others must be right.
std::size_t failures_with_memory_for(long allocations) {
  const auto in = counting(8);
  std::vector<int> out(6 * in.size());
  const auto out_of = [&](std::size_t id) { return std::span(out).subspan(8 * id, 8); };
  pipeline pipe(open_card(), {.slots = 2});
  gate held(pipe);
  pipe.begin(0).call([=](stream_ref) { allocations_left = allocations; });
  std::vector<std::future<void>> ends;
  for (std::size_t id = 0; id < 6; ++id) {
    auto work = pipe.begin(id);
    add_scaling(work, in, out_of(id), 2);
    ends.push_back(work.end_with_future());
  }
  held.open();
  const std::string heard = message_of<task_error>([&] { pipe.synchronize(); });
  std::size_t failures = 0;
  for (std::size_t id = 0; id < ends.size(); ++id) {
    const std::string told = message_of<task_error>([&] { ends[id].get(); });
    if (is_scaled(in, out_of(id), 2) && told == "(nothing was thrown)") continue;
    ++failures;
    EXPECT_THAT(told, HasSubstr("out of memory")) << allocations;
    EXPECT_THAT(heard, HasSubstr("out of memory")) << allocations;
  }
  return failures;
}

TEST(a_scheduler_without_memory, fails_its_tasks_and_not_the_program) {
  EXPECT_EQ(failures_with_memory_for(0), 6U);
  long allocations = 1;
  while (failures_with_memory_for(allocations) > 0) allocations += 1 + allocations / 40;
  EXPECT_GT(allocations, 20);
}

TEST(a_producer_without_memory, hears_that_its_task_was_lost) {
  const auto in = counting(8);
  pipeline pipe(open_card());
  {
    auto work = pipe.begin(7);
    static_cast<void>(work.copy_in(in));
    allocations_left = 0;
  }
  allocations_left = -1;
  auto later = pipe.begin(8).end_with_future();
  EXPECT_THROW(later.get(), task_error);
  EXPECT_THAT(message_of<task_error>([&] { pipe.synchronize(); }),
              AllOf(HasSubstr("id 7"), HasSubstr("out of memory")));
}

void add_failing_call(pipeline_task& work) {
  work.call([](stream_ref) { throw std::runtime_error("no luck"); });
}

void end_without_asking() {
  pipeline pipe(open_card());
  pipe.begin(1).call([&](stream_ref) { pipe.synchronize(); });
}

TEST(a_failure, that_nobody_asked_about_ends_the_program) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(end_without_asking(), "task#1.*cannot wait");
}

TEST(a_failure, that_a_future_holds_or_that_an_exception_passes_does_not_end_the_program) {
  std::future<void> failed;
  {
    pipeline pipe(open_card());
    auto work = pipe.begin(1);
    add_failing_call(work);
    failed = work.end_with_future();
  }
  EXPECT_THROW(failed.get(), task_error);

  const auto leave_by_exception = [] {
    pipeline pipe(open_card());
    auto work = pipe.begin(1);
    add_failing_call(work);
    work.end();
    throw input_error("another matter");
  };
  EXPECT_EQ(message_of(leave_by_exception), "another matter");
}

}  // namespace
}  // namespace dovetail::test
