#include <algorithm>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/commands/contest.hpp"
#include "dovetail/analysis/comparison.hpp"
#include "dovetail/analysis/detail/charts.hpp"
#include "dovetail/analysis/detail/statistics.hpp"
#include "dovetail/experiments/internal/table.hpp"
#include "dovetail/model/detail/quantity.hpp"
#include "dovetail/model/detail/text.hpp"
#include "dovetail/model/errors.hpp"
#include "dovetail/scheduler/detail/specs.hpp"

namespace dovetail::experiments {
namespace {

using detail::json_quote;
using detail::pretty;

/// From the traced repeat on a GPU, and otherwise from the prediction. Gives members for its JSON object.
std::string add_service_row(const entrant& each, std::span<const detail::task_terms> terms, table& lines) {
  if (each.run.commands.entries.empty()) return "";
  const detail::service_figures service = detail::service_of(each.run.commands, each.planned.work, terms);
  lines.add(
      {each.run.policy, pretty(service.mean_latency), pretty(service.p99_latency),
       service.deadlines > 0 ? fmt::format("{} of {}", service.missed_deadlines, service.deadlines) : "-",
       fmt::format("{:.5g}", service.tasks_per_second), pretty(service.peak_memory)});
  std::string members;
  for (const auto& [key, value] : service_json(service)) members += fmt::format(R"(,"{}":{})", key, value);
  return members;
}

void add_entrant(const entrant& each, duration slowest, duration bound, const std::string& service,
                 table& lines, detail::json_block& rows) {
  const duration makespan = each.run.makespan;
  const duration predicted = each.predicted().makespan;
  std::vector<std::string> cells{each.run.policy, pretty(predicted)};
  std::string measured;
  if (const auto& gpu = each.run.gpu) {
    const double spread = detail::spread_percent(gpu->repeats);
    const double error = error_percent(predicted, makespan);
    cells.insert(cells.end(), {pretty(makespan), fmt::format("{:.1f}%", spread),
                               fmt::format("{:+.1f}%", error), gpu->verified ? "verified" : "WRONG"});
    measured = fmt::format(R"(,"measured_us":{},"spread_percent":{},"error_percent":{},"verified":{})",
                           json_us(makespan), spread, error, gpu->verified);
  }
  cells.insert(cells.end(), {fmt::format("{:.2f}x", 1 + error_percent(slowest, makespan) / 100),
                             fmt::format("{:.1f}%", error_percent(makespan, bound)),
                             fmt::format("{:.1f} ms", to_us(each.planning) / 1e3)});
  lines.add(std::move(cells));
  rows.add(fmt::format(R"({{"policy":{},"makespan_us":{},"predicted_us":{},"planning_us":{}{}{}}})",
                       json_quote(each.run.policy), json_us(makespan), json_us(predicted),
                       json_us(each.planning), measured, service));
}

/// Sorts the entrants, best first.
report standings(contest& all, const problem& posed) {
  std::ranges::stable_sort(all.entrants, {}, [](const entrant& each) { return each.run.makespan; });
  const run_record& best = all.entrants.front().run;
  const machine& used = all.target;
  const duration bound = lower_bound(posed.work, used);

  std::vector<std::string> headings{"policy", "predicted"};
  if (best.gpu) headings.insert(headings.end(), {"measured", "spread", "error", "outputs"});
  headings.insert(headings.end(), {"speed-up", "over bound", "planning"});
  table lines(std::move(headings), 1);
  detail::json_block rows("[]");
  table service({best.gpu ? "traced" : "", "mean latency", "99th percentile", "deadlines missed", "tasks/s",
                 "peak memory"},
                1);
  const std::vector<detail::task_terms> terms = detail::terms_of(posed.work);
  for (const entrant& each : all.entrants)
    add_entrant(each, all.entrants.back().run.makespan, bound, add_service_row(each, terms, service), lines,
                rows);
  lines.add({"lower bound", pretty(bound)});

  report findings;
  findings.text = fmt::format("{} on {}\n\n{}", detail::printable(posed.work.origin),
                              detail::printable(best.gpu ? best.gpu->device : used.name), lines.text());
  if (!best.commands.entries.empty()) findings.text += '\n' + service.text();
  detail::json_block refused("[]");
  for (const auto& [policy, cause] : all.refusals) {
    findings.text += fmt::format("\n{} cannot run it: {}\n", detail::printable(policy), cause);
    refused.add(fmt::format(R"({{"policy":{},"cause":{}}})", json_quote(policy), json_quote(cause)));
  }
  findings.summary.add("machine", json_quote(used.name));
  findings.summary.add("lower_bound_us", json_us(bound));
  findings.summary.add("policies", rows.text());
  findings.summary.add("refused", refused.text());
  return findings;
}

/// Takes the entrants best first.
std::string ranking_chart(const contest& all, const problem& posed) {
  const auto& gpu = all.entrants.front().run.gpu;
  detail::bar_table bars{.title = fmt::format("{} makespan on {}, in us", gpu ? "The" : "The predicted",
                                              gpu ? gpu->device : all.target.name),
                         .series = {{"predicted"}},
                         .mark = {{"lower bound", to_us(lower_bound(posed.work, all.target))}}};
  if (gpu) bars.series.push_back({"measured"});
  for (const entrant& each : all.entrants) {
    bars.rows.push_back(each.run.policy);
    bars.series.front().values.emplace_back(to_us(each.predicted().makespan));
    if (gpu) bars.series.back().values.emplace_back(to_us(each.run.makespan));
  }
  return detail::bar_chart(bars);
}

/// At first it shows the winner, beside its measurement or else beside plain streams.
std::vector<detail::figure_run> timelines_in(const contest& all) {
  std::vector<detail::figure_run> runs;
  for (const entrant& each : all.entrants) {
    const detail::explanation_context context{&each.planned.work, &all.target};
    const bool is_shown =
        runs.empty() || (!each.run.gpu && detail::name_in_spec(each.run.policy) == "in-order");
    runs.push_back({.drawn = {each.run.policy + " predicted", &each.predicted()},
                    .context = context,
                    .is_shown = is_shown});
    if (!each.run.gpu) continue;
    runs.push_back({.drawn = {each.run.policy + " measured", &each.run.commands},
                    .context = context,
                    .marks_divergence = true,
                    .is_shown = is_shown});
  }
  return runs;
}

}  // namespace

report predicted_ranking(const invocation& call, const problem& posed) {
  contest all = predict_all(call, posed);
  fail_on(all.faults);
  report findings = standings(all, posed);
  call.page().add_chart(ranking_chart(all, posed));
  return findings;
}

void rank_command(const invocation& call) {
  const problem posed = call.load(call.given().gpu);
  contest all = call.given().gpu ? measure_all(call, posed) : predict_all(call, posed);
  const report findings = standings(all, posed);

  const std::vector<detail::figure_run> runs = timelines_in(all);
  std::vector<detail::titled_timeline> shown(runs.size());
  std::ranges::transform(runs, shown.begin(), &detail::figure_run::drawn);
  if (call.page().is_wanted()) call.page().add_chart(ranking_chart(all, posed));
  call.page().add_timelines("Timelines", runs);
  call.save(all.entrants.front().run);
  call.save_trace(shown);
  call.print(findings.summary, findings.text);
  fail_on(all.faults);
}

}  // namespace dovetail::experiments
