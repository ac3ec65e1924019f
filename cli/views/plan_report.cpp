#include <fmt/format.h>

#include "cli/views/report.hpp"
#include "dovetail/analysis/comparison.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "dovetail/scheduler/internal/pieces.hpp"

namespace dovetail::cli {

void add_plan(report& findings, const workload& given, const workload& planned) {
  constexpr std::size_t most_listed = 8;
  json rows = json::array();
  std::size_t listed = 0;
  std::string text;
  const std::vector<detail::division> divisions = detail::divisions_in(given, planned);
  for (task_id source = 0; source < divisions.size(); ++source) {
    const detail::division& parts = divisions[source];
    const bool has_moved = parts.on_cpu > 0 && detail::uses_gpu(given.tasks[source]);
    if (parts.on_gpu + parts.on_cpu < 2 && !has_moved) continue;
    const std::string& name = given.tasks[source].name;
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
  std::size_t transfers = 0;
  byte_count crossed;
  for (const task& each : planned.tasks) {
    transfers += each.is_transfer ? 1 : 0;
    if (each.is_transfer) crossed += each.commands.front().bytes;
    jobs += each.members.size();
    launches += each.members.empty() ? 0 : 1;
  }
  if (jobs > 0)
    findings.text += fmt::format("\n{} jobs share {} launch{}.\n", jobs, launches, launches == 1 ? "" : "es");
  if (!given.data.empty()) {
    findings.text += fmt::format("\nOf {} edges with data, {} cross the link, with {}.\n", given.data.size(),
                                 transfers, detail::pretty(crossed));
  }
  findings.summary["edge_copies"] = transfers;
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
  json object;
  object["planning_us"] = to_us(searched->planning);
  object["evaluations"] = searched->evaluations;
  object["above_bound_percent"] = was_simulated ? json(distance) : json();
  object["dispatch"] = searched->dispatch;
  object["best_start"] = searched->best_start.empty() ? json() : json(searched->best_start);
  object["left_out"] = searched->left_out;
  findings.summary["search"] = std::move(object);
}

}  // namespace dovetail::cli
