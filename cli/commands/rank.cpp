#include <algorithm>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/views/report.hpp"
#include "dovetail/analysis/comparison.hpp"
#include "dovetail/analysis/internal/charts.hpp"
#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/experiments/internal/table.hpp"
#include "dovetail/experiments/ranking.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "dovetail/scheduler/internal/specs.hpp"

namespace dovetail::cli {
namespace {

using detail::pretty;

void add_service_row(const ranked_policy& each, table& lines) {
  if (!each.service) return;
  const service_figures& service = *each.service;
  lines.add(
      {each.policy, pretty(service.mean_latency), pretty(service.p99_latency),
       service.deadlines > 0 ? fmt::format("{} of {}", service.missed_deadlines, service.deadlines) : "-",
       fmt::format("{:.5g}", service.tasks_per_second), pretty(service.peak_memory)});
}

/// Adds the policy to the table, and returns it as JSON.
json add_policy_row(const ranked_policy& each, duration slowest, duration bound, table& lines) {
  const duration makespan = each.makespan();
  const duration predicted = each.predicted.makespan;
  std::vector<std::string> cells{each.policy, pretty(predicted)};
  json row{{"policy", each.policy},
           {"makespan_us", to_us(makespan)},
           {"predicted_us", to_us(predicted)},
           {"planning_us", to_us(each.planning)}};
  if (each.measured) {
    const gpu_record& gpu = each.measured->record;
    const double spread = detail::spread_percent(gpu.repeats);
    const double error = error_percent(predicted, makespan);
    cells.insert(cells.end(), {pretty(makespan), fmt::format("{:.1f}%", spread),
                               fmt::format("{:+.1f}%", error), gpu.verified ? "verified" : "WRONG"});
    row.update({{"measured_us", to_us(makespan)},
                {"spread_percent", spread},
                {"error_percent", error},
                {"verified", gpu.verified}});
  }
  cells.insert(cells.end(), {fmt::format("{:.2f}x", 1 + error_percent(slowest, makespan) / 100),
                             fmt::format("{:.1f}%", error_percent(makespan, bound)),
                             fmt::format("{:.1f} ms", to_us(each.planning) / 1e3)});
  lines.add(std::move(cells));
  if (each.service) row.update(service_json(*each.service));
  return row;
}

rank_options rank_options_of(const invocation& call) {
  rank_options options{.variants = call.given().policies, .seed = call.given().seed};
  for (const auto& [name, path] : call.plugins()) options.untrusted.insert(name);
  for (const auto& [path, crash] : call.crashed_plugins()) options.crashed_plugins.push_back({path, crash});
  return options;
}

/// The name of the GPU, or else that of the machine.
const std::string& place_of(const ranking& all) {
  const auto& measured = all.policies.front().measured;
  return measured ? measured->record.device : all.target.name;
}

report ranking_report(const ranking& all, const problem& input) {
  const ranked_policy& best = all.policies.front();
  const duration bound = all.lower_bound;
  std::vector<std::string> headings{"policy", "predicted"};
  if (best.measured) headings.insert(headings.end(), {"measured", "spread", "error", "outputs"});
  headings.insert(headings.end(), {"speed-up", "over bound", "planning"});
  table lines(std::move(headings), 1);
  json rows = json::array();
  table service({best.measured ? "traced" : "", "mean latency", "99th percentile", "deadlines missed",
                 "tasks/s", "peak memory"},
                1);

  for (const ranked_policy& each : all.policies) {
    rows.push_back(add_policy_row(each, all.policies.back().makespan(), bound, lines));
    add_service_row(each, service);
  }
  lines.add({"lower bound", pretty(bound)});

  report findings;
  findings.text = fmt::format("{} on {}\n\n{}", detail::printable(input.work.origin),
                              detail::printable(place_of(all)), lines.text());
  if (best.service) findings.text += '\n' + service.text();
  json refused = json::array();
  for (const auto& [policy, cause] : all.refused) {
    findings.text += fmt::format("\n{} cannot run it: {}\n", detail::printable(policy), cause);
    refused.push_back({{"policy", policy}, {"cause", cause}});
  }
  findings.summary["machine"] = all.target.name;
  findings.summary["lower_bound_us"] = to_us(bound);
  findings.summary["policies"] = std::move(rows);
  findings.summary["refused"] = std::move(refused);
  return findings;
}

std::string ranking_chart(const ranking& all) {
  const bool gpu = all.policies.front().measured.has_value();
  detail::bar_table bars{
      .title = fmt::format("{} makespan on {}, in us", gpu ? "The" : "The predicted", place_of(all)),
      .series = {{"predicted"}},
      .mark = {{"lower bound", to_us(all.lower_bound)}}};
  if (gpu) bars.series.push_back({"measured"});
  for (const ranked_policy& each : all.policies) {
    bars.rows.push_back(each.policy);
    bars.series.front().values.emplace_back(to_us(each.predicted.makespan));
    if (gpu) bars.series.back().values.emplace_back(to_us(each.makespan()));
  }
  return detail::bar_chart(bars);
}

/// At first it shows the winner, beside its measurement or else beside plain streams.
std::vector<detail::figure_run> timelines_in(const ranking& all) {
  std::vector<detail::figure_run> runs;
  for (const ranked_policy& each : all.policies) {
    const detail::explanation_context context{&each.planned.work, &all.target};
    const bool is_shown = runs.empty() || (!each.measured && detail::name_in_spec(each.policy) == "in-order");
    runs.push_back(
        {.drawn = {each.policy + " predicted", &each.predicted}, .context = context, .is_shown = is_shown});
    if (!each.measured) continue;
    runs.push_back({.drawn = {each.policy + " measured", &each.measured->traced},
                    .context = context,
                    .marks_divergence = true,
                    .is_shown = is_shown});
  }
  return runs;
}

}  // namespace

report predicted_ranking(const invocation& call, const problem& input) {
  const ranking all = rank(input.work, input.target, call.policies(), rank_options_of(call));
  fail_on(all.faults);
  report findings = ranking_report(all, input);
  call.page().add_chart(ranking_chart(all));
  return findings;
}

void rank_command(const invocation& call) {
  const problem input = call.load(call.given().gpu);
  const rank_options options = rank_options_of(call);
  const ranking all = call.given().gpu
                          ? rank_on_gpu(input.work, input.target, call.policies(), call.opener(input.target),
                                        options, call.given().measuring)
                          : rank(input.work, input.target, call.policies(), options);
  const report findings = ranking_report(all, input);

  const std::vector<detail::figure_run> runs = timelines_in(all);
  std::vector<detail::titled_timeline> shown(runs.size());
  std::ranges::transform(runs, shown.begin(), &detail::figure_run::drawn);
  if (call.page().is_wanted()) call.page().add_chart(ranking_chart(all));
  call.page().add_timelines("Timelines", runs);
  const ranked_policy& best = all.policies.front();
  if (call.given().output)
    call.save(best.measured ? call.record(best.policy, *best.measured)
                            : call.record(input, best.policy, best.predicted),
              input);
  call.save_trace(shown);
  call.print(findings.summary, findings.text);
  fail_on(all.faults);
}

}  // namespace dovetail::cli
