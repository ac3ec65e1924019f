#include <map>
#include <set>

#include <fmt/format.h>

#include "cli/views/report.hpp"
#include "dovetail/analysis/comparison.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "dovetail/scheduler/internal/pieces.hpp"
#include "dovetail/scheduler/internal/specs.hpp"

namespace dovetail::cli {
namespace {

struct divided_task {
  std::string_view name;
  detail::division parts;
};

/// The user's tasks that were cut into tiles or moved to the CPU, by their ids.
std::map<task_id, divided_task> divided_tasks(const plan_input& given, const workload& planned) {
  std::map<task_id, divided_task> found;
  for (const task& piece : planned.tasks) {
    const bool is_tile = !piece.source_name.empty();
    if (!is_tile && (!piece.cpu_time || detail::uses_gpu(piece))) continue;
    if (!piece.members.empty() || piece.is_transfer || (piece.use && piece.use->step != kernel_step::range))
      continue;
    const auto whole = std::ranges::lower_bound(given.cpu_times, std::pair(piece.source, duration::min()));
    const bool could_move = whole != given.cpu_times.end() && whole->first == piece.source;
    if (!is_tile && !could_move) continue;
    auto& [name, parts] = found[piece.source];
    name = is_tile ? piece.source_name : piece.name;
    ++(detail::uses_gpu(piece) ? parts.on_gpu : parts.on_cpu);
    if (could_move)
      parts.cpu_share =
          std::min(1.0, parts.cpu_share + detail::cpu_share_of(piece, {.cpu_time = whole->second}));
  }
  return found;
}

struct copy_total {
  std::size_t count = 0;
  byte_count bytes;

  void add(const command& copy) {
    ++count;
    bytes += copy.bytes;
  }
};

void add_traffic(report& findings, const plan_input& given, const workload& planned) {
  copy_total up;
  copy_total down;
  copy_total of_edges;
  for (const task& each : planned.tasks) {
    for (const command& what : each.commands) {
      if (is_copy(what.kind) && !what.peer) (what.kind == command_kind::h2d ? up : down).add(what);
    }
    if (each.is_transfer && planned.buffers[each.accesses.front().buffer].is_edge)
      of_edges.add(each.commands.front());
  }
  if (given.data_edges > 0) {
    findings.text += fmt::format("\nEdges with data: {}. Copies for them: {}, with {}.\n", given.data_edges,
                                 of_edges.count, detail::pretty(of_edges.bytes));
  }
  findings.summary["h2d_bytes"] = up.bytes.count;
  findings.summary["d2h_bytes"] = down.bytes.count;
  findings.summary["evictions"] = std::ranges::count_if(planned.stays, &planned_stay::is_evicted);
  findings.summary["edge_copies"] = of_edges.count;
}

std::string why_nothing_was_merged(const workload& planned, const machine& target) {
  std::string first_obstacle;
  std::size_t candidates = 0;
  std::set<std::tuple<duration, int, std::size_t>> kinds;  // By arrival, priority and depth.
  std::vector<std::size_t> depths(planned.tasks.size());
  for (const task_id id : detail::with_inputs_first(planned.tasks, {})) {
    const task& each = planned.tasks[id];
    for (const task_id earlier : each.after) depths[id] = std::max(depths[id], depths[earlier] + 1);
    const std::string_view obstacle =
        each.waits.empty() ? detail::obstacle_to_merging(each, target) : "it waits for an event";
    if (each.mergeable && obstacle.empty()) {
      ++candidates;
      kinds.emplace(each.arrival, each.priority, depths[id]);
    } else if (each.mergeable && first_obstacle.empty()) {
      first_obstacle = fmt::format("task {} may be merged, but {}", detail::quote(each.name), obstacle);
    }
  }
  if (candidates < 2)
    return first_obstacle.empty() ? R"(fewer than two tasks have "mergeable": true)" : first_obstacle;
  if (kinds.size() == candidates)
    return "the tasks that may be merged depend on each other, arrive apart, or differ in priority";
  return "the model predicts no gain, or `jobs` or the memory allows only one task in a launch";
}

}  // namespace

plan_input::plan_input(const workload& given) : data_edges(given.data.size()) {
  for (task_id id = 0; const task& each : given.tasks) {
    if (each.cpu_time && detail::uses_gpu(each)) cpu_times.emplace_back(id, *each.cpu_time);
    ++id;
  }
}

void add_plan(report& findings, const plan_input& given, const workload& planned, const machine& target,
              std::string_view policy) {
  constexpr std::size_t most_listed = 8;
  json rows = json::array();
  std::size_t listed = 0;
  std::string text;
  for (const auto& [source, divided] : divided_tasks(given, planned)) {
    const auto& [name, parts] = divided;
    rows.push_back({{"task", name},
                    {"chunks", parts.on_gpu},
                    {"cpu_tiles", parts.on_cpu},
                    {"cpu_share", parts.cpu_share}});
    if (++listed > most_listed) continue;
    text += fmt::format("  {}: {} on the GPU", detail::printable(name), parts.on_gpu);
    text += parts.on_cpu == 0 ? "\n"
                              : fmt::format(", and {} with {:.1f}% of the work on the CPU\n", parts.on_cpu,
                                            100 * parts.cpu_share);
  }
  if (listed > most_listed) text += fmt::format("  and {} more tasks\n", listed - most_listed);
  if (listed > 0) findings.text += "\nPieces of each task that was divided or moved:\n" + text;

  std::size_t jobs = 0;
  std::size_t launches = 0;
  for (const task& each : planned.tasks) {
    jobs += each.members.size();
    launches += each.members.empty() ? 0 : 1;
  }
  if (jobs > 0)
    findings.text += fmt::format("\n{} jobs share {} launch{}.\n", jobs, launches, launches == 1 ? "" : "es");
  if (jobs == 0 && detail::name_in_spec(policy) == "merge") {
    const std::string cause = why_nothing_was_merged(planned, target);
    findings.text += fmt::format("\nNothing was merged: {}.\n", cause);
    findings.summary["why_nothing_was_merged"] = cause;
  }
  add_traffic(findings, given, planned);
  findings.summary["divided"] = std::move(rows);
  findings.summary["merged_jobs"] = jobs;
  findings.summary["merged_launches"] = launches;
}

void add_search(report& findings, const std::optional<search_report>& searched, duration bound) {
  if (!searched) return;
  const bool was_simulated = searched->predicted != duration::max();
  const double distance = error_percent(searched->predicted, bound);
  findings.text += fmt::format("\nThe search took {} for {} evaluation{}. Its schedule runs {}",
                               detail::pretty(searched->planning), searched->evaluations,
                               searched->evaluations == 1 ? "" : "s", searched->dispatch);
  findings.text += was_simulated ? fmt::format(", and is {:.2f}% above the lower bound.\n", distance)
                                 : "; there was no time to simulate it.\n";
  if (!searched->best_start.empty()) {
    findings.text += fmt::format("The best that it started from was {}, at {}.\n", searched->best_start,
                                 detail::pretty(searched->best_start_predicted));
  }
  if (!searched->left_out.empty()) {
    findings.text += fmt::format("The budget had no time for these, which may be better: {}.\n",
                                 fmt::join(searched->left_out, "  "));
  }
  findings.summary["search"] = {
      {"planning_us", to_us(searched->planning)},
      {"evaluations", searched->evaluations},
      {"above_bound_percent", was_simulated ? json(distance) : json()},
      {"dispatch", searched->dispatch},
      {"best_start", searched->best_start.empty() ? json() : json(searched->best_start)},
      {"left_out", searched->left_out}};
}

}  // namespace dovetail::cli
