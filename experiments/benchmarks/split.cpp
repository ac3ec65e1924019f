// What `split` chooses by itself, against the best point of a measured grid over chunks and CPU share.

#include <algorithm>

#include <fmt/core.h>

#include "dovetail/analysis/comparison.hpp"
#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/kernels/catalog.hpp"
#include "dovetail/model/costs.hpp"
#include "experiments/benchmarks/benchmarks.hpp"

namespace dovetail::experiments {
namespace {

constexpr std::array chunk_counts{1, 2, 4, 8, 16, 32, 64, 128};
constexpr std::array shares{0.0,  0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4,
                            0.45, 0.5,  0.55, 0.6, 0.65, 0.7, 0.8,  0.9, 1.0};
constexpr int grid_rounds = 5;
constexpr std::size_t finalists = 4;

struct point {
  rival loaded;
  std::vector<duration> times;
};

/// Shares rise until a whole row of the grid is twice as slow as the best so far. Best first.
std::vector<point> measure_grid(const benchmark& bench, const workload& work, std::uint32_t threads) {
  std::vector<point> grid;
  duration best = duration::max();
  for (const double share : shares) {
    duration best_in_row = duration::max();
    for (const int chunks : chunk_counts) {
      const std::string policy = fmt::format("split:chunks={},cpu={},threads={}", chunks, share, threads);
      grid.push_back({bench.load(plan_under(policy, work, bench.target))});
      best_in_row = std::min(best_in_row, grid.back().loaded.runs->time().makespan);
    }
    best = std::min(best, best_in_row);
    if (best_in_row < 2 * best) continue;
    grid.resize(grid.size() - chunk_counts.size());
    break;
  }
  for (int round = 0; round < grid_rounds; ++round) {
    for (point& each : grid) each.times.push_back(each.loaded.runs->time().makespan);
  }
  std::ranges::sort(grid, {}, [](const point& each) { return detail::median(each.times); });
  return grid;
}

std::string choices_in(const schedule& planned) {
  int chunks = 0;
  double share = 0;
  for (const task& piece : planned.work.tasks) {
    const kernel_use& use = piece.use.value();
    if (use.step != kernel_step::range) continue;
    if (piece.placed) share += static_cast<double>(use.count) / static_cast<double>(use.size);
    if (!piece.placed) ++chunks;
  }
  return fmt::format("{:3} chunks, CPU {:.3f}", chunks, share);
}

/// The grid's best few meet the model's choice in a fresh measurement, since the least of many noisy times
/// flatters.
void run_case(const benchmark& bench, const workload& work, std::uint32_t threads) {
  const std::vector<point> grid = measure_grid(bench, work, threads);
  const std::string open_choice = fmt::format("split:way=4,threads={}", threads);
  bench.instrument->refresh_cpu(std::array{plan_under(open_choice, work, bench.target)});  // As `run` does.
  std::vector rivals{bench.load(plan_under(open_choice, work, bench.instrument->current_machine()))};
  for (const point& each : std::span(grid).first(finalists)) rivals.push_back(each.loaded);
  const std::vector<measurement> results = bench.measure(rivals);
  const auto best = static_cast<std::size_t>(
      std::ranges::min_element(results.begin() + 1, results.end(), {}, &measurement::makespan) -
      results.begin());

  const std::string& name = work.tasks.front().name;
  fmt::print(
      "{:10} {:2} threads: own {} {:8.1f} us (predicted {:8.1f}); best of {:3}: {} {:8.1f} us; {:+.1f}%\n",
      name, threads, choices_in(*rivals[0].planned), to_us(results[0].makespan),
      to_us(results[0].record.predicted.makespan), grid.size(), choices_in(*rivals[best].planned),
      to_us(results[best].makespan), error_percent(results[0].makespan, results[best].makespan));
  bench.save(fmt::format("split-{}-{}", name, threads), work, rivals[0], results[0]);
  bench.save(fmt::format("split-{}-{}-best", name, threads), work, rivals[best], results[best]);
}

}  // namespace

void benchmark_split(const benchmark& bench) {
  for (const auto& shape : built_in_kernels()) {
    // None of these sizes is one that calibration times.
    const std::uint64_t size = shape->cubic ? 4000 : shape->square ? 6400 : 40'000'000;
    const task whole{.name = shape->name, .divisible = true, .use = kernel_use{shape, size, 0, size}};
    const workload work = resolve({shape->name, {whole}}, bench.target);
    for (const std::uint32_t threads : {1U, cpu_threads(bench.target)}) run_case(bench, work, threads);
  }
}

}  // namespace dovetail::experiments
