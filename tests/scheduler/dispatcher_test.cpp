#include "dovetail/scheduler/internal/dispatcher.hpp"

#include "dovetail/model/costs.hpp"
#include "dovetail/model/internal/interruption.hpp"
#include "dovetail/model/internal/simulator.hpp"
#include "tests/support/helpers.hpp"

namespace dovetail::test {
namespace {

constexpr std::string_view small_memory = R"({"base": "ideal", "name": "small", "memory": "2 MB"})";

struct hooks {
  std::function<void(planner&)> plan;
  std::function<void(dispatch_view&)> dispatch;
};

class scripted final : public policy {
public:
  explicit scripted(hooks given) : hooks_(std::move(given)) {}
  void plan(planner& waiting) override { hooks_.plan ? hooks_.plan(waiting) : policy::plan(waiting); }
  void dispatch(dispatch_view& view) override {
    hooks_.dispatch ? hooks_.dispatch(view) : policy::dispatch(view);
  }

private:
  hooks hooks_;
};

timeline run_with(const hooks& given, std::string_view tasks, std::string_view target_name = "ideal") {
  const machine target = machine_from(target_name);
  const policy_choice rogue{"rogue", [&] { return std::make_unique<scripted>(given); }};
  return predict(make_schedule(resolve(tasks_from(tasks), target), target, rogue), target);
}

std::string refusal_of(const hooks& given) {
  return message_of<run_error>([&] {
    run_with(
        given,
        R"({"name": "a", "h2d": "2 MB", "kernel": "1 ms"}, {"name": "b", "kernel": "1 ms", "after": "a"}, {"name": "c", "h2d": 1})",
        small_memory);
  });
}

std::string refusal_of_issuing(const std::vector<command_ref>& refs, stream_id stream = 0) {
  return refusal_of({.dispatch = [&](dispatch_view& view) {
    for (const command_ref ref : refs) view.issue({.ref = ref}, stream);
  }});
}

TEST(dispatcher, refuses_what_breaks_a_rule_and_names_policy_and_command) {
  EXPECT_EQ(refusal_of_issuing({{0, 0}, {0, 0}}), R"(policy "rogue" issued h2d of "a" (command 1) twice)");
  EXPECT_THAT(refusal_of_issuing({{0, 1}}),
              HasSubstr(R"(kernel of "a" (command 2) before a command that it depends on)"));
  EXPECT_THAT(refusal_of_issuing({{0, 0}, {1, 0}}),
              HasSubstr(R"(kernel of "b" (command 1) before a command)"));
  EXPECT_THAT(refusal_of_issuing({{0, 0}, {2, 0}}), HasSubstr(R"(h2d of "c" (command 1) without room)"));
  EXPECT_THAT(refusal_of_issuing({{9, 0}}), HasSubstr("has not arrived"));
  EXPECT_THAT(refusal_of_issuing({{0, 9}}), HasSubstr("which has 2"));
  EXPECT_THAT(refusal_of_issuing({{0, 0}}, -7'000'000), HasSubstr("stream -7000000"));
  EXPECT_EQ(refusal_of_issuing({}),
            R"(policy "rogue" stalled: nothing is running, and it left h2d of "a" (command 1) waiting)");
}

TEST(planner, refuses_what_the_workload_does_not_permit) {
  EXPECT_THAT(refusal_of({[](planner& all) { all.order({0, 1, 1}); }}), HasSubstr("each waiting task once"));
  EXPECT_THAT(refusal_of({[](planner& all) { all.tile(0, {{1, 1}}); }}),
              HasSubstr(R"(tiled "a", which is not divisible)"));
  EXPECT_THAT(refusal_of({[](planner& all) { all.offload(1, 0, 1); }}),
              HasSubstr(R"("b", which cannot run on the CPU)"));
  EXPECT_THAT(refusal_of({[](planner& all) { all.place(7, 0); }}), HasSubstr("not waiting"));
  EXPECT_THAT(refusal_of({[](planner& all) { static_cast<void>(all.cost(std::array<task_id, 2>{0, 0})); }}),
              HasSubstr("twice"));
}

TEST(planner, sees_only_what_has_arrived_and_prices_it_behind_the_work_in_flight) {
  std::vector<std::pair<std::size_t, duration>> seen;
  run_with({[&](planner& all) { seen.emplace_back(all.tasks().size(), all.cost().makespan); }},
           R"({"kernel": "5 ms"}, {"kernel": "1 ms", "repeat": 2, "arrival": "2 ms"})");
  EXPECT_THAT(seen, ElementsAre(std::pair(1, 5ms), std::pair(2, 3ms + 2ms)));
}

TEST(planner, a_copy_is_a_trial_that_changes_nothing) {
  const auto plan = [](planner& all) {
    planner trial = all;
    trial.tile(0, {{1, 1}});
    EXPECT_EQ(trial.cost().makespan, 3ms);
    all.place(0, 5);
  };
  const timeline run = run_with({plan}, R"({"h2d": "2 ms", "kernel": "2 ms", "divisible": true})");
  EXPECT_EQ(run.makespan, 4ms);
  EXPECT_EQ(run.entries.at(1).stream, 5);
}

TEST(device_memory, is_held_from_first_issue_to_last_end) {
  EXPECT_EQ(entry_of(simulate(R"({"name": "t", "repeat": 3, "h2d": "1 MB", "kernel": "1 ms"})", small_memory),
                     "t#2", 0)
                .start,
            1100us);
}

TEST(device_memory, is_not_taken_from_a_task_that_the_taker_waits_for) {
  const std::string tasks =
      R"({"name": "a", "commands": [{"h2d": "2 MB"}, {"kernel": "1 ms", "after": "made"}]},
                               {"name": "b", "commands": [{"h2d": "2 MB", "id": "made"}]})";
  EXPECT_EQ(order_of(simulate(tasks, small_memory), command_kind::h2d), "b a");
}

TEST(device_memory, too_little_is_bad_input_unless_tiles_fit) {
  const std::string large =
      R"({"name": "big", "h2d": "3 MB", "kernel": "1 ms", "divisible": true}, {"h2d": 1})";
  const auto error_under = [&](const char* name) {
    return message_of([&] { static_cast<void>(simulate(large, small_memory, name)); });
  };
  EXPECT_THAT(
      error_under("in-order"),
      HasSubstr(
          R"(w.json:1: task "big": it needs 2.861 MiB of device memory, but machine "small" has 1.907 MiB)"));
  EXPECT_EQ(error_under("reorder"), error_under("in-order"));
  EXPECT_EQ(error_under("split"), "(nothing was thrown)");
}

TEST(device_memory, must_hold_tasks_that_wait_for_each_other_together) {
  const std::string tasks =
      R"({"name": "a", "commands": [{"h2d": "2 MB", "id": "a1"}, {"kernel": "1 ms", "after": "b1"}]},
                               {"name": "b", "commands": [{"h2d": "2 MB", "id": "b1"}, {"kernel": "1 ms", "after": "a1"}]})";
  EXPECT_EQ(simulate(tasks, "ideal", "reorder").makespan, 2400us);
  EXPECT_THAT(message_of([&] { static_cast<void>(simulate(tasks, small_memory)); }),
              HasSubstr("with the tasks that it waits for"));
}

