// Makes a workload of a DOT graph, as docs/workloads-to-try.md describes.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "files/dot/dot_parser.hpp"
#include "files/dot/dot_tokens.hpp"
#include "files/task_entry.hpp"

namespace dovetail {
namespace detail {
namespace {

/// Edges between the same two nodes become one dependency, with the sum of their bytes.
void add_dependencies(workload& work, std::span<const dot_edge> edges) {
  const auto ends_of = [&](std::size_t at) { return std::pair(edges[at].from, edges[at].to); };
  std::vector<std::size_t> by_ends(edges.size());
  std::iota(by_ends.begin(), by_ends.end(), std::size_t{0});
  std::ranges::stable_sort(by_ends, {}, ends_of);
  std::vector<bool> is_first(edges.size());
  for (auto next = by_ends.begin(); next != by_ends.end();) {
    const std::size_t first = *next;
    double sum = 0;
    for (; next != by_ends.end() && ends_of(*next) == ends_of(first); ++next)
      sum += std::round(std::max(edges[*next].size.value_or(0), 0.0));
    const byte_count bytes{static_cast<std::uint64_t>(std::min(sum, static_cast<double>(max_size.count)))};
    if (bytes.count > 0) work.data.push_back({edges[first].from, edges[first].to, bytes});
    is_first[first] = true;
  }
  for (std::size_t at = 0; at < edges.size(); ++at) {
    if (is_first[at]) work.tasks[edges[at].to].after.push_back(edges[at].from);
  }
}

void give_operations(task& node, double flops, flop_rates rates) {
  if (rates.gpu == 0) {
    throw value_error(
        "its size counts operations, so it needs the GPU's rate, as in --gpu-rate 10TFLOPS (in a sweep, "
        "\"gpu_rate\")");
  }
  node.commands = {{.kind = command_kind::kernel, .time = from_seconds(flops / rates.gpu)}};
  if (rates.cpu) node.cpu_time = from_seconds(flops / *rates.cpu);
}

void give_time(task& node, std::optional<duration> time, flop_rates rates) {
  if (!time) {
    throw value_error(
        R"(it has no size; give its operations, as in [size="1e9"], or a time for all nodes without one, )"
        R"(as in --node-time 100us (in a sweep, "node_time"))");
  }
  node.commands = {{.kind = command_kind::kernel, .time = *time}};
  if (rates.cpu) node.cpu_time = from_seconds(to_us(*time) / 1e6 * rates.gpu / *rates.cpu);
}

}  // namespace
}  // namespace detail

bool is_task_graph(const source_text& source) {
  const std::string name = detail::lower(source.origin);
  if (name.ends_with(".dot") || name.ends_with(".gv")) return true;
  try {
    detail::dot_tokens tokens(source.text);
    detail::dot_token first = tokens.next();
    if (first.is("strict")) first = tokens.next();
    return (first.is("digraph") || first.is("graph")) && (tokens.next().is("{") || tokens.next().is("{"));
  } catch (const detail::value_error&) {
    return false;
  }
}

workload parse_task_graph(const source_text& source, flop_rates rates, std::optional<duration> node_time) {
  const std::string file = detail::printable(source.origin);
  if (!(rates.gpu >= 0) || !(rates.cpu.value_or(1) > 0) || node_time.value_or(duration{}) < duration{})
    throw input_error(fmt::format("{}: a task graph needs rates and times above 0", file));
  if (rates.cpu && rates.gpu == 0)
    throw input_error(fmt::format(R"({}: a CPU rate needs --gpu-rate (in a sweep, "gpu_rate") too)", file));
  const detail::dot_graph graph = detail::parse_dot(source);
  if (graph.nodes.empty()) throw input_error(fmt::format("{}: the graph has no nodes", file));

  workload work{.origin = source.origin, .tasks = std::vector<task>(graph.nodes.size())};
  detail::add_dependencies(work, graph.edges);
  std::vector<bool> has_successor(graph.nodes.size());
  for (const detail::dot_edge& edge : graph.edges) has_successor[edge.from] = true;
  const auto has_size = [](const auto& node_or_edge) { return node_or_edge.size.has_value(); };
  const bool has_sizes =
      std::ranges::any_of(graph.nodes, has_size) || std::ranges::any_of(graph.edges, has_size);

  for (task_id id = 0; id < work.tasks.size(); ++id) {
    task& node = work.tasks[id];
    node.name = detail::trim(graph.nodes[id].name);
    node.line = graph.nodes[id].line;
    // The host holds the inputs and the results. SimGrid calls it `root` and `end`, and gives those no size.
    const std::optional<double> flops = graph.nodes[id].size;
    const bool is_idle = flops ? *flops == 0 : has_sizes && (node.name == "root" || node.name == "end");
    try {
      detail::check_limit(node.name.size(), detail::max_name_length, "characters in a name");
      if (is_idle && (node.after.empty() || !has_successor[id])) {
        node.commands = {{.kind = command_kind::cpu}};
      } else if (flops) {
        detail::give_operations(node, *flops, rates);
      } else {
        detail::give_time(node, node_time, rates);
      }
    } catch (const detail::value_error& error) {
      throw input_error(fmt::format("{}: {}", place_of(work, node), error.what()));
    }
  }
  return work;
}

}  // namespace dovetail
