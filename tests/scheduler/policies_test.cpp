#include <algorithm>

#include "dovetail/experiments/standard_mix.hpp"
#include "dovetail/model/costs.hpp"
#include "tests/support/helpers.hpp"

namespace dovetail::test {
namespace {

std::string jobs(std::initializer_list<std::array<int, 3>> times) {
  std::string text;
  char name = 'a';
  for (const auto& [in, kernel, out] : times) {
    text += std::string(text.empty() ? "" : ",") + R"({"name": ")" + name++ + R"(", "h2d": ")" +
            std::to_string(in) + R"( us", "kernel": ")" + std::to_string(kernel) + R"( us", "d2h": ")" +
            std::to_string(out) + R"( us"})";
  }
  return text;
}

TEST(registry, spells_out_parameters_and_never_falls_back) {
  policy_registry all = built_in_policies();
  EXPECT_EQ(all.choose("in-order: issue=breadth").name, "in-order:streams=4,issue=breadth");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"inorder", R"(did you mean "in-order"?)"},
      {"in-order:stream=2", R"(did you mean "streams"?)"},
      {"in-order:streams=0", "streams: \"0\" is not"},
      {"in-order:streams", "needs a value"},
      {"priority:streams=1,streams=2", "given twice"},
      {"reorder:method=best", "Valid: batch, neh, johnson, exact"},
      {"split:cpu=1.5", "from 0 to 1"},
      {"split:way=3,cpu=0.5", "need way=4"}};
  for (const auto& each : cases)
    EXPECT_THAT(message_of([&] { static_cast<void>(all.choose(each.first)); }), HasSubstr(each.second));
  EXPECT_THAT(message_of([&] { all.add({.name = "serial"}); }), HasSubstr("already"));
}

TEST(reorder, with_more_lanes_runs_small_kernels_side_by_side) {
  const std::string small = R"({"repeat": 6, "kernel": "1 ms", "share": 0.1})";
  EXPECT_EQ(simulate(small, "ideal", "reorder:method=quick").makespan, 6ms);
  EXPECT_EQ(simulate(small, "ideal", "reorder:method=quick,lanes=3").makespan, 2ms);
  EXPECT_EQ(order_of(simulate(jobs({{5, 1, 1}, {3, 3, 3}, {1, 5, 5}}), "ideal", "reorder:method=quick"),
                     command_kind::h2d),
            "c b a");
}

TEST(serial, overlaps_nothing_on_the_host_or_the_cpu_either) {
  EXPECT_EQ(
      simulate(
          R"({"commands": [{"kernel": "1 ms"}, {"host": "1 ms"}]}, {"commands": [{"cpu": "1 ms"}]}, {"h2d": "1 ms"})",
          "ideal", "serial")
          .makespan,
      4ms);
}

TEST(in_order, deals_tasks_to_streams_unless_they_name_one) {
  const timeline run =
      simulate(R"({"name": "t", "h2d": 1, "repeat": 4}, {"name": "own", "h2d": 1, "stream": 7})", "ideal",
               "in-order:streams=3");
  EXPECT_EQ(entry_of(run, "t#2", 0).stream, 2);
  EXPECT_EQ(entry_of(run, "t#3", 0).stream, 0);
  EXPECT_EQ(entry_of(run, "own", 0).stream, 7);
}

TEST(priority, puts_an_input_before_a_readback_on_one_bus_and_runs_both_on_two) {
  const std::string tasks = jobs({{10, 10, 10}, {10, 10, 10}, {10, 10, 10}});
  const timeline one_bus = simulate(tasks, "ideal-one-queue", "priority:streams=3");
  EXPECT_EQ(entry_of(one_bus, "c", 0).start, 20us);
  EXPECT_EQ(entry_of(one_bus, "a", 2).start, 30us);
  EXPECT_EQ(entry_of(simulate(tasks, "ideal", "priority:streams=3"), "a", 2).start, 20us);
}

TEST(reorder, johnson_puts_short_inputs_first_and_short_outputs_last) {
  EXPECT_EQ(order_of(simulate(jobs({{9, 1, 2}, {3, 1, 8}, {7, 1, 5}, {1, 1, 4}}), "ideal",
                              "reorder:method=johnson"),
                     command_kind::h2d),
            "d b c a");
}

