// The real kernels' costs: on the GPU and the CPU against size, and what CPU threads and copies cost each
// other.

#include <algorithm>

#include "dovetail/analysis/internal/robust_fit.hpp"
#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/kernels/catalog.hpp"
#include "dovetail/model/internal/real_kernels.hpp"
#include "experiments/src/calibration/probe.hpp"

namespace dovetail::experiments {
namespace {

using detail::median;
using shape_pointer = std::shared_ptr<const kernel_shape>;
using size_list = std::vector<std::uint64_t>;

struct probe_sizes {
  size_list on_gpu;
  size_list on_cpu;
  std::uint64_t beside_copies = 0;  ///< About 10 ms of all threads' time.

  // For a short run.
  std::uint64_t for_all_threads = 0;
  std::uint64_t gpu_tile = 0;  ///< About 3 MB of input. A product has none, since it would hardly copy.
};

/// The CPU gets no matrix whose rows lie a multiple of 4 KiB apart, which is unusually hard on its caches.
probe_sizes sizes_for(const kernel_shape& shape) {
  if (shape.cubic) return {{256, 512, 1024, 2048, 3072}, {64, 240, 400, 528}, 1520, 1040};
  if (shape.square) return {{256, 1024, 2560, 5120, 7680}, {240, 1200, 2480, 3920}, 5200, 2464, 192};
  return {{1U << 16U, 1U << 20U, 1U << 22U, 1U << 24U, 1U << 26U},
          {1U << 16U, 1U << 21U, 1U << 23U, 1U << 24U},
          1U << 25U,
          7'000'000,
          (3U << 18U) / shape.inputs.size()};
}

task on_gpu(const kernel_use& use, const machine& target) {
  return {.commands = detail::commands_for(use, target), .use = use, .placed = 0};
}

task on_cpu(const kernel_use& use, std::uint32_t thread) {
  return {.commands = {{.kind = command_kind::cpu}}, .use = use, .placed = static_cast<stream_id>(thread)};
}

/// Fixed time and time per step of the commands of one kind, with weights that make the errors relative.
template <typename Steps>
std::vector<double> fit_lengths(const std::vector<timeline>& runs, const std::vector<task>& tasks,
                                command_kind kind, Steps steps) {
  const double least = steps(tasks.front().use.value());
  std::vector<detail::sample> samples;
  for (const timeline& run : runs) {
    for (const timeline_entry& entry : run.entries) {
      const double count = steps(tasks[entry.ref.task].use.value());
      if (entry.kind == kind) samples.push_back({{1, count}, to_us(entry.length()), count + 4 * least});
    }
  }
  return detail::robust_fit(samples);
}

void fit_against_size(testbed& gpu, const machine& target, const shape_pointer& shape, kernel_cost& cost) {
  const probe_sizes sizes = sizes_for(*shape);
  auto tasks =
      collect(sizes.on_gpu, [&](std::uint64_t size) { return on_gpu({shape, size, 0, size}, target); });
  const auto gpu_line =
      fit_lengths(gpu.load(on_lanes(tasks), target)->trace(5), tasks, command_kind::kernel,
                  [&](const kernel_use& use) { return detail::padded_steps(use, target.multiprocessors); });
  tasks = collect(sizes.on_cpu, [&](std::uint64_t size) { return on_cpu({shape, size, 0, size}, 0); });
  const auto cpu_line = fit_lengths(time_runs(*gpu.load(on_lanes(tasks), target), 7), tasks,
                                    command_kind::cpu, detail::steps_of);
  cost = {fitted_time(gpu_line[0]), fitted_rate(gpu_line[1]), fitted_time(cpu_line[0]),
          fitted_rate(cpu_line[1])};
}

/// The copies of a pipeline of this kernel, for longer than the CPU works.
std::vector<task> background_copies(const kernel_shape& shape, int inputs = 40) {
  constexpr byte_count piece = mebibytes(16);
  std::vector<task> copies;
  for (int count = 0; count < inputs; ++count) {
    copies.push_back({.commands = {{.kind = command_kind::h2d, .bytes = piece}}});
    if (shape.output == output_form::sum) continue;
    copies.push_back(
        {.commands = {{.kind = command_kind::d2h, .bytes = {piece.count / shape.inputs.size()}}}});
  }
  return copies;
}

double last_end_us(const timeline& run, command_kind kind) {
  duration end{};
  for (const timeline_entry& entry : run.entries) end = entry.kind == kind ? std::max(end, entry.end) : end;
  return to_us(end);
}

struct contention {
  double steps_per_second = 0;  ///< Of these threads together, with no copies.
  double cpu_slowdown = 1;
  double copy_slowdown = 1;
  double noise = 0;  ///< Of the threads' time beside copies.
};

/// Threads alone, copies alone and both together take turns, so that drift falls on all three alike.
contention time_contention(testbed& gpu, const machine& target, const shape_pointer& shape,
                           std::uint32_t threads) {
  const std::uint64_t size = std::max(sizes_for(*shape).beside_copies, threads * shape->granule);
  const std::uint64_t each =
      size / std::max(threads, shape->cubic ? 8U : 4U) / shape->granule * shape->granule;
  const auto load = [&](std::uint32_t tiles, const std::vector<task>& copies) {
    std::vector<task> tasks(tiles);
    for (std::uint32_t thread = 0; thread < tiles; ++thread)
      tasks[thread] = on_cpu({shape, size, each * thread, each}, thread);
    tasks.insert(tasks.end(), copies.begin(), copies.end());
    schedule probe = on_lanes(std::move(tasks));
    for (std::uint32_t thread = 0; thread < tiles; ++thread) probe.work.tasks[thread].source = 0;
    auto loaded = gpu.load(std::move(probe), target);
    loaded->time();
    return loaded;
  };
  const auto together = load(threads, background_copies(*shape));
  const auto threads_alone = load(threads, {});
  const auto copies_alone = load(0, background_copies(*shape));

  std::vector<double> times;
  std::vector<duration> crowded_times;
  std::vector<double> cpu_slowdowns;
  std::vector<double> copy_slowdowns;
  for (int round = 0; round < 25; ++round) {
    const double cpu = times.emplace_back(last_end_us(threads_alone->time(), command_kind::cpu));
    const timeline both = together->time();
    const double copies = last_end_us(copies_alone->time(), command_kind::h2d);
    // Each lost its time only while the other was at work.
    const double overlap =
        std::min(last_end_us(both, command_kind::cpu), last_end_us(both, command_kind::h2d));
    const auto slowdown = [&](double lost) {
      return overlap / std::clamp(overlap - lost, overlap / 8, overlap);
    };
    crowded_times.push_back(from_us(last_end_us(both, command_kind::cpu)));
    cpu_slowdowns.push_back(slowdown(to_us(crowded_times.back()) - cpu));
    copy_slowdowns.push_back(slowdown(last_end_us(both, command_kind::h2d) - copies));
  }
  return {fitted_rate((median(times) - to_us(target.kernels.at(shape->name).cpu_fixed)) /
                      detail::steps_of({shape, size, 0, each * threads})),
          median(cpu_slowdowns), median(copy_slowdowns), noise_in(crowded_times)};
}

/// The readback of a tile: strided, or the same bytes in one piece.
double readback_us(testbed& gpu, const machine& target, const kernel_use& tile, bool is_strided) {
  task piece = on_gpu(tile, target);
  if (!is_strided)
    piece = {.commands = {{.kind = command_kind::d2h, .bytes = piece.commands.back().bytes}}, .placed = 0};
  std::vector<task> tasks(std::min<std::uint64_t>(8, tile.size / tile.count), piece);
  for (std::size_t at = 0; is_strided && at < tasks.size(); ++at) tasks[at].use->first = at * tile.count;
  schedule probe = on_lanes(std::move(tasks));
  for (task& each : probe.work.tasks) each.source = 0;

  std::vector<double> lengths;
  for (const timeline& run : gpu.load(std::move(probe), target)->trace(7)) {
    for (const timeline_entry& entry : run.entries) {
      if (entry.kind == command_kind::d2h) lengths.push_back(to_us(entry.length() - target.d2h.latency));
    }
  }
  return median(lengths);
}

void fit_row_overheads(testbed& gpu, machine& target, const shape_pointer& shape) {
  for (std::uint64_t rows = 64; rows <= 2048; rows *= 2) {
    const kernel_use tile{shape, 4200, 0, rows};
    const byte_count width{detail::output_part(tile).width};
    const double extra = readback_us(gpu, target, tile, true) / readback_us(gpu, target, tile, false) - 1;
    target.d2h.row_overheads[width] = {static_cast<std::uint64_t>(
        std::lround(std::clamp(extra, 0.0, 100.0) * static_cast<double>(width.count)))};
  }
}

/// How many times as long a CPU tile takes if the matrix's rows do not start on cache lines.
double ragged_ratio(testbed& gpu, const machine& target, const shape_pointer& shape, std::uint64_t rows) {
  const duration fixed = target.kernels.at(shape->name).cpu_fixed;
  const std::vector tiles{on_cpu({shape, 2480, 64, rows}, 0), on_cpu({shape, 2482, 64, rows}, 0)};
  return median(collect(time_runs(*gpu.load(on_lanes(tiles), target), 41), [&](const timeline& run) {
    const auto per_step = [&](std::size_t at) {
      return to_us(run.entries[at].length() - fixed) / detail::steps_of(tiles[at].use.value());
    };
    return per_step(1) / per_step(0);
  }));
}

/// The edges weigh more in a low tile than in a high one, which tells them from the slowdown of every row.
void fit_raggedness(testbed& gpu, const machine& target, const shape_pointer& shape, kernel_cost& cost) {
  constexpr std::uint64_t low = 64;
  constexpr std::uint64_t high = 512;
  const double of_low = ragged_ratio(gpu, target, shape, low);
  const double of_high = ragged_ratio(gpu, target, shape, high);
  cost.ragged_rows = std::round(std::clamp((of_low - of_high) / (1.0 / low - 1.0 / high), 0.0, 10'000.0));
  cost.ragged_slowdown = std::round(1000 * std::clamp(of_high - cost.ragged_rows / high, 1.0, 8.0)) / 1000;
}

/// The CPU's tiles of a short run, which lie side by side within `range`.
std::vector<task> short_cpu_tiles(const machine& target, const kernel_use& range, const kernel_use& like,
                                  std::uint32_t threads, bool beside_copies) {
  constexpr double wanted_us = 500;
  constexpr std::uint64_t most_ragged_rows = 128;
  const auto command_of = [&](const kernel_use& use) {
    return detail::cpu_command_for(use, target, threads, beside_copies);
  };
  auto count = static_cast<std::uint64_t>(static_cast<double>(range.count) * wanted_us /
                                          to_us(command_of(range).time));
  // What the edges of a ragged tile cost varies with the host, so their part of its time must be alike.
  if (detail::is_ragged(like)) count = std::min(like.count, most_ragged_rows);
  const std::uint64_t granule = range.shape->granule;
  count = std::max(std::min(count, range.count / threads) / granule * granule, granule);
  std::vector<task> tiles;
  for (std::uint32_t thread = 0; thread < threads; ++thread) {
    const kernel_use use{range.shape, range.size, range.first + count * thread, count};
    tiles.emplace_back(on_cpu(use, thread)).commands = {command_of(use)};
  }
  return tiles;
}

}  // namespace

schedule short_real_kernel_run(const machine& target, const kernel_use& like, std::uint32_t threads,
                               bool beside_copies) {
  constexpr std::uint64_t gpu_tiles = 8;
  const shape_pointer& shape = like.shape;
  const probe_sizes sizes = sizes_for(*shape);
  const std::uint64_t for_gpu = gpu_tiles * sizes.gpu_tile;
  const std::uint64_t for_cpu = std::max(sizes.for_all_threads, threads * shape->granule);
  // An odd number of cache lines of 16 elements, and 2 elements more if it is to be ragged.
  const std::uint64_t size = ((for_gpu + for_cpu) | 16U) + (detail::is_ragged(like) ? 2 : 0);

  std::vector<task> tasks;
  if (threads > 0)
    tasks = short_cpu_tiles(target, {shape, size, for_gpu, for_cpu}, like, threads, beside_copies);
  if (beside_copies) {
    if (for_gpu == 0) std::ranges::move(background_copies(*shape, 3), std::back_inserter(tasks));
    for (kernel_use tile{shape, size, 0, sizes.gpu_tile}; tile.first < for_gpu; tile.first += tile.count)
      tasks.push_back({.commands = detail::commands_for(tile, target), .use = tile});
    std::ranges::move(call_probe_tasks(), std::back_inserter(tasks));
  }
  schedule probe = on_lanes(std::move(tasks));
  for (task& each : probe.work.tasks)
    each.source = each.use ? 0 : each.source;  // The tiles share their arrays.
  return probe;
}

double fit_contention(testbed& gpu, machine& target, const shape_pointer& shape) {
  const contention one = time_contention(gpu, target, shape, 1);
  const contention all = time_contention(gpu, target, shape, cpu_threads(target));
  kernel_cost& cost = target.kernels.at(shape->name);
  cost.cpu_per_second = one.steps_per_second;
  cost.all_cpu_per_second = all.steps_per_second;
  cost.cpu_slowdown = one.cpu_slowdown;
  cost.all_cpu_slowdown = all.cpu_slowdown;
  cost.copy_slowdown = all.copy_slowdown;
  return (one.noise + all.noise) / 2;
}

void fit_real_kernels(testbed& gpu, machine& target, const step_callback& announce) {
  std::vector<double> noises;
  for (const shape_pointer& shape : built_in_kernels()) {
    announce(shape->name + ", on the GPU and the CPU");
    kernel_cost& cost =
        target.kernels[shape->name] = {.gpu_per_second = 1e12};  // Any rate will do to lay out the probes.
    fit_against_size(gpu, target, shape, cost);
    noises.push_back(fit_contention(gpu, target, shape));
    if (shape->output != output_form::transposed) continue;
    fit_raggedness(gpu, target, shape, cost);
    fit_row_overheads(gpu, target, shape);
  }
  target.noise.cpu = median(noises);
}

}  // namespace dovetail::experiments
