#include <array>

#include <fmt/core.h>

#include "experiments/examples/boids/grid.hpp"
#include "experiments/papers/papers.hpp"
#include "experiments/studies/applications.hpp"

namespace dovetail::experiments {
namespace {

constexpr std::size_t steps = 100;
constexpr std::size_t agents = 4096;
constexpr std::array<std::size_t, 3> flock_sizes{agents, 16'384, 65'536};

figure_table transfers_table(const paper_context& context) {
  // The flock and the frame go up once. Eagerly, one kernel's two arrays and the other's three go both ways.
  figure_table table{fmt::format("Transfers in {} steps by brute force", steps),
                     {"lazy, last frame drawn", "lazy, every frame drawn", "eager"},
                     {column_of("counted model", {2 + 1, 2 + steps, 2 * (2 + 3) * steps}, 0)}};
  if (context.gpu == nullptr) return table;
  const auto counts = count_boids_transfers(steps);
  table.columns.push_back(column_of("measured", {counts.begin(), counts.end()}, 0));
  return table;
}

/// The grid as one pageable copy for each cell, and as two in all.
figure_column predicted_sends(const paper_context& context) {
  const auto time_for = [&](const std::vector<std::size_t>& words) {
    workload work{.origin = "grid", .tasks = {{.name = "send"}}};
    for (const std::size_t each : words) {
      if (each > 0)
        work.tasks[0].commands.push_back({.kind = command_kind::h2d, .pageable = true, .bytes = {4 * each}});
    }
    return predicted_us("in-order", work, context.target);
  };
  boids::grid filled;
  filled.fill(boids::scattered(agents));
  const std::vector<std::size_t> cells =
      collect(filled.cells(), [](const auto& cell) { return cell.size(); });
  const double nested = time_for(cells);
  const double flat = time_for({agents, cells.size() + 1});
  return column_of(context.model_name(), {nested, flat, nested / flat}, 1);
}

figure_table searches_table(const paper_context& context) {
  figure_table table{"Finding the neighbours: times as fast as brute force",
                     {},
                     {{"memory paper", {{4.4553 / 4.4877}}}, {"measured"}}};
  for (const std::size_t size : flock_sizes) {
    for (const char* how : {"shared memory", "grid, kernel alone", "grid, with the host's part"})
      table.rows.push_back(fmt::format("{} boids, {}", size, how));
    if (context.gpu == nullptr) continue;
    const std::vector<double> times = time_boids_searches(size, 21);
    for (std::size_t how = 1; how < times.size(); ++how)
      table.columns[1].figures.push_back({times[0] / times[how]});
  }
  return table;
}

}  // namespace

reproduction reproduce_cupp(const paper_context& context) {
  const figure_table transfers = transfers_table(context);
  figure_table overhead{"Percent of a step on the grid, with 4,096 boids (figure 1)",
                        {"the layer, over plain CUDA", "the transform, with its copies"},
                        {column_of("paper", {1, 4}, 1)}};
  figure_table sends{"Sending the grid",
                     {"nested (us)", "flat (us)", "nested over flat"},
                     {{"paper", {{}, {}, {5000}}, 0}, predicted_sends(context)},
                     {"Microseconds", "Microseconds", "Times as long"}};
  if (context.gpu != nullptr) {
    const grid_times times = time_boids_grid(agents, 501);
    overhead.columns.push_back(
        column_of("measured", {100 * (times.step / times.raw_step - 1), 100 * times.flat / times.step}, 1));
    sends.columns.push_back(column_of("measured", {times.nested, times.flat, times.nested / times.flat}, 1));
  }
  const figure_table searches = searches_table(context);
  return {
      "Breitbart: CuPP, a framework for easy CUDA integration",
      {transfers, overhead, sends, searches},
      {judge("Steps that are not drawn move nothing", transfers.columns,
             [](auto count) { return count(0) <= 3; }),
       judge("The layer costs at most 1%", overhead.columns, [](auto percent) { return percent(0) <= 1; }),
       judge("The transform costs at most 4%", overhead.columns,
             [](auto percent) { return percent(1) <= 4; }),
       judge("A flat layout crosses over 100 times as fast as a nested one", sends.columns,
             [](auto figure) { return figure(2) > 100; }),
       judge("The grid beats brute force", std::span(searches.columns).last(1),
             [](auto gain) { return gain(2) > 1 && gain(5) > 1 && gain(8) > 1; }),
       judge("Shared memory does not speed up the search (the memory paper)", searches.columns,
             [](auto gain) { return gain(0) < 1.05; })},
      {"The paper's percentages are of frames of about 10 ms that include drawing. A step here draws nothing "
       "and takes a small part of that, so the same work is a larger share.",
       "Its factor of 5,000 is for Einstein@Home's nested data, whose size it does not give. The factor "
       "grows with the number of pieces; this grid has 2,197 cells. The measured flat time includes "
       "flattening, which the model leaves out.",
       "The memory paper's figure is computer A's neighbour search in its table 5. That search used a grid, "
       "and shared memory only while sorting. Here shared memory holds tiles of the brute-force search."}};
}

}  // namespace dovetail::experiments
