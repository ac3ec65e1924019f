#include "dovetail/model/internal/task_graph.hpp"

#include <numeric>
#include <utility>

#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/graph/depth_first_search.hpp>
#include <boost/range/iterator_range_core.hpp>
#include <fmt/core.h>

#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {
namespace {

using graph = boost::compressed_sparse_row_graph<boost::directedS>;
using edge_list = std::vector<std::pair<std::size_t, std::size_t>>;

graph graph_of(const edge_list& edges, std::size_t vertices) {
  return {boost::edges_are_unsorted_multi_pass, edges.begin(), edges.end(), vertices};
}

/// Edges run from a command to what it waits for, so a depth-first search finishes commands in a valid order.
class order_visitor : public boost::default_dfs_visitor {
public:
  order_visitor(const workload& work, const std::vector<command_ref>& refs, std::vector<command_ref>& order)
      : work_(&work), refs_(&refs), order_(&order) {}

  void discover_vertex(std::size_t vertex, const graph& /*unused*/) { path_.push_back(vertex); }

  void finish_vertex(std::size_t vertex, const graph& /*unused*/) {
    path_.pop_back();
    order_->push_back((*refs_)[vertex]);
  }

  [[noreturn]] void back_edge(graph::edge_descriptor edge, const graph& commands) const {
    constexpr std::size_t most_named = 12;
    std::vector<task_id> ring;
    for (auto at = std::ranges::find(path_, boost::target(edge, commands)); at != path_.end(); ++at) {
      ring.push_back((*refs_)[*at].task);
    }
    ring.erase(std::unique(ring.begin(), ring.end()), ring.end());
    if (ring.size() > 1 && ring.back() == ring.front()) ring.pop_back();

    std::string names;
    for (std::size_t at = 0; at < std::min(ring.size(), most_named); ++at) {
      names += quote(work_->tasks[ring[at]].name) + " waits for ";
    }
    if (ring.size() > most_named) names += "... waits for ";
    const task& first = work_->tasks[ring.front()];
    throw input_error(
        fmt::format("{}: dependency cycle: {}{}", place_of(*work_, first), names, quote(first.name)));
  }

private:
  const workload* work_;
  const std::vector<command_ref>* refs_;
  std::vector<command_ref>* order_;
  std::vector<std::size_t> path_;
};

/// Whether each task waits only for those before it, as in most workloads.
bool waits_only_for_earlier(const workload& work) {
  for (task_id id = 0; const task& each : work.tasks) {
    for (const task_id other : each.after) {
      if (other >= id) return false;
    }
    for (const event_wait& wait : each.waits) {
      if (wait.on.task >= id) return false;
    }
    ++id;
  }
  return true;
}

}  // namespace

command_numbers::command_numbers(const workload& work) : first_{0} {
  first_.reserve(work.tasks.size() + 1);
  for (const task& each : work.tasks) first_.push_back(first_.back() + each.commands.size());
}

void check_task_graph(const workload& work) {
  const auto exists = [&](command_ref ref) {
    return ref.task < work.tasks.size() && ref.index < work.tasks[ref.task].commands.size();
  };
  for (const task& each : work.tasks) {
    if (each.commands.empty()) throw input_error(place_of(work, each) + ": it has no commands");
    bool is_sound = true;
    for (const task_id other : each.after) is_sound &= other < work.tasks.size();
    for (const event_wait& wait : each.waits)
      is_sound &= wait.index < each.commands.size() && exists(wait.on);
    if (!is_sound)
      throw input_error(place_of(work, each) + ": it waits for a task or command that does not exist");
  }
  if (!waits_only_for_earlier(work)) static_cast<void>(topological_order(work));
}

std::vector<command_ref> topological_order(const workload& work) {
  const command_numbers number(work);
  std::vector<command_ref> refs(number.size());
  auto next = refs.begin();
  for (task_id id = 0; const task& each : work.tasks) {
    for (std::uint32_t index = 0; index < each.commands.size(); ++index) *next++ = {id, index};
    ++id;
  }
  if (waits_only_for_earlier(work)) return refs;

  edge_list edges;
  for (const command_ref ref : refs) {
    if (ref.index > 0) edges.emplace_back(number(ref), number(ref) - 1);  // A chain is issued in its order.
    for_each_predecessor(work, ref, [&](command_ref input) {
      if (input.task != ref.task || input.index >= ref.index) edges.emplace_back(number(ref), number(input));
    });
  }
  std::vector<command_ref> order;
  order.reserve(refs.size());
  boost::depth_first_search(graph_of(edges, refs.size()), boost::visitor(order_visitor(work, refs, order)));
  return order;
}

[[gnu::flatten]] std::vector<dependency> dependencies_in(const timeline& run, const workload& work) {
  const command_numbers number(work);
  std::vector<std::uint32_t> position(number.size());
  for (std::uint32_t at = 0; const timeline_entry& entry : run.entries) position[number(entry.ref)] = at++;
  std::vector<dependency> edges;
  edges.reserve(number.size());
  for (std::size_t at = 0; const timeline_entry& entry : run.entries) {
    for_each_predecessor(work, entry.ref,
                         [&](command_ref input) { edges.emplace_back() = {position[number(input)], at}; });
    ++at;
  }
  return edges;
}

std::vector<duration> times_known(const workload& work) {
  edge_list edges;
  std::vector<duration> known(work.tasks.size());
  if (std::ranges::all_of(work.tasks, [](const task& each) { return each.arrival == duration{}; }))
    return known;
  for (task_id id = 0; const task& each : work.tasks) {
    known[id] = each.arrival;
    for (const task_id earlier : each.after) edges.emplace_back(earlier, id);
    for (const event_wait& wait : each.waits) edges.emplace_back(wait.on.task, id);
    ++id;
  }
  if (edges.empty()) return known;
  const graph waiters = graph_of(edges, known.size());

  // The latest arrival spreads first, so that no task is raised twice.
  std::vector<task_id> pending(known.size());
  std::iota(pending.begin(), pending.end(), task_id{0});
  std::ranges::sort(pending, {}, [&](task_id id) { return known[id]; });
  while (!pending.empty()) {
    const task_id id = pending.back();
    pending.pop_back();
    for (const task_id waiter : boost::make_iterator_range(boost::adjacent_vertices(id, waiters))) {
      if (known[waiter] >= known[id]) continue;
      known[waiter] = known[id];
      pending.push_back(waiter);
    }
  }
  return known;
}

}  // namespace dovetail::detail
