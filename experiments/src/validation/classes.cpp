#include "experiments/src/validation/classes.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "dovetail/experiments/generators.hpp"
#include "dovetail/experiments/internal/collect.hpp"
#include "dovetail/kernels/catalog.hpp"
#include "dovetail/model/costs.hpp"
#include "dovetail/model/internal/buffers.hpp"
#include "dovetail/model/internal/real_kernels.hpp"
#include "dovetail/model/internal/seeded_random.hpp"

namespace dovetail::experiments {
namespace {

using detail::seeded_random;

constexpr std::size_t runs_each = 3;

struct mix {
  std::uint64_t fewest_tasks = 0;
  std::uint64_t most_tasks = 0;
  double least_us = 0;
  double most_us = 0;
};

command draw_command(seeded_random& random, const mix& shape, char letter) {
  command what{.kind = letter == 'K'   ? command_kind::kernel
                       : letter == 'H' ? command_kind::h2d
                                       : command_kind::d2h,
               .time = from_us(std::round(10 * random.log_uniform(shape.least_us, shape.most_us)) / 10)};
  if (letter != 'K') return what;
  what.memory_bound = random.one_in(5);
  if (random.one_in(4)) what.share = 0.25 * static_cast<double>(random.between(1, 3));
  return what;
}

/// Most tasks copy in, compute and copy out. In one workload of four, tasks wait for others.
workload draw_mix(seeded_random& random, const mix& shape, const machine& target) {
  constexpr auto other_chains = std::to_array<std::string_view>({"HK", "KD", "K", "HHKD", "HKKD", "HKDD"});
  const bool is_graph = random.one_in(4);
  workload work;
  for (const std::uint64_t count = random.between(shape.fewest_tasks, shape.most_tasks);
       work.tasks.size() < count;) {
    task next{.name = fmt::format("t{}", work.tasks.size())};
    for (const char letter : random.one_in(4) ? other_chains.at(random.below(other_chains.size())) : "HKD")
      next.commands.push_back(draw_command(random, shape, letter));
    if (is_graph && !work.tasks.empty() && random.one_in(3)) next.after = {random.below(work.tasks.size())};
    work.tasks.push_back(std::move(next));
  }
  work = resolve(std::move(work), target);  // From here on, a copy is a size.
  for (task& each : work.tasks) {
    for (command& what : each.commands) what.bytes.count = (what.bytes.count + 255) / 256 * 256;
  }
  return work;
}

trial on_lanes_in_three_orders(workload work, const machine& target) {
  trial drawn{.work = std::move(work), .runs = {{.policy = "reorder:method=none"}}};
  for (const char* spec : {"reorder:method=johnson", "reorder:method=neh"}) {
    drawn.runs.push_back({.policy = "reorder:method=none",
                          .order = collect(plan_under(spec, drawn.work, target).work.tasks, &task::source)});
  }
  return drawn;
}

trial under_some_of(std::vector<std::string> policies, workload work, seeded_random& random) {
  trial drawn{.work = std::move(work)};
  while (drawn.runs.size() < runs_each) {
    const auto chosen = policies.begin() + static_cast<std::ptrdiff_t>(random.below(policies.size()));
    drawn.runs.push_back({.policy = *chosen});
    policies.erase(chosen);
  }
  return drawn;
}

trial draw_coarse(seeded_random& random, const machine& target) {
  return on_lanes_in_three_orders(draw_mix(random, {3, 10, 50, 600}, target), target);
}

trial draw_fine(seeded_random& random, const machine& target) {
  return on_lanes_in_three_orders(draw_mix(random, {8, 24, 2, 50}, target), target);
}

trial draw_streams(seeded_random& random, const machine& target) {
  std::vector<std::string> policies;
  for (const int streams : {2, 3, 4, 6, 8, 16}) {
    for (const char* issue : {"depth", "breadth"})
      policies.push_back(fmt::format("in-order:streams={},issue={}", streams, issue));
  }
  return under_some_of(std::move(policies), draw_mix(random, {4, 16, 10, 500}, target), random);
}

trial draw_live(seeded_random& random, const machine& target) {
  std::vector<std::string> policies;
  for (const int streams : {1, 2, 3, 4, 8}) policies.push_back(fmt::format("priority:streams={}", streams));
  return under_some_of(std::move(policies), draw_mix(random, {4, 12, 10, 400}, target), random);
}

/// On the GPU alone, with a few CPU threads, and with many. The CPU's share lies around the one that balances
/// the two sides, so that either may end last.
trial draw_kernels(seeded_random& random, const machine& target) {
  const auto& shape = built_in_kernels()[random.below(built_in_kernels().size())];
  const double elements = shape->cubic ? random.log_uniform(4e5, 3e6) : random.log_uniform(2e6, 12e6);
  // Calibration uses only even sizes.
  const std::uint64_t size = static_cast<std::uint64_t>(shape->square ? std::sqrt(elements) : elements) | 1U;
  const kernel_use use{shape, size, 0, size};
  trial drawn{.work = {.tasks = {{.name = shape->name, .divisible = true, .use = use}}}};

  const auto tiled = [&] { return fmt::format("split:chunks={}", std::lround(random.log_uniform(2, 24))); };
  drawn.runs.push_back({.policy = tiled()});
  const double gpu_us = to_us(predict(schedule_of(drawn, drawn.runs.front(), target), target).makespan);
  const std::uint64_t all = cpu_threads(target);
  for (const std::uint64_t threads : {random.between(1, (all + 3) / 4), random.between((all + 1) / 2, all)}) {
    const command whole = detail::cpu_command_for(use, target, static_cast<std::uint32_t>(threads), true);
    const double balance = gpu_us / (gpu_us + to_us(whole.time) / static_cast<double>(threads));
    const double share = std::min(0.95, balance * random.log_uniform(0.5, 1.2));
    drawn.runs.push_back({.policy = fmt::format("{},cpu={:.4f},threads={}", tiled(), share, threads)});
  }
  return drawn;
}

std::string draw_layers(seeded_random& random, const machine& target) {
  const double weights = random.log_uniform(4e6, 48e6);
  const double kernel_us = 1e6 * weights / target.h2d.alone.bytes_per_second * random.log_uniform(0.3, 2);
  const std::uint64_t layers = random.between(6, 16);
  std::string spec =
      fmt::format("layers:layers={},weights={:.0f},kernel={:.0f}us,passes=2", layers, weights, kernel_us);
  if (random.one_in(3)) spec += fmt::format(",activations={:.0f}", weights * random.log_uniform(0.2, 2));
  return spec;
}

std::string draw_tiled(seeded_random& random, bool is_product) {
  const std::uint64_t tiles = is_product ? random.between(3, 6) : random.between(5, 9);
  const std::uint64_t side = random.between(900, 1500);
  return fmt::format("{}tiles={},tile={},gpu={}TFLOPS", is_product ? "matmul:" : "cholesky:cpu=none,", tiles,
                     side, random.between(10, 40));
}

/// A part of what the buffers take together, but enough for two tasks.
byte_count some_memory(seeded_random& random, const workload& work, double least, double most) {
  byte_count total;
  for (const buffer& each : work.buffers) total += each.size;
  auto memory =
      static_cast<std::uint64_t>(static_cast<double>(total.count) * random.log_uniform(least, most));
  for (const task& each : work.tasks)
    memory = std::max(memory, 2 * detail::memory_with_buffers(each, work.buffers).count);
  return mebibytes(2 * (memory / mebibytes(2).count + 1));
}

/// Layers, a product or a factorisation, in a part of the memory that its buffers take together.
trial draw_buffers(seeded_random& random, const machine& target) {
  const std::uint64_t kind = random.below(3);
  const std::string spec = kind == 0 ? draw_layers(random, target) : draw_tiled(random, kind == 1);
  workload work = generate(spec, random.below(UINT32_MAX), target);
  const bool has_uneven_layers = kind == 0 && random.one_in(2);
  for (buffer& each : work.buffers) {
    if (has_uneven_layers)
      each.size.count =
          static_cast<std::uint64_t>(static_cast<double>(each.size.count) * random.log_uniform(0.5, 2));
    each.size.count = (each.size.count + 255) / 256 * 256;
  }
  const byte_count memory = some_memory(random, work, 0.15, 0.7);
  trial drawn =
      under_some_of({"reorder:method=none", "dmdas", "dmdas:evict=furthest", "darts", "darts:evict=furthest"},
                    resolve(std::move(work), target), random);
  drawn.memory = memory;
  return drawn;
}

trial on_plain_streams(workload work, std::initializer_list<int> counts, const machine& target) {
  trial drawn{.work = resolve(std::move(work), target)};
  for (const int streams : counts)
    drawn.runs.push_back({.policy = fmt::format("in-order:streams={}", streams)});
  return drawn;
}

/// Kernels of many waves beside narrow ones, some of them urgent, and now and then a wait by itself.
trial draw_waves(seeded_random& random, const machine& target) {
  workload work = draw_mix(random, {3, 8, 20, 200}, target);
  for (task_id id = 0; task & each : work.tasks) {
    each.urgent = random.one_in(3);
    for (command& what : each.commands) {
      if (what.kind != command_kind::kernel) continue;
      what = {.time = from_us(std::round(random.log_uniform(100, 1'500)))};
      if (random.one_in(3)) {
        what.share = 0.125 * static_cast<double>(random.between(1, 6));
      } else {
        what.waves = static_cast<std::uint32_t>(std::min(random.log_uniform(1, 80), to_us(what.time) / 10));
      }
    }
    if (id > 0 && random.one_in(6)) {
      each.commands.insert(each.commands.begin(), {.kind = command_kind::wait});
      each.waits.push_back({0, {random.below(id), 0}});
    }
    ++id;
  }
  return on_plain_streams(std::move(work), {2, 4, 8}, target);
}

/// Chains of short kernels, most of them launched as graphs. The others batch their copies.
trial draw_graphs(seeded_random& random, const machine& target) {
  workload work = draw_mix(random, {3, 10, 10, 200}, target);
  for (task& each : work.tasks) {
    std::vector<command> kernels(random.between(1, 24));
    for (command& what : kernels) what.time = from_us(std::round(10 * random.log_uniform(2, 50)) / 10);
    each.commands.insert(each.commands.begin() + static_cast<std::ptrdiff_t>(kernel_index(each)),
                         kernels.begin(), kernels.end());
    each.is_graph = !random.one_in(4);
    for (command& what : each.commands) {
      if (!each.is_graph && is_copy(what.kind))
        what.pieces = static_cast<std::uint32_t>(
            std::max(1.0, static_cast<double>(what.bytes.count) / random.log_uniform(3e4, 5e5)));
    }
  }
  return on_plain_streams(std::move(work), {1, 2, 3}, target);
}

/// Threads that work between their calls, and wait for their tasks.
trial draw_threads(seeded_random& random, const machine& target) {
  workload work = draw_mix(random, {8, 20, 10, 300}, target);
  const std::uint64_t threads = random.between(2, 4);
  for (task_id id = 0; task & each : work.tasks) {
    each.thread = static_cast<thread_id>(id++ % threads);
    each.after.clear();
    if (random.one_in(2)) each.commands.push_back({.kind = command_kind::sync});
    if (random.one_in(2))
      each.commands.insert(each.commands.begin(), {.kind = command_kind::host,
                                                   .time = from_us(std::round(random.log_uniform(10, 400)))});
  }
  return on_plain_streams(std::move(work), {1, 2, 3}, target);
}

/// Task graphs that a policy spreads over the devices. One tiled graph in three has too little memory.
trial draw_devices(seeded_random& random, const machine& target) {
  const std::uint64_t kind = random.below(4);
  const std::uint64_t side = 16 * random.between(40, 70);
  const std::uint64_t rate = random.between(3, 12);
  const std::uint64_t first = random.between(3, 6);
  const std::uint64_t second = random.between(3, 7);
  const std::array specs{
      fmt::format("cholesky:cpu=none,tiles={},tile={},gpu={}TFLOPS", first + 2, side, rate),
      fmt::format("matmul:tiles={},tile={},gpu={}TFLOPS", 2 + first / 2, side, rate),
      fmt::format("layered:cpu=none,layers={},width={}", first, second + 1),
      fmt::format("fork-join:stages={},width={}", first / 2, second)};
  workload work = generate(specs.at(kind), random.below(UINT32_MAX), target);
  const bool is_short = kind < 2 && random.one_in(3);
  const byte_count memory = some_memory(random, work, 0.2, 0.6);
  trial drawn = under_some_of({"reorder:method=none", "heft", "dmdas", "darts", "steal"},
                              resolve(std::move(work), target), random);
  if (is_short) drawn.memory = memory;
  return drawn;
}

}  // namespace

trial draw_trial(const machine& target, std::uint64_t seed, std::size_t class_number, std::size_t number) {
  constexpr std::array draws{draw_coarse,  draw_fine,  draw_streams, draw_live,    draw_kernels,
                             draw_buffers, draw_waves, draw_graphs,  draw_threads, draw_devices};
  static_assert(draws.size() == class_names.size());
  // Each five classes have a range of seeds to themselves, so that a new class changes no other's workloads.
  seeded_random random(seeded_random(seed).below(UINT64_MAX) + ((class_number / 5) << 40U) + 5 * number +
                       class_number % 5);
  trial drawn = draws.at(class_number)(random, target);
  drawn.class_name = class_names.at(class_number);
  drawn.work.origin = fmt::format("{} workload {}", drawn.class_name, number + 1);
  return drawn;
}

workload workload_of(const trial& drawn, const trial_run& run) {
  if (run.order.empty()) return drawn.work;
  std::vector<task_id> position(run.order.size());
  for (task_id at = 0; at < position.size(); ++at) position[run.order[at]] = at;
  workload work{.origin = drawn.work.origin};
  for (const task_id id : run.order) {
    task& moved = work.tasks.emplace_back(drawn.work.tasks[id]);
    for (task_id& earlier : moved.after) earlier = position[earlier];
    for (event_wait& wait : moved.waits) wait.on.task = position[wait.on.task];
  }
  return work;
}

machine machine_of(const trial& drawn, machine target) {
  if (!drawn.memory) return target;
  target = without_memory_limit(std::move(target));
  target.memory = drawn.memory;
  return target;
}

schedule schedule_of(const trial& drawn, const trial_run& run, const machine& target) {
  return plan_under(run.policy, resolve(workload_of(drawn, run), target), machine_of(drawn, target));
}

}  // namespace dovetail::experiments