TEST(reorder, batch_follows_its_rules) {
  // c is the kernel-dominant task with the least input, and a has the least kernel and output. Behind c's
  // kernel, 30 us of input fit: e's 25 fit more tightly than b's 8. Then 10 us fit, which is b but not d.
  const std::string tasks = jobs({{20, 1, 2}, {8, 6, 9}, {5, 30, 4}, {40, 9, 9}, {25, 5, 7}});
  EXPECT_EQ(order_of(simulate(tasks, "ideal", "reorder:method=batch"), command_kind::h2d), "c e b d a");
}

TEST(reorder, exact_finds_the_best_of_all_orders_and_neh_comes_close) {
  for (const char* name : {"ideal", "ideal-one-queue", "h200"}) {
    const machine target = machine_from(name);
    for (std::uint64_t seed = 0; seed < 6; ++seed) {
      workload work = experiments::standard_mix(seed, 6);
      const duration exact = simulate(work, target, "reorder:method=exact").makespan;
      const duration neh = simulate(work, target, "reorder").makespan;
      duration best = duration::max();
      do {
        best = std::min(
            best, predict({work, {"lanes", [] { return std::make_unique<policy>(); }}}, target).makespan);
      } while (std::ranges::next_permutation(work.tasks, {}, &task::name).found);
      EXPECT_EQ(exact, best) << name << seed;
      EXPECT_LE(to_us(neh), 1.03 * to_us(best)) << name << seed;
    }
  }
}

TEST(reorder, exact_refuses_a_large_batch) {
  EXPECT_THAT(message_of([] {
                static_cast<void>(simulate(R"({"h2d": 1, "repeat": 11})", "ideal", "reorder:method=exact"));
              }),
              HasSubstr("at most 10 tasks"));
}

TEST(reorder, orders_thousands_of_tasks_nearly_to_the_bound) {
  const machine ideal = machine_from("ideal");
  const workload work = experiments::standard_mix(1, 3'000);
  EXPECT_LE(to_us(simulate(work, ideal, "reorder").makespan), 1.002 * to_us(lower_bound(work, ideal)));
}

TEST(reorder, overlaps_on_a_single_copy_queue_too) {
  EXPECT_EQ(simulate(jobs({{1, 4, 1}, {1, 4, 1}, {1, 4, 1}}), "ideal-one-queue", "reorder").makespan, 14us);
}

TEST(replay, keeps_each_engines_order_and_saves_the_reactions) {
  const machine target = machine_from("h200");
  const schedule live = schedule_for(experiments::standard_mix(3), target, "priority");
  const timeline decided = predict(live, target);
  const timeline replayed = predict(freeze(live, decided), target);
  for (const auto kind : {command_kind::h2d, command_kind::kernel, command_kind::d2h})
    EXPECT_EQ(order_of(replayed, kind), order_of(decided, kind));
  for (const timeline_entry& entry : replayed.entries) EXPECT_EQ(entry.stream, entry.engine);
  EXPECT_LT(replayed.makespan, decided.makespan);
}

TEST(replay, does_not_move_the_hosts_own_time_ahead_of_what_was_issued_before_it) {
  const machine ideal = machine_from("ideal");
  const schedule live = schedule_for(
      tasks_from(jobs({{1000, 1000, 1000}}) + R"(, {"commands": [{"host": "5 ms"}]})"), ideal, "in-order");
  EXPECT_EQ(predict(freeze(live, predict(live, ideal)), ideal).makespan, 5ms);
}

TEST(lower_bound, is_the_longest_chain_or_the_busiest_engine) {
  const machine ideal = machine_from("ideal");
  const auto bound = [&](std::string_view tasks) {
    return lower_bound(resolve(tasks_from(tasks), ideal), ideal);
  };
  EXPECT_EQ(bound(jobs({{1, 4, 2}, {3, 4, 5}, {3, 4, 5}})), 1us + 4us + 12us);
  EXPECT_EQ(bound(R"({"name": "a", "h2d": "1 ms", "arrival": "5 ms"}, {"kernel": "2 ms", "after": "a"})"),
            8ms);
  EXPECT_EQ(bound(R"({"h2d": "1 ms", "kernel": "2 ms", "divisible": true})"), 2ms);
  EXPECT_EQ(bound(R"({"kernel": "2 ms", "divisible": true, "cpu": "32 ms"})"), 1ms);
}

}  // namespace
}  // namespace dovetail::test
