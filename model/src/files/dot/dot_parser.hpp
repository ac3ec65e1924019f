#pragma once

// The nodes and edges of a DOT file, as Graphviz reads them.
//
// Boost.Graph's reader (1.74) cannot stand in for this one. It reads `size=1e9` as 1, drops the edges from x
// in `x -> subgraph { a -> b }`, refuses `a -> {b c}`, sorts the nodes by name and knows no line numbers.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dovetail/model/files.hpp"

namespace dovetail::detail {

struct dot_node {
  std::string name;
  std::uint32_t line = 0;  ///< Of its first mention.
  std::optional<double> size;
};

struct dot_edge {
  task_id from = 0;
  task_id to = 0;
  std::optional<double> size;
};

/// Both lists are in the order of first mention. Several edges may join the same two nodes.
struct dot_graph {
  std::vector<dot_node> nodes;
  std::vector<dot_edge> edges;
};

/// Keeps only the attribute `size`. Throws `input_error`.
[[nodiscard]] dot_graph parse_dot(const source_text& source);

}  // namespace dovetail::detail
