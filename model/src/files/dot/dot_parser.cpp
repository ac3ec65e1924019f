#include "files/dot/dot_parser.hpp"

#include <list>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>
#include <utility>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "files/dot/dot_tokens.hpp"
#include "files/task_entry.hpp"

namespace dovetail::detail {
namespace {

constexpr int max_subgraph_depth = 64;
constexpr double max_flops = 1e30;

enum class attribute_owner : std::uint8_t { graph, node, edge };

struct dot_attributes {
  bool sets_size = false;  ///< True for `size=""` too, which takes a size away.
  std::optional<double> size;
  std::optional<std::string> key;  ///< Edges between the same nodes that share a key are one edge.
};

/// The graph or a subgraph. Opening a name again within the same parent continues that subgraph.
struct dot_scope {
  dot_scope* parent = nullptr;
  int depth = 1;
  dot_attributes node_defaults;
  dot_attributes edge_defaults;
  std::set<task_id> nodes;  ///< With those of its subgraphs. The outermost graph keeps none.

  [[nodiscard]] std::optional<double> default_size(dot_attributes dot_scope::* defaults) const {
    const dot_scope* scope = this;
    while (scope->parent != nullptr && !(scope->*defaults).sets_size) scope = scope->parent;
    return (scope->*defaults).size;
  }
};

/// What stands on one side of an arrow: a list of nodes, or a subgraph.
struct edge_end {
  std::vector<task_id> nodes;
  const dot_scope* subgraph = nullptr;
};

class dot_parser {
public:
  explicit dot_parser(std::string_view text) : tokens_(text) {}

  /// Throws `value_error`, for which `line` gives the place.
  dot_graph parse() {
    advance();
    is_strict_ = skip("strict");
    if (!skip("digraph")) refuse("\"digraph\", since dependencies have a direction");
    if (current_.is_text()) advance();
    read_block(scopes_.emplace_back());
    if (current_.kind != dot_token::form::end) refuse("nothing after the graph");
    return std::move(graph_);
  }

  [[nodiscard]] std::uint32_t line() const { return faulty_line_.value_or(tokens_.line()); }

private:
  dot_token advance() { return std::exchange(current_, tokens_.next()); }
  bool skip(std::string_view symbol) { return current_.is(symbol) && (advance(), true); }

  [[noreturn]] void refuse(std::string_view expected) const {
    throw value_error(fmt::format(
        "expected {}, but {}", expected,
        current_.kind == dot_token::form::end ? "the file ends" : "found " + quote(current_.text)));
  }

  [[noreturn]] void refuse_name(const dot_token& name, std::string_view cause) {
    faulty_line_ = name.line;
    throw value_error(fmt::format("the node {} {}", quote(name.text), cause));
  }

  dot_token take_text(std::string_view what) {
    if (!current_.is_text()) refuse(what);
    return advance();
  }

  /// SimGrid writes a size of -1 on an edge that only orders.
  static std::optional<double> parse_size_of(attribute_owner owner, std::string_view text) {
    if (text.empty()) return std::nullopt;
    return owner == attribute_owner::node ? parse_number(text, 0, max_flops)
                                          : parse_number(text, -1, static_cast<double>(max_size.count));
  }

  /// Adds any lists in `[ ]` to `found`. A graph's own `size` is that of its picture.
  dot_attributes read_attributes(attribute_owner owner, dot_attributes found = {}) {
    while (skip("[")) {
      while (!skip("]")) {
        const std::string name = take_text("an attribute or ]").text;
        if (!skip("=")) refuse("=");
        if (!current_.is_text()) refuse("a value");
        if (name == "key") found.key = current_.text;
        if (owner != attribute_owner::graph && lower(name) == "size") {
          found.sets_size = true;
          found.size = parse_size_of(owner, current_.text);
        }
        advance();
        if (!skip(",")) skip(";");
      }
    }
    return found;
  }

  task_id add_node(const dot_token& name, dot_scope& scope) {
    if (!name.is_valid_name()) refuse_name(name, "has a name that DOT allows only in quotes");
    if (trim(name.text).empty()) refuse_name(name, "needs a name");
    if (skip(":")) take_text("a port");
    if (skip(":")) take_text("a compass point");

    // Tasks are named without the spaces around a name, which in DOT tell nodes apart.
    const auto [known, is_new] = ids_.try_emplace(std::string(trim(name.text)), graph_.nodes.size());
    const task_id id = known->second;
    if (is_new) graph_.nodes.push_back({name.text, name.line, scope.default_size(&dot_scope::node_defaults)});
    if (graph_.nodes[id].name != name.text)
      refuse_name(name, fmt::format("differs from {} only in spaces", quote(graph_.nodes[id].name)));
    check_limit(graph_.nodes.size(), max_tasks, "nodes");
    for (dot_scope* each = &scope; each->parent != nullptr && each->nodes.insert(id).second;)
      each = each->parent;
    return id;
  }

