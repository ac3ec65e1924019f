// Generators of task graphs.

#include <cmath>
#include <map>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "experiments/src/generators/parts.hpp"

namespace dovetail::experiments {
namespace {

/// Stands for the host's memory at either end of a graph.
task_id add_host(workload& graph, std::string name) {
  graph.tasks.push_back({.name = std::move(name), .commands = {{.kind = command_kind::cpu}}});
  return graph.tasks.size() - 1;
}

task_id add_node(workload& graph, std::string name, duration on_gpu, std::optional<duration> on_cpu) {
  graph.tasks.push_back({.name = std::move(name),
                         .commands = {{.kind = command_kind::kernel, .time = on_gpu}},
                         .cpu_time = on_cpu});
  return graph.tasks.size() - 1;
}

/// Right-looking, on the lower triangle. Each task takes the latest version of the tiles that it touches.
class tiled_cholesky {
public:
  tiled_cholesky(const arguments& given, std::uint64_t seed, workload empty)
      : side_(static_cast<double>(given.integer("tile", 1, 32'768))),
        gpu_(rate_in(given, "gpu")),
        cpu_(given.text("cpu") == "none" ? 0 : rate_in(given, "cpu")),
        random_(seed),
        graph_(std::move(empty)) {}

  workload make(std::size_t tiles) && {
    add_host(graph_, "matrix");
    for (std::size_t step = 0; step < tiles; ++step) {
      add(fmt::format("potrf({})", step), 1.0 / 3, 0.1, {{step, step}});
      for (std::size_t row = step + 1; row < tiles; ++row)
        add(fmt::format("trsm({},{})", row, step), 1, 0.5, {{row, step}, {step, step}});
      for (std::size_t row = step + 1; row < tiles; ++row) {
        add(fmt::format("syrk({},{})", row, step), 1, 1, {{row, row}, {row, step}});
        for (std::size_t column = step + 1; column < row; ++column)
          add(fmt::format("gemm({},{},{})", row, column, step), 2, 1,
              {{row, column}, {row, step}, {column, step}});
      }
    }
    const task_id factor = add_host(graph_, "factor");
    for (const auto& [place, writer] : last_writer_) graph_.data.push_back({writer, factor, tile_bytes()});
    return std::move(graph_);
  }

private:
  using tile = std::pair<std::size_t, std::size_t>;

  static double rate_in(const arguments& given, std::string_view name) try {
    return detail::parse_flop_rate(given.text(name));
  } catch (const detail::value_error& error) {
    given.refuse(name, error.what());
  }

  [[nodiscard]] byte_count tile_bytes() const { return {static_cast<std::uint64_t>(8 * side_ * side_)}; }

  /// It writes the first of its tiles.
  void add(std::string name, double cubes, double gpu_efficiency, std::initializer_list<tile> touched) {
    constexpr double variation = 0.05;
    const double flops = cubes * side_ * side_ * side_ * random_.log_normal(variation);
    const task_id id =
        add_node(graph_, std::move(name), detail::from_seconds(flops / (gpu_ * gpu_efficiency)),
                 cpu_ > 0 ? std::optional(detail::from_seconds(flops / cpu_)) : std::nullopt);
    for (const tile& each : touched) graph_.data.push_back({last_writer_[each], id, tile_bytes()});
    last_writer_[*touched.begin()] = id;
  }

  double side_;
  double gpu_;
  double cpu_;
  detail::seeded_random random_;
  workload graph_;
  std::map<tile, task_id> last_writer_;  // At first the matrix, which is task 0.
};

}  // namespace

workload make_fork_join(const arguments& given, std::uint64_t seed, const machine& /*target*/) {
  const std::size_t stages = count_in(given, "stages");
  const std::size_t width = count_in(given, "width");
  workload graph = with_room_for(static_cast<double>(stages * (width + 1) + 1), given, "width");
  detail::seeded_random random(seed);
  const duration joining = given.time("join");
  task_id fork = add_node(graph, "fork", joining, std::nullopt);
  for (std::size_t stage = 0; stage < stages; ++stage) {
    std::vector<task_id> forked(width);
    for (std::size_t branch = 0; branch < width; ++branch) {
      forked[branch] = graph.tasks.size();
      graph.tasks.push_back({.name = fmt::format("s{}b{}", stage, branch), .after = {fork}});
    }
    draw_standard_chains(random, std::span(graph.tasks).last(width));
    fork = add_node(graph, fmt::format("join{}", stage), joining, std::nullopt);
    graph.tasks[fork].after = std::move(forked);
  }
  return graph;
}

workload make_layered(const arguments& given, std::uint64_t seed, const machine& /*target*/) {
  const std::size_t layers = count_in(given, "layers");
  const std::size_t width = count_in(given, "width");
  const auto most_inputs = static_cast<std::uint64_t>(given.integer("inputs", 1, 8));
  workload graph = with_room_for(static_cast<double>(layers * width + 2), given, "width");
  const double slowdown = given.text("cpu") == "none" ? 0 : given.number("cpu", 0.01, 10'000);
  detail::seeded_random random(seed);
  const auto draw_bytes = [&] {
    return kibibytes(static_cast<std::uint64_t>(random.log_uniform(256, 16'384)));
  };

  const task_id inputs = add_host(graph, "inputs");
  std::vector<bool> is_used(layers * width + 1);
  for (std::size_t at = 0; at < layers * width; ++at) {
    const double kernel_us = std::round(random.log_uniform(38, 915));
    const duration on_cpu = from_us(std::round(kernel_us * slowdown * random.log_uniform(0.25, 4)));
    const task_id id = add_node(graph, fmt::format("l{}n{}", at / width, at % width), from_us(kernel_us),
                                slowdown > 0 ? std::optional(on_cpu) : std::nullopt);
    for (std::uint64_t left = at < width ? 1 : random.between(1, most_inputs); left > 0; --left) {
      const task_id from = at < width ? inputs : id - at % width - 1 - random.below(width);
      graph.data.push_back({from, id, draw_bytes()});
      is_used[from] = true;
    }
  }
  const task_id results = add_host(graph, "results");
  for (task_id id = 1; id < results; ++id) {
    if (!is_used[id]) graph.data.push_back({id, results, draw_bytes()});
  }
  return graph;
}

workload make_cholesky(const arguments& given, std::uint64_t seed, const machine& /*target*/) {
  const auto tiles = static_cast<double>(count_in(given, "tiles"));
  workload graph = with_room_for(tiles * (tiles + 1) * (tiles + 2) / 6 + 2, given, "tiles");
  graph.data.reserve(static_cast<std::size_t>(tiles * tiles * (tiles + 1) / 2 + tiles * (tiles + 1) / 2));
  return tiled_cholesky(given, seed, std::move(graph)).make(count_in(given, "tiles"));
}

}  // namespace dovetail::experiments
