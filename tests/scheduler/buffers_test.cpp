// Buffers: what is fetched, evicted and written back, and when.

#include "dovetail/analysis/validity.hpp"
#include "dovetail/experiments/generators.hpp"
#include "dovetail/model/costs.hpp"
#include "experiments/src/workbench/contract.hpp"
#include "tests/support/buffer_checker.hpp"
#include "tests/support/gpu_test.hpp"
#include "tests/support/helpers.hpp"
#include "tests/support/random_work.hpp"

namespace dovetail::test {
namespace {

workload workload_with(const std::string& json) { return parse_workload({"w.json", json}); }

machine ideal_with(const std::string& memory) {
  return machine_from(R"({"base": "ideal", "name": "small", "memory": ")" + memory + "\"}");
}

std::size_t copies_in(const timeline& run, command_kind direction) {
  return std::ranges::count(run.entries, direction, &timeline_entry::kind);
}

const char* const cycle_of_layers = R"({
  "buffers": [{"name": "w", "repeat": 24, "size": "100 MB"}, {"name": "x", "size": "1 KB", "at": "device", "scratch": true}],
  "passes": 10,
  "tasks": [{"name": "layer", "repeat": 24, "kernel": "6 ms", "reads": ["w#i"], "updates": ["x"]}]})";

TEST(buffers, cross_the_link_only_where_they_must) {
  const workload work = workload_with(R"({
    "buffers": [{"name": "in", "size": "10 MB"}, {"name": "middle", "size": "10 MB", "scratch": true}, {"name": "out", "size": "20 MB"}],
    "tasks": [{"name": "a", "kernel": "1 ms", "reads": "in", "writes": "middle"},
              {"name": "b", "kernel": "1 ms", "reads": ["in", "middle"], "writes": "out"}]})");
  const timeline run = simulate(work, machine_from("ideal"), "in-order");
  EXPECT_EQ(order_of(run, command_kind::h2d), "fetch 1 of in");
  EXPECT_EQ(order_of(run, command_kind::d2h), "write-back 1 of out");
  EXPECT_EQ(run.makespan, 5ms);
  EXPECT_THAT(run.residency,
              ElementsAre(buffer_stay{0, {10'000'000}, 0ms, 3ms}, buffer_stay{1, {10'000'000}, 1ms, 3ms},
                          buffer_stay{2, {20'000'000}, 2ms, 5ms}));
}

TEST(buffers, that_were_written_go_to_the_host_before_their_room_is_used) {
  const workload work = workload_with(R"({
    "buffers": [{"name": "p", "size": "10 MB", "scratch": true}, {"name": "q", "size": "10 MB"}],
    "tasks": [{"name": "a", "kernel": "1 ms", "writes": "p"}, {"name": "b", "kernel": "1 ms", "reads": "q", "after": "a"},
              {"name": "c", "kernel": "1 ms", "reads": "p", "after": "b"}]})");
  const timeline run = simulate(work, ideal_with("15 MB"), "in-order");
  EXPECT_EQ(order_of(run, command_kind::d2h), "write-back 1 of p");
  EXPECT_EQ(order_of(run, command_kind::h2d), "fetch 1 of q fetch 1 of p");
  EXPECT_EQ(run.makespan, 6ms);
  EXPECT_EQ(run.residency.at(0), (buffer_stay{0, {10'000'000}, 0ms, 2ms, true, 1}));
}

TEST(buffers, count_when_heft_chooses_a_side) {
  const workload work = workload_with(R"({"buffers": [{"name": "a", "size": "100 MB"}],
                                          "tasks": [{"kernel": "1 ms", "cpu": "2 ms", "updates": "a"}]})");
  EXPECT_EQ(simulate(work, machine_from("ideal"), "heft").makespan, 2ms);
}