TEST(planner, merges_only_independent_jobs_that_permit_it) {
  const auto refusal_of_merging = [](const std::vector<task_id>& jobs) {
    return message_of<run_error>([&] {
      run_with({[&](planner& all) { all.merge(jobs); }},
               R"({"name": "a", "kernel": "1 us", "mergeable": true}, {"name": "b", "h2d": 1, "after": "a"},
                                                            {"name": "c", "kernel": "1 us", "mergeable": true, "after": "b"})");
    });
  };
  EXPECT_THAT(refusal_of_merging({0, 2}), HasSubstr(R"(merged "a" with a job that depends on it)"));
  EXPECT_THAT(refusal_of_merging({0, 1}), HasSubstr(R"("b", which is not mergeable)"));
  EXPECT_THAT(refusal_of_merging({0, 0}), HasSubstr("one job twice"));
}

TEST(dispatcher, takes_an_endless_feed_and_forgets_what_has_finished) {
  const machine ideal = machine_from("ideal");
  detail::simulator model(ideal);
  detail::dispatcher work(ideal, "lanes");
  policy lanes;
  std::uint64_t finished = 0;
  for (task_id id = 0; id < 1'000; ++id) {
    // Freed each time round, and waited for by the next.
    const auto next = std::make_unique<task>(
        task{.commands = {{.time = 1us}}, .after = std::vector<task_id>(id > 0 ? 1 : 0, id - 1)});
    work.submit(std::array<const task*, 1>{next.get()});
    while (!work.is_idle()) finished += work.step(lanes, model, std::nullopt).size();
  }
  EXPECT_EQ(finished, 1'000U);
  EXPECT_EQ(model.now(), 1ms);
}

TEST(dispatcher, a_long_simulation_can_be_interrupted_in_its_middle) {
  std::size_t issued = 0;
  const std::function<void()> check = [&] {
    if (issued > 0) throw run_error("it was interrupted");
  };
  const auto issue_all = [&](dispatch_view& view) {
    while (const auto next = view.first_ready()) {
      view.issue(*next, view.lane(*next));
      ++issued;
    }
  };
  detail::interruption_check = &check;
  const std::string message = message_of<run_error>(
      [&] { run_with({.dispatch = issue_all}, R"({"kernel": "1 ms", "repeat": 5000})"); });
  detail::interruption_check = nullptr;
  EXPECT_THAT(message, HasSubstr("interrupted"));
  EXPECT_LT(issued, 1'000);
}

}  // namespace
}  // namespace dovetail::test