  void add_edge(task_id from, task_id to, const dot_attributes& given, const dot_scope& scope) {
    check_limit(++edges_stated_, max_dependencies, "edges");
    std::size_t at = graph_.edges.size();
    if (is_strict_ || given.key) {
      const std::size_t key =
          is_strict_ ? 0 : edge_keys_.try_emplace(*given.key, edge_keys_.size()).first->second;
      at = unique_edges_.try_emplace({from, to, key}, at).first->second;
    }
    if (at == graph_.edges.size())
      graph_.edges.push_back({from, to, scope.default_size(&dot_scope::edge_defaults)});
    if (given.sets_size) graph_.edges[at].size = given.size;
  }

  [[nodiscard]] bool is_at_subgraph() const { return current_.is("subgraph") || current_.is("{"); }

  edge_end read_subgraph(dot_scope& parent) {
    dot_scope* unnamed = nullptr;
    const bool is_named = skip("subgraph") && current_.is_text();
    dot_scope*& scope = is_named ? named_scopes_[{&parent, advance().text}] : unnamed;
    if (scope == nullptr) scope = &scopes_.emplace_back(dot_scope{&parent, parent.depth + 1});
    read_block(*scope);
    return {.subgraph = scope};
  }

  edge_end read_node_list(const dot_token& first, dot_scope& scope) {
    edge_end list{.nodes = {add_node(first, scope)}};
    while (skip(",")) list.nodes.push_back(add_node(take_text("a node"), scope));
    return list;
  }

  /// Reads the rest of a statement that is `first` alone, or a chain of edges that starts there.
  void read_chain(edge_end first, dot_scope& scope) {
    std::vector<edge_end> ends;
    ends.push_back(std::move(first));
    while (skip("->"))
      ends.push_back(is_at_subgraph() ? read_subgraph(scope) : read_node_list(take_text("a node"), scope));
    if (current_.is("--")) refuse("->, since dependencies have a direction");
    const dot_attributes given =
        read_attributes(ends.size() == 1 ? attribute_owner::node : attribute_owner::edge);
    if (ends.size() > 1) return connect(ends, given, scope);
    if (!given.sets_size) return;
    if (ends.front().subgraph != nullptr)
      throw value_error(
          "a size after a subgraph means nothing in DOT; start the subgraph with node [size=...]");
    for (const task_id id : ends.front().nodes) graph_.nodes[id].size = given.size;
  }

  void connect(std::vector<edge_end>& ends, const dot_attributes& given, const dot_scope& scope) {
    for (edge_end& end : ends) {
      if (end.subgraph != nullptr) end.nodes.assign(end.subgraph->nodes.begin(), end.subgraph->nodes.end());
    }
    for (std::size_t at = 1; at < ends.size(); ++at) {
      for (const task_id from : ends[at - 1].nodes) {
        for (const task_id to : ends[at].nodes) add_edge(from, to, given, scope);
      }
    }
  }

  void read_block(dot_scope& scope) {
    if (scope.depth > max_subgraph_depth)
      throw value_error(fmt::format("nested more than {} deep", max_subgraph_depth));
    if (!skip("{")) refuse("{");
    while (!skip("}")) {
      if (skip("node")) {
        scope.node_defaults = read_attributes(attribute_owner::node, scope.node_defaults);
      } else if (skip("edge")) {
        scope.edge_defaults = read_attributes(attribute_owner::edge, scope.edge_defaults);
      } else if (skip("graph")) {
        read_attributes(attribute_owner::graph);
      } else if (is_at_subgraph()) {
        read_chain(read_subgraph(scope), scope);
      } else if (!skip(";")) {
        const dot_token first = take_text("a node, an edge or }");
        if (skip("=")) {
          take_text("a value");
        } else {
          read_chain(read_node_list(first, scope), scope);
        }
      }
    }
  }

  dot_tokens tokens_;
  dot_token current_;
  std::optional<std::uint32_t> faulty_line_;
  bool is_strict_ = false;  ///< Two nodes have at most one edge between them.
  dot_graph graph_;
  std::uint64_t edges_stated_ = 0;
  std::unordered_map<std::string, task_id> ids_;
  std::list<dot_scope> scopes_;
  std::map<std::pair<const dot_scope*, std::string>, dot_scope*> named_scopes_;
  std::unordered_map<std::string, std::size_t> edge_keys_;
  std::map<std::tuple<task_id, task_id, std::size_t>, std::size_t> unique_edges_;  ///< By ends and key.
};

}  // namespace

dot_graph parse_dot(const source_text& source) {
  dot_parser parser(source.text);
  try {
    return parser.parse();
  } catch (const value_error& error) {
    throw input_error(fmt::format("{}:{}: {}", printable(source.origin), parser.line(), error.what()));
  }
}

}  // namespace dovetail::detail
