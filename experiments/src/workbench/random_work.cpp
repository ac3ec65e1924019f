#include "experiments/src/workbench/random_work.hpp"

#include <algorithm>
#include <numeric>

#include "dovetail/experiments/shipped.hpp"
#include "dovetail/kernels/catalog.hpp"
#include "dovetail/model/costs.hpp"
#include "dovetail/model/internal/buffers.hpp"
#include "dovetail/model/internal/seeded_random.hpp"

namespace dovetail::experiments {
namespace {

using namespace std::chrono_literals;

class work_random : public detail::seeded_random {
public:
  using detail::seeded_random::seeded_random;

  /// Often round, so that ties occur.
  duration time() {
    return one_in(2) ? duration(100us) * (1 + below(4)) : duration(1ns) * (1 + below(400'000));
  }
  byte_count size() {
    return {one_in(2) ? 1'000'000 * (1 + below(4)) : 1 + below(one_in(4) ? 9 : 4'000'000)};
  }
};

command random_command(work_random& random, command_kind kind) {
  using enum command_kind;
  command what{.kind = kind};
  switch (kind) {
    case h2d:
    case d2h:
    case memset:
    case d2d:
      what.bytes = random.size();
      what.pageable = is_copy(kind) && random.one_in(12);
      break;
    case kernel:
      what.time = random.time();
      what.share = random.one_in(4) ? 0.25 * static_cast<double>(1 + random.below(3)) : 1;
      what.memory_bound = random.one_in(5);
      if (!what.memory_bound && random.one_in(4)) what.bytes = random.size();
      break;
    case cpu:
    case host:
      what.time = random.time();
      break;
    case sync:
      what.whole_device = random.one_in(2);
      break;
    case wait:
      break;
  }
  return what;
}

task random_task(work_random& random, std::size_t number) {
  task work{.name = "t" + std::to_string(number),
            .priority = random.one_in(5) ? 1 : 0,
            .divisible = random.one_in(2),
            .mergeable = !random.one_in(4)};
  if (random.one_in(4)) {
    const auto& shape = built_in_kernels()[random.below(built_in_kernels().size())];
    const std::uint64_t size = 1 + random.below(shape->square ? 300 : random.one_in(2) ? 3'000 : 300'000);
    work.use = kernel_use{shape, size, 0, size};
  } else if (random.one_in(2)) {
    for (const auto kind : {command_kind::h2d, command_kind::kernel, command_kind::d2h})
      work.commands.push_back(random_command(random, kind));
  } else {
    for (std::uint64_t left = 1 + random.below(5); left > 0; --left) {
      const std::uint64_t kind = random.below(random.one_in(2) ? 3 : command_kind_names.size());
      work.commands.push_back(random_command(random, static_cast<command_kind>(kind)));
    }
  }
  if (!work.use && random.one_in(3)) work.cpu_time = 4 * random.time();
  if (random.one_in(4)) work.arrival = random.time();
  if (random.one_in(4)) work.stream = static_cast<stream_id>(random.below(4)) - 1;
  return work;
}

/// Waves, batched copies, urgent streams and graphs, and in one workload of four, threads.
void add_launch_traits(work_random& random, workload& work) {
  const bool has_threads = random.one_in(4);
  for (task& each : work.tasks) {
    bool fits_graph = true;
    for (command& what : each.commands) {
      if (what.kind == command_kind::kernel && what.share == 1 && random.one_in(4))
        what.waves = static_cast<std::uint32_t>(random.between(2, 9));
      if (is_copy(what.kind) && !what.pageable && what.bytes.count > 64 && random.one_in(12))
        what.pieces = static_cast<std::uint32_t>(random.between(1, 64));
      fits_graph &=
          runs_on_gpu(what.kind) && what.kind != command_kind::wait && !what.pageable && what.pieces == 0;
    }
    each.urgent = each.stream != default_stream && random.one_in(5);
    each.is_graph = fits_graph && random.one_in(5);
    if (has_threads) each.thread = static_cast<thread_id>(random.below(3));
  }
}

}  // namespace

workload random_workload(std::uint64_t seed) {
  work_random random(seed);
  workload work{.origin = "random " + std::to_string(seed)};
  for (std::size_t count = 1 + random.below(7); work.tasks.size() < count;)
    work.tasks.push_back(random_task(random, work.tasks.size()));

  std::vector<task_id> rank(work.tasks.size());
  std::iota(rank.begin(), rank.end(), task_id{0});
  random.shuffle(rank);
  for (std::size_t later = 1; later < rank.size(); ++later) {
    task& waiter = work.tasks[rank[later]];
    if (random.one_in(3)) waiter.after.push_back(rank[random.below(later)]);
    const task_id other = rank[random.below(later)];
    if (!random.one_in(4) || waiter.use || work.tasks[other].use) continue;
    waiter.waits.push_back(
        {static_cast<std::uint32_t>(random.below(waiter.commands.size())),
         {other, static_cast<std::uint32_t>(random.below(work.tasks[other].commands.size()))}});
  }
  for (task_id id = 0; id < work.tasks.size(); ++id) {
    task& each = work.tasks[id];
    if (random.one_in(4)) each.deadline = 4 * random.time();
    if (!each.after.empty() && random.one_in(2)) work.data.push_back({each.after.front(), id, random.size()});
  }
  if (random.one_in(2)) add_launch_traits(random, work);
  return work;
}

workload random_workload_with_buffers(std::uint64_t seed) {
  workload work = random_workload(seed);
  work_random random(seed ^ 0x5eed);
  for (const std::uint64_t least = random.between(3, 7); work.tasks.size() < least;)
    work.tasks.push_back(random_task(random, work.tasks.size()));
  for (std::size_t count = 1 + random.below(6); work.buffers.size() < count;) {
    work.buffers.push_back({.name = "b" + std::to_string(work.buffers.size()),
                            .size = random.size(),
                            .starts_on_device = random.one_in(6),
                            .is_scratch = random.one_in(4),
                            .pageable = random.one_in(10)});
  }
  // Buffers order tasks as the file does, so no other dependency may go against that.
  std::erase_if(work.data, [](const data_edge& edge) { return edge.from > edge.to; });
  for (task_id id = 0; id < work.tasks.size(); ++id) {
    task& each = work.tasks[id];
    std::erase_if(each.after, [&](task_id earlier) { return earlier > id; });
    std::erase_if(each.waits, [&](const event_wait& wait) { return wait.on.task > id; });
    for (std::uint64_t left = random.below(4); left > 0; --left) {
      each.accesses.push_back(
          {static_cast<buffer_id>(random.below(work.buffers.size())),
           random.one_in(2) ? access_mode::read : static_cast<access_mode>(1 + random.below(2))});
    }
  }
  return work;
}

machine random_machine(std::uint64_t seed, const workload& work) {
  work_random random(~seed);
  static const std::array machines{load_machine("ideal", shipped_machines()),
                                   load_machine("ideal-one-queue", shipped_machines()),
                                   load_machine("h200", shipped_machines())};
  machine target = random.pick(machines);
  if (random.one_in(3) != work.buffers.empty()) return target;
  workload resolved = resolve(work, target);
  detail::add_edge_buffers(resolved);
  byte_count largest;
  for (const buffer& each : work.buffers) largest += each.starts_on_device ? each.size : byte_count{};
  for (const task& each : resolved.tasks)
    largest = std::max(largest, detail::memory_with_buffers(each, resolved.buffers));
  target.memory = {largest.count + 256 + random.below(largest.count + 1)};
  return target;
}

namespace {

void add_devices_and_links(work_random& random, machine& target) {
  const auto count = static_cast<std::uint32_t>(random.between(2, 5));
  const auto some_rate = [&] {
    return bandwidth{
        std::round(target.h2d.alone.bytes_per_second * (random.one_in(2) ? 1 : random.log_uniform(0.3, 3)))};
  };
  const auto rate_or_none = [&] { return random.one_in(3) ? std::nullopt : std::optional(some_rate()); };
  target = with_devices(std::move(target), count);
  target.is_one_card = random.one_in(5);
  if (!random.one_in(3)) target.peer = {some_rate(), random.one_in(2) ? duration{} : duration(2us)};
  for (device_variant& each : target.devices) {
    if (random.one_in(4)) each.speed = random.one_in(2) ? 0.5 : 1.5;
    if (random.one_in(4) && !target.is_one_card) each.h2d = some_rate();
    if (random.one_in(4) && target.memory) each.memory = *target.memory + random.size();
  }
  for (std::uint64_t left = random.below(4); left > 0; --left) {
    shared_link link{.name = "link " + std::to_string(left),
                     .h2d = some_rate(),
                     .d2h = rate_or_none(),
                     .both = rate_or_none(),
                     .carries_peer_copies = random.one_in(2)};
    for (std::uint32_t id = 0; id < count; ++id) {
      if (!random.one_in(3)) link.devices.push_back(id);
    }
    target.links.push_back(std::move(link));
  }
}

}  // namespace

void add_random_devices(std::uint64_t seed, workload& work, machine& target) {
  work_random random(seed ^ 0xde71ce5);
  add_devices_and_links(random, target);
  const auto any_device = [&] { return static_cast<device_id>(random.below(target.device_count())); };
  for (task& each : work.tasks) {
    if (random.one_in(4)) each.device = any_device();
    for (command& what : each.commands) {
      if (what.kind == command_kind::kernel && random.one_in(8)) what.sends = random.size();
    }
  }
  for (buffer& each : work.buffers) each.device = each.starts_on_device ? any_device() : 0;
}

}  // namespace dovetail::experiments
