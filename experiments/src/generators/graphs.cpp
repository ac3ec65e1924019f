// Generators of task graphs.

#include <cmath>

#include <fmt/core.h>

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

}  // namespace dovetail::experiments
