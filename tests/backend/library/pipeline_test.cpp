#include <thread>

#include "dovetail/analysis/comparison.hpp"
#include "dovetail/analysis/validity.hpp"
#include "dovetail/backend/pinned_buffer.hpp"
#include "dovetail/model/files.hpp"
#include "dovetail/scheduler/schedule.hpp"
#include "either_card.hpp"

namespace dovetail::test {
namespace {

using pipeline_runs = on_card;

template <typename Array>
auto part_of(Array& all, std::size_t task, std::size_t size) {
  return std::span(all).subspan(task * size, size);
}

pinned_buffer<int> pinned_counting(const gpu& card, std::size_t size) {
  pinned_buffer<int> values(card, size);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

TEST_F(pipeline_runs, every_policy_gives_the_right_results_from_pinned_and_pageable_memory) {
  constexpr std::size_t tasks = 40;
  const auto pinned_in = pinned_counting(card(), tasks * 1000);
  const auto pageable_in = counting(tasks * 1000);
  const policy_registry policies = built_in_policies();
  for (const policy_info& each : policies.all()) {
    pinned_buffer<int> pinned_out(card(), pinned_in.size());
    std::vector<int> pageable_out(pinned_in.size());
    const auto in = [&](std::size_t id) {
      return (id % 2 == 0 ? part_of(pinned_in, id, 1000) : part_of(pageable_in, id, 1000)).first(25 * id);
    };
    const auto out = [&](std::size_t id) {
      return (id % 3 == 0 ? part_of(pinned_out, id, 1000) : part_of(pageable_out, id, 1000)).first(25 * id);
    };
    pipeline pipe(card(), {.policy = each.name, .slots = 6});
    for (std::size_t id = 0; id < tasks; ++id) {
      auto work = pipe.begin(id);
      add_scaling(work, in(id), out(id), static_cast<int>(id));
    }
    pipe.synchronize();
    for (std::size_t id = 0; id < tasks; ++id)
      ASSERT_TRUE(is_scaled(in(id), out(id), static_cast<int>(id))) << each.name << ", task " << id;
  }
}

TEST_F(pipeline_runs, a_plugin_brings_its_policy) {
  EXPECT_THROW(pipeline(card(), {.policy = "backwards"}), input_error);
  const auto in = counting(800);
  std::vector<int> out(in.size());
  pipeline pipe(card(), {.policy = "backwards:stream=5", .record = true, .plugins = {test_plugin("sample")}});
  for (std::size_t id = 0; id < 8; ++id) {
    auto work = pipe.begin(id);
    add_scaling(work, part_of(in, id, 100), part_of(out, id, 100), 3);
  }
  pipe.synchronize();
  EXPECT_TRUE(is_scaled(in, out, 3));
  std::vector<timeline_entry> entries = pipe.recorded().run.commands.entries;
  // Staging goes to thread 5 only on a computer that has so many.
  std::erase_if(entries, [](const timeline_entry& each) { return each.kind == command_kind::cpu; });
  EXPECT_EQ(std::ranges::count(entries, 5, &timeline_entry::stream), 24);
}

TEST_F(pipeline_runs, several_producers_each_wait_for_their_own_tasks) {
  const auto in = counting(100);
  pipeline pipe(card(), {.queue = 3});
  std::array<int, 4> right{};
  {
    std::vector<std::jthread> producers;
    producers.reserve(4);
    for (int producer = 0; producer < 4; ++producer) {
      producers.emplace_back([&, producer] {
        for (int id = 50 * producer; id < 50 * (producer + 1); ++id) {
          std::vector<int> out(100);
          auto work = pipe.begin(id);
          add_scaling(work, in, out, id);
          std::future<void> done = work.end_with_future();
          if (id % 2 == 0) pipe.synchronize();
          if (id % 2 != 0) done.get();
          right.at(producer) += is_scaled(in, out, id) ? 1 : 0;
        }
      });
    }
  }
  EXPECT_THAT(right, ::testing::Each(50));
}

/// Task i has the numbers from `first_of(i)` on, and a varying count of them and of blocks if `uneven`.
void expect_merged_results(const gpu& card, std::span<const int> in, std::span<int> out, bool uneven,
                           const std::function<std::size_t(std::size_t)>& first_of) {
  constexpr std::size_t tasks = 600;
  const auto size_of = [&](std::size_t id) { return uneven ? 1 + id % 17 : 17; };
  std::ranges::fill(out, -1);
  pipeline pipe(card);
  for (std::size_t id = 0; id < tasks; ++id) {
    auto work = pipe.begin(id, {.mergeable = true});
    const auto middle = work.allocate<int>(size_of(id));
    const auto result = work.allocate<int>(size_of(id));
    work.launch(scale_job{static_cast<int>(id)}, {uneven ? 1 + id % 3 : 2, 32},
                work.copy_in(in.subspan(first_of(id), size_of(id))), middle);
    work.launch(scale_job{2}, {1, 32}, middle, result);
    work.copy_out(result, out.subspan(first_of(id), size_of(id)));
  }
  pipe.synchronize();
  std::vector<int> expected(out.size(), -1);
  for (std::size_t id = 0; id < tasks; ++id) {
    for (std::size_t at = first_of(id); at < first_of(id) + size_of(id); ++at)
      expected[at] = (in[at] * static_cast<int>(id) + 1) * 2 + 1;
  }
  EXPECT_TRUE(std::ranges::equal(out, expected));
  EXPECT_LT(pipe.statistics().launches, 2 * tasks);
}

TEST_F(pipeline_runs, merged_tasks_are_right_wherever_their_memory_lies) {
  const auto pinned_in = pinned_counting(card(), 600 * 20);
  const auto pageable_in = counting(pinned_in.size());
  pinned_buffer<int> pinned_out(card(), pinned_in.size());
  std::vector<int> pageable_out(pinned_in.size());
  const std::array<std::function<std::size_t(std::size_t)>, 4> layouts{
      [](std::size_t id) { return 17 * id; }, [](std::size_t id) { return 20 * id; },
      [](std::size_t id) { return 17 * (599 - id); }, [](std::size_t id) { return 20 * (id * 7 % 600); }};
  for (const auto& first_of : layouts) {
    for (const bool uneven : {false, true}) {
      expect_merged_results(card(), pinned_in, pinned_out, uneven, first_of);
      expect_merged_results(card(), pageable_in, pageable_out, uneven, first_of);
    }
  }
}

TEST_F(pipeline_runs, parts_of_buffers_and_calls_get_their_own_addresses) {
  const auto in = counting(10);
  std::vector<int> out(4);
  std::ptrdiff_t distance = 0;
  pipeline pipe(card());
  auto work = pipe.begin(0);
  const auto all = work.allocate<int>(20);
  work.copy_in(in, all.part(2, 10));
  work.launch(launchable(scale), two_blocks, all.part(5, 4), all.part(15, 4), 10);
  work.call([&](stream_ref, int* first, int* later) { distance = later - first; }, all, all.part(7, 1));
  work.copy_out(all.part(15, 4), out);
  work.end();
  pipe.synchronize();
  EXPECT_THAT(out, ElementsAre(31, 41, 51, 61));
  EXPECT_EQ(distance, 7);
}

TEST_F(pipeline_runs, a_job_of_four_times_the_budget_stays_inside_it) {
  constexpr std::size_t size = 1 << 17;
  const auto in = pinned_counting(card(), 16 * size);
  pinned_buffer<int> out(card(), in.size());
  pipeline pipe(card(), {.memory = mebibytes(4)});
  for (std::size_t id = 0; id < 16; ++id) {
    auto work = pipe.begin(id);
    add_scaling(work, part_of(in, id, size), part_of(out, id, size), 3);
  }
  pipe.synchronize();
  EXPECT_TRUE(is_scaled(in, out, 3));
  EXPECT_LE(pipe.statistics().device_memory, mebibytes(4));
  EXPECT_EQ(pipe.statistics().pinned_memory.count, 0U) << "pinned memory was staged";
}

TEST_F(pipeline_runs, a_failed_launch_names_its_task_and_spares_the_others) {
  const auto in = counting(30 * 8);
  std::vector<int> out(in.size(), -1);
  std::future<void> failed;
  pipeline pipe(card());
  for (std::size_t id = 0; id < 30; ++id) {
    auto work = pipe.begin(id, {.name = "frame"});
    add_scaling(work, part_of(in, id, 8), part_of(out, id, 8), 2, {1, id == 17 ? 4096 : 32});
    if (id == 17) failed = work.end_with_future();
  }
  EXPECT_THAT(message_of<task_error>([&] { pipe.synchronize(); }),
              AllOf(HasSubstr("\"frame#17\" failed in a launch"), HasSubstr("invalid")));
  EXPECT_THROW(failed.get(), task_error);
  for (std::size_t id = 0; id < 30; ++id)
    EXPECT_EQ(is_scaled(part_of(in, id, 8), part_of(out, id, 8), 2), id != 17);
  EXPECT_THAT(part_of(out, 17, 8).front(), -1);
  EXPECT_NO_THROW(pipe.synchronize());
}

TEST_F(pipeline_runs, a_failed_allocation_names_its_task_and_spares_the_others) {
  const auto in = counting(8);
  std::vector<int> out(16);
  pipeline pipe(card(), {.memory = mebibytes(1 << 30)});
  for (std::size_t id = 0; id < 3; ++id) {
    auto work = pipe.begin(id);
    if (id == 1) static_cast<void>(work.allocate<char>(2 * card().properties().memory.count));
    add_scaling(work, in, part_of(out, id / 2, 8), 2);
  }
  EXPECT_THAT(message_of<task_error>([&] { pipe.synchronize(); }),
              AllOf(HasSubstr("\"task#1\""), HasSubstr("more than is free")));
  EXPECT_TRUE(is_scaled(in, part_of(out, 0, 8), 2) && is_scaled(in, part_of(out, 1, 8), 2));
}

struct faulty final : policy {
  explicit faulty(std::string where) : hook(std::move(where)) {}

  void plan(planner& waiting) override {
    for (const task_id id : waiting.tasks()) {
      if (hook == "plan" && waiting[id].name == "bad#1") throw std::logic_error("out of ideas");
    }
  }
  void dispatch(dispatch_view& view) override {
    const auto next = view.first_ready();
    if (!next || next->owner->name != "bad#1" || next->ref.index == 0 || hook == "plan") {
      if (next) view.issue(*next, 0);
    } else if (hook == "dispatch") {
      throw std::logic_error("out of ideas");
    }
  }

  std::string hook;
};

TEST_F(pipeline_runs, a_policy_that_throws_or_stalls_names_the_task_and_the_pipeline_goes_on) {
  const auto in = pinned_counting(card(), 8);
  for (const std::string hook : {"plan", "dispatch", "stall"}) {
    pinned_buffer<int> out(card(), 24);
    pipeline_options options{.policy = "faulty"};
    options.policies.add(
        {"faulty", "", {}, [&](const arguments&) { return std::make_unique<faulty>(hook); }});
    pipeline pipe(card(), options);
    const auto run = [&](std::size_t id, const char* name) {
      auto work = pipe.begin(id, {.name = name});
      add_scaling(work, in, part_of(out, id, 8), 5);
      work.end();
      pipe.synchronize();
    };
    run(0, "good");
    EXPECT_THAT(message_of<task_error>([&] { run(1, "bad"); }),
                AllOf(HasSubstr("\"bad#1\""), HasSubstr("faulty"),
                      HasSubstr(hook == "stall" ? "stalled" : "out of ideas")));
    run(2, "good");
    EXPECT_TRUE(is_scaled(in, part_of(out, 0, 8), 5) && is_scaled(in, part_of(out, 2, 8), 5));
  }
}

TEST_F(pipeline_runs, a_recording_is_a_valid_run_of_a_workload_that_the_model_takes) {
  const auto in = counting(12 * 5000);
  std::vector<int> out(in.size());
  pipeline pipe(card(), {.policy = "reorder", .record = true});
  for (std::size_t id = 0; id < 12; ++id) {
    auto work = pipe.begin(id / 2, {.name = "a \"b\""});
    add_scaling(work, part_of(in, id, 5000), part_of(out, id, 5000), 2);
  }
  pipe.synchronize();
  const scratch_folder folder;
  pipe.recorded().save(folder.path("work.json"), folder.path("run.json"));

  const run_record run = parse_run(read_file(folder.path("run.json")));
  const machine target = parse_machine(read_file(folder.path("run.json")));
  const workload work = parse_workload(read_file(folder.path("work.json")));
  ASSERT_EQ(work.tasks.size(), 12U);
  EXPECT_EQ(work.tasks[0].name, "a \"b\"#0");
  EXPECT_EQ(work.tasks[0].commands.at(1).bytes.count, 20'000U);
  const validity_rules rules{.tolerance = 1ms, .engine_limits = false};
  EXPECT_THAT(find_violations(run.commands, work, target, rules), IsEmpty());
  const timeline predicted =
      predict(make_schedule(work, target, built_in_policies().choose(run.policy)), target);
  EXPECT_EQ(compare(predicted, run.commands, 1us).commands.size(), 12U * 5);
}

}  // namespace
}  // namespace dovetail::test