TEST(buffers, of_one_task_must_fit_together) {
  const machine target = ideal_with("8 MiB");
  for (const char* policy : {"in-order", "darts", "auto:threads=0"}) {
    EXPECT_THAT(
        message_of([&] {
          static_cast<void>(
              schedule_for(experiments::generate("cholesky:tiles=3,cpu=none", 0, target), target, policy));
        }),
        HasSubstr(
            R"x(task "trsm(1,0)": it needs 16 MiB of device memory (8 MiB for "A(0,0)", 8 MiB for "A(1,0)"))x"));
  }
}

TEST(buffers, in_a_cycle_get_their_optimum_from_auto) {
  const workload work = workload_with(cycle_of_layers);
  const machine target = ideal_with("1201 MB");
  // The first pass takes 24 fetches and a kernel. In the other nine, all fetches can hide behind the kernels.
  EXPECT_EQ(lower_bound(resolve(work, target), target), 1'542ms);
  EXPECT_EQ(simulate(work, target, "auto").makespan, 1'542ms);
  EXPECT_EQ(simulate(work, target, "dmdas:evict=lru").makespan,
            2'406ms);  // Every layer is fetched in every pass.
}

TEST(buffers, of_a_product_are_reused_in_blocks) {
  const machine target = ideal_with("640 MiB");  // Blocks of 8 x 8 results need 1,280 fetches.
  const workload work = experiments::generate("matmul:tiles=16", 0, target);
  EXPECT_LE(copies_in(simulate(work, target, "darts"), command_kind::h2d), 1'920U);
  EXPECT_LE(copies_in(simulate(work, target, "auto"), command_kind::h2d), 1'536U);
  machine fast_link = machine_from("h200");
  fast_link.memory = target.memory;
  EXPECT_LE(copies_in(simulate(work, fast_link, "auto"), command_kind::h2d), 1'536U);
}

TEST(buffers, of_a_product_in_little_memory_raise_the_bound) {
  const machine target = ideal_with("16 MB");
  workload work = experiments::generate("matmul:tiles=12,tile=10", 0, target);
  for (buffer& each : work.buffers) each.size = {1'000'000};
  // 2 x 1,728 / sqrt(16) - 16 fetches of 100 us, where each buffer once would be 432.
  EXPECT_EQ(lower_bound(resolve(work, target), target), 84'800us);
  EXPECT_GE(simulate(work, target, "auto").makespan, 84'800us);
  // A second pass over the same tiles is no larger product, since it can share each fetch with the first.
  work.tasks.push_back(work.tasks.front());
  work.tasks.back().name = "again";
  EXPECT_EQ(lower_bound(resolve(work, target), target), 43'200us);
}

TEST(buffers, are_found_stale_where_a_task_does_not_wait_for_its_fetch) {
  const machine target = ideal_with("1201 MB");
  schedule planned = schedule_for(workload_with(cycle_of_layers), target, "in-order");
  planned.work.tasks.at(1).after.clear();
  planned.dispatch = built_in_policies().choose("reorder");
  EXPECT_THAT(find_violations(predict(planned, target), planned.work, target),
              Contains(HasSubstr("stale copy of buffer \"w#0\"")));
}

TEST(the_buffer_checker, finds_a_late_fetch_and_too_much_memory) {
  const workload work = workload_with(
      R"({"buffers": [{"name": "b", "size": "10 MB"}], "tasks": [{"name": "a", "kernel": "1 ms", "reads": "b"}]})");
  timeline run = simulate(work, machine_from("ideal"), "in-order");
  EXPECT_EQ(buffer_checker(work, run).first_fault({10'000'000}), "");
  EXPECT_EQ(buffer_checker(work, run).first_fault({9'999'999}), "too much memory is held");
  run.entries.front().end += 1us;
  EXPECT_EQ(buffer_checker(work, run).first_fault({10'000'000}), "b: a read a stale copy");
}

/// Fetches and evicts as badly as the rules permit.
class erratic_staging final : public policy {
public:
  void stage(staging& batch) override {
    while (!batch.ready().empty()) {
      batch.prefetch(static_cast<buffer_id>(++steps_ * 7 % batch.buffers().size()));
      batch.commit(*batch.ready().rbegin());
    }
  }
  std::optional<buffer_id> victim(const staging& batch) override { return batch.evictable().back(); }

private:
  std::size_t steps_ = 0;
};

TEST(buffers, keep_the_contract_under_every_policy) {
  std::vector<policy_choice> policies{{"erratic", [] { return std::make_unique<erratic_staging>(); }}};
  for (const std::string& spec : policies_under_contract())
    policies.push_back(built_in_policies().choose(spec));
  for (const policy_choice& chosen : policies) {
    const bool searches = chosen.name.starts_with("auto") || chosen.name.starts_with("split") ||
                          chosen.name.starts_with("reorder");
    for (std::uint64_t seed = 0; seed < (searches ? 30 : 200); ++seed) {
      const workload work = experiments::random_workload_with_buffers(seed);
      const auto broken = experiments::find_broken_rule(work, random_machine(seed, work), chosen);
      ASSERT_FALSE(broken) << chosen.name << " with seed " << seed << ": " << broken->rule << ": "
                           << broken->cause;
    }
  }
}

TEST_F(on_gpu, plans_with_buffers_keep_their_dependencies_and_their_memory) {
  const std::vector<std::string> policies = policies_under_contract();
  for (std::uint64_t seed = 0; seed < 6 * policies.size(); ++seed) {
    const std::string& policy = policies[seed % policies.size()];
    workload work = experiments::random_workload_with_buffers(seed);
    for (task& each : work.tasks) {  // These cannot run where memory is short.
      each.is_graph = false;
      each.thread.reset();
      for (command& what : each.commands) what.pieces = 0;
    }
    const machine target = random_machine(seed, work);
    SCOPED_TRACE(policy + " with seed " + std::to_string(seed));
    const schedule planned = schedule_for(work, target, policy);
    const auto loaded = gpu().load(planned, target);
    EXPECT_EQ(loaded->verify(experiments::verification::every_byte), std::nullopt);
    EXPECT_THAT(find_violations(loaded->trace(1).at(0), planned.work, target, measured_rules), IsEmpty());
  }
}

TEST_F(on_gpu, work_larger_than_the_memory_stays_within_it) {
  machine target = machine_from("h200");
  target.memory = mebibytes(128);
  const std::vector<std::pair<workload, std::string>> cases{
      {experiments::generate("layers:weights=17MB,activations=5MB,kernel=200us", 0, target), "dmdas"},
      {experiments::generate("cholesky:tiles=7", 0, target), "heft"},
      {experiments::generate("mix:tasks=40", 0, target), "priority"},
      {tasks_from(R"({"repeat": 600, "h2d": "1 MB", "kernel": "9 us", "d2h": "1 MB", "mergeable": true})"),
       "merge:jobs=8"},
      {tasks_from(
           R"({"use": "transpose", "size": 6001, "divisible": true}, {"use": "dot", "size": 30000001, "divisible": true},
                     {"use": "stencil", "size": 20000003, "divisible": true}, {"use": "matmul", "size": 701, "divisible": true})"),
       "split:chunks=9"}};
  for (const auto& [work, policy] : cases) {
    SCOPED_TRACE(policy);
    const schedule planned = schedule_for(work, target, policy);
    const auto loaded = gpu().load(planned, target);
    EXPECT_EQ(loaded->verify(experiments::verification::every_byte), std::nullopt);
    EXPECT_THAT(find_violations(loaded->trace(1).at(0), planned.work, target, measured_rules), IsEmpty());
    constexpr byte_count one_page_of_the_driver = mebibytes(2);  // Odd sizes are padded.
    EXPECT_LE(loaded->memory().value().allocated, *target.memory + one_page_of_the_driver);
  }
}

}  // namespace
}  // namespace dovetail::test
