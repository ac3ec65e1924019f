#include "cli/commands.hpp"
#include "cli/commands/figure_rows.hpp"
#include "cli/process/progress.hpp"
#include "dovetail/analysis/comparison.hpp"
#include "dovetail/analysis/internal/charts.hpp"
#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/experiments/internal/collect.hpp"
#include "dovetail/experiments/ranking.hpp"
#include "dovetail/model/internal/text.hpp"
#include "dovetail/scheduler/internal/specs.hpp"

namespace dovetail::cli {
namespace {

using detail::pretty;

void add_service_row(const ranked_policy& each, table& lines) {
  if (!each.service) return;
  const service_figures& service = *each.service;
  const bool ran_any = service.rejected < service.tasks;
  lines.add({each.policy, ran_any ? pretty(service.mean_latency) : "-",
             ran_any ? pretty(service.p99_latency) : "-",
             misses_in_words(service) +
                 (service.rejected > 0 ? fmt::format(" ({} rejected)", service.rejected) : ""),
             fmt::format("{:.5g}", service.tasks_per_second), pretty(service.peak_memory)});
}

std::string ranked_figure_in_words(const ranked_policy& each, const detail::run_figure& by) {
  if (!each.service) return "-";
  const double value = by.value_in(*each.service);
  if (by.unit() == detail::figure_unit::microseconds) return pretty(from_us(value));
  if (by.unit() == detail::figure_unit::bytes) return pretty(byte_count{static_cast<std::uint64_t>(value)});
  return fmt::format("{:.7g}", value);
}

std::vector<row_figure> figures_of(const ranked_policy& each, const ranking& all) {
  const duration makespan = each.makespan();
  const duration predicted = each.predicted.makespan;
  const duration slowest = std::ranges::max_element(all.policies, {}, &ranked_policy::makespan)->makespan();
  const double speed_up = 1 + error_percent(slowest, makespan) / 100;
  std::vector<row_figure> row{word_figure("policy", "policy", each.policy),
                              {"makespan_us", to_us(makespan)},
                              time_figure("predicted_us", "predicted", predicted)};
  if (!all.by.is_makespan())
    row.insert(row.begin() + 1, word_figure("", all.by.name(), ranked_figure_in_words(each, all.by)));
  if (each.measured) {
    const gpu_record& gpu = each.measured->record;
    row.insert(row.end(), {time_figure("measured_us", "measured", makespan),
                           percent_figure("spread_percent", "spread", detail::spread_percent(gpu.repeats)),
                           error_figure("error_percent", "error", error_percent(predicted, makespan)),
                           verified_figure(gpu.verified)});
  }
  const double planning_us = to_us(each.planning);
  const bool ran_all = each.predicted.rejected.empty();
  row.insert(row.end(),
             {word_figure("", "speed-up", ran_all ? fmt::format("{:.2f}x", speed_up) : "-"),
              ran_all ? percent_figure("", "over bound", error_percent(makespan, all.lower_bound))
                      : word_figure("", "over bound", "-"),
              {"planning_us", planning_us, "planning", fmt::format("{:.1f} ms", planning_us / 1e3)}});
  return row;
}

rank_options rank_options_of(const invocation& call) {
  rank_options options{.variants = call.given().policies,
                       .seed = call.given().seed,
                       .by = call.given().rank_by,
                       .timeout = call.given().plugin_timeout,
                       .on_step = show_stage};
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
  figure_rows rows(1);
  table service({best.measured ? "traced" : "", "mean latency", "99th percentile", "deadlines missed",
                 "tasks/s", "peak memory"},
                1);

  for (const ranked_policy& each : all.policies) {
    rows.add(figures_of(each, all));
    if (each.service) rows.objects.back().update(service_json(*each.service));
    add_service_row(each, service);
  }
  rows.lines.add(all.by.is_makespan() ? std::vector<std::string>{"lower bound", pretty(bound)}
                                      : std::vector<std::string>{"lower bound", "", pretty(bound)});

  report findings;
  findings.text = fmt::format("{} on {}\n\n{}", detail::printable(input.work.origin),
                              detail::printable(place_of(all)), rows.lines.text());
  if (best.service) findings.text += '\n' + service.text();
  json refused = json::array();
  for (const auto& [policy, cause] : all.refused) {
    findings.text += fmt::format("\n{} cannot run it: {}\n", detail::printable(policy), cause);
    refused.push_back({{"policy", policy}, {"cause", cause}});
  }
  findings.summary = {{"machine", all.target.name},
                      {"by", all.by.name()},
                      {"lower_bound_us", to_us(bound)},
                      {"policies", rows.objects},
                      {"refused", refused}};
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
  const std::vector<detail::titled_timeline> shown = collect(runs, &detail::figure_run::drawn);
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
