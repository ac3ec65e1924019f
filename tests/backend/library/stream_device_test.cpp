// Plain programs on the fake GPU, whose streams really race: few events, waits, graphs and several threads.

#include "dovetail/backend/internal/stream_device.hpp"

#include "dovetail/model/costs.hpp"
#include "dovetail/model/files.hpp"
#include "dovetail/model/internal/seeded_random.hpp"
#include "dovetail/scheduler/internal/execution.hpp"
#include "either_card.hpp"

namespace dovetail::test {
namespace {

/// Counts each task's commands that have ended, and those that began before their inputs had.
struct order_check {
  const workload* work = nullptr;
  std::vector<std::atomic<std::size_t>> ended;
  std::atomic<int> early{0};
};

std::size_t kernels_in(const task& work) {
  return static_cast<std::size_t>(std::ranges::count(work.commands, command_kind::kernel, &command::kind));
}

void checked_kernel(order_check* check, task_id id) {
  for (const task_id earlier : check->work->tasks[id].after)
    check->early += check->ended[earlier] < kernels_in(check->work->tasks[earlier]) ? 1 : 0;
  std::this_thread::sleep_for(50us * (id % 4));
  ++check->ended[id];
}

class checking_runner final : public detail::command_runner {
public:
  checking_runner(order_check& check, detail::driver& calls) : check_(&check), calls_(&calls) {}

  void enqueue(command_ref ref, stream_ref stream, device_id /*on*/) override {
    if (check_->work->tasks[ref.task].commands[ref.index].kind != command_kind::kernel) return;
    std::array<void*, 2> arguments{static_cast<void*>(&check_), &ref.task};
    calls_->launch(entry_, {1, 1}, arguments.data(), stream);
  }
  std::function<void()> cpu_job(command_ref /*ref*/) override { return {}; }

private:
  order_check* check_;
  detail::driver* calls_;
  const void* entry_ = reinterpret_cast<const void*>(launchable(checked_kernel));
};

workload random_plain_program(std::uint64_t seed) {
  detail::seeded_random random(seed);
  workload work;
  for (task_id id = 0; id < 12; ++id) {
    task& added = work.tasks.emplace_back();
    added.name = "t" + std::to_string(id);
    added.commands.assign(random.between(1, 3), {.time = 1us});
    added.urgent = random.one_in(4);
    added.is_graph = random.one_in(4);
    if (id > 0 && random.one_in(2)) added.after = {random.below(id)};
    if (!added.is_graph && random.one_in(4))
      added.commands.insert(added.commands.begin(), {.kind = command_kind::wait});
    if (!added.is_graph && random.one_in(4)) added.commands.push_back({.kind = command_kind::sync});
    if (seed % 2 == 1) added.thread = static_cast<thread_id>(random.below(3));
  }
  return work;
}

TEST(a_plain_program, keeps_its_dependencies_with_few_events_and_from_several_threads) {
  fake_driver calls;
  detail::stream_pool pool(calls);
  const machine target = parse_machine({"plain.json", R"({
      "h2d": {"bandwidth": "10 GB/s"}, "d2h": {"bandwidth": "10 GB/s"}, "device_bandwidth": "1 TB/s",
      "engines": [{"name": "gpu", "runs": ["h2d", "d2h", "kernel", "memset", "d2d"]}, {"name": "cpu", "runs": ["cpu"]}]})"});
  std::size_t commands = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    const schedule planned = make_schedule(resolve(random_plain_program(seed), target), target,
                                           built_in_policies().choose("in-order"));
    order_check check{&planned.work, std::vector<std::atomic<std::size_t>>(planned.work.tasks.size())};
    checking_runner runner(check, calls);
    detail::stream_device device(pool, runner);
    commands += detail::execution(planned, target).run(device).entries.size();
    EXPECT_EQ(check.early, 0) << seed;
    for (task_id id = 0; id < check.ended.size(); ++id)
      EXPECT_EQ(check.ended[id], kernels_in(planned.work.tasks[id])) << seed;
  }
  EXPECT_LT(calls.events_recorded(), commands / 2);
}

}  // namespace
}  // namespace dovetail::test
