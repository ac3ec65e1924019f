#include "cli/views/ranking_report.hpp"

#include "cli/commands/figure_rows.hpp"
#include "cli/process/progress.hpp"
#include "dovetail/analysis/comparison.hpp"
#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {
namespace {

using detail::pretty;

void add_service_row(const std::string& name, const ranked_policy& each, table& lines) {
  if (!each.service) return;
  const service_figures& service = *each.service;
  lines.add({name, latency_in_words(service, service.mean_latency),
             latency_in_words(service, service.p99_latency),
             misses_in_words(service) +
                 (service.rejected > 0 ? fmt::format(" ({} rejected)", service.rejected) : ""),
             fmt::format("{:.5g}", service.tasks_per_second), pretty(service.peak_memory)});
}

std::optional<double> ranked_figure(const ranked_policy& each, const detail::run_figure& by) {
  if (!each.service) return std::nullopt;
  const double value = by.value_in(*each.service);
  return std::isnan(value) ? std::nullopt : std::optional(value);
}

std::string ranked_figure_in_words(const ranked_policy& each, const detail::run_figure& by) {
  const std::optional<double> known = ranked_figure(each, by);
  if (!known) return "-";
  const double value = *known;
  if (by.unit() == detail::figure_unit::microseconds) return pretty(from_us(value));
  if (by.unit() == detail::figure_unit::bytes) return pretty(byte_count{static_cast<std::uint64_t>(value)});
  return fmt::format("{:.7g}", value);
}

std::vector<row_figure> figures_of(const std::string& name, const ranked_policy& each, const ranking& all) {
  const duration makespan = each.makespan();
  const duration predicted = each.predicted.makespan;
  const duration slowest = std::ranges::max_element(all.policies, {}, &ranked_policy::makespan)->makespan();
  const double speed_up = 1 + error_percent(slowest, makespan) / 100;
  std::vector<row_figure> row{{"policy", each.policy, "policy", name},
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

/// With a word on what it rejects, since that flatters its other figures.
std::string chart_label(const invocation& call, const ranked_policy& each) {
  const std::size_t rejected = each.predicted.rejected.size();
  return call.short_name(each.policy) + (rejected == 0 ? "" : fmt::format(" (rejects {})", rejected));
}

detail::bar_table makespan_bars(const ranking& all) {
  const bool gpu = all.policies.front().measured.has_value();
  const bool is_long = all.policies.front().makespan() >= std::chrono::milliseconds{100};
  const auto in_unit = [&](duration time) { return to_us(time) / (is_long ? 1e3 : 1); };
  detail::bar_table bars{.title = fmt::format("Makespan on {}", place_of(all)),
                         .series = {{"predicted"}},
                         .mark = {{"lower bound", in_unit(all.lower_bound)}},
                         .unit = is_long ? "Milliseconds" : "Microseconds"};
  if (gpu) bars.series.push_back({"measured"});
  for (const ranked_policy& each : all.policies) {
    bars.series.front().values.emplace_back(in_unit(each.predicted.makespan));
    if (gpu) bars.series.back().values.emplace_back(in_unit(each.makespan()));
  }
  return bars;
}

detail::bar_table ranked_figure_bars(const ranking& all) {
  detail::bar_series series{all.policies.front().measured ? "traced" : "predicted"};
  for (const ranked_policy& each : all.policies) series.values.push_back(ranked_figure(each, all.by));
  return {.title = fmt::format("{} on {}", all.by.name(), place_of(all)), .series = {series}};
}

document ranking_chart(const invocation& call, const ranking& all) {
  if (!call.wants_page()) return {};
  detail::bar_table bars = all.by.is_makespan() ? makespan_bars(all) : ranked_figure_bars(all);
  for (const ranked_policy& each : all.policies) bars.rows.push_back(chart_label(call, each));
  return chart_figure(detail::bar_chart(bars), "ranking");
}

/// The policies that the table shows as level with the first.
std::vector<std::string> leaders_of(const invocation& call, const ranking& all) {
  const auto standing = [&](const ranked_policy& each) {
    return std::pair(all.by.is_makespan() ? pretty(each.makespan()) : ranked_figure_in_words(each, all.by),
                     each.predicted.rejected.empty());
  };
  std::vector<std::string> names;
  for (const ranked_policy& each : all.policies) {
    if (standing(each) == standing(all.policies.front())) names.push_back(chart_label(call, each));
  }
  return names;
}

}  // namespace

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

const std::string& place_of(const ranking& all) {
  const auto& measured = all.policies.front().measured;
  return measured ? measured->record.device : all.target.name;
}

report ranking_report(const invocation& call, const ranking& all) {
  figure_rows rows(1);
  for (const ranked_policy& each : all.policies) {
    rows.add(figures_of(call.short_name(each.policy), each, all));
    if (each.service) rows.objects.back().update(service_json(*each.service));
  }
  std::vector<std::string> footer{"lower bound", pretty(all.lower_bound)};
  if (!all.by.is_makespan()) footer.emplace(footer.begin() + 1);
  rows.lines.set_footer(std::move(footer));

  json refused = json::array();
  for (const auto& [policy, cause] : all.refused) refused.push_back({{"policy", policy}, {"cause", cause}});
  return {
      {{"machine", all.target.name},
       {"by", all.by.name()},
       {"lower_bound_us", to_us(all.lower_bound)},
       {"policies", rows.objects},
       {"refused", refused}},
      ranking_chart(call, all) + document(rows.lines) +
          only_on_page("The speed-up is over the slowest policy. Planning is the time that a policy took to "
                       "make its plan, which is not part of the makespan.")};
}

document service_table(const invocation& call, const ranking& all) {
  const ranked_policy& best = all.policies.front();
  if (!best.service) return {};
  table lines({best.measured ? "policy, traced" : "policy", "mean latency", "99th percentile",
               "deadlines missed", "tasks/s", "peak memory"},
              1);
  for (const ranked_policy& each : all.policies) add_service_row(call.short_name(each.policy), each, lines);
  return heading("Latency, deadlines and memory", "\n") + document(lines);
}

std::string leaders_in_words(std::span<const std::string> leaders, std::size_t rivals) {
  if (leaders.size() == 1) return leaders.front() + " is best";
  if (leaders.size() == rivals) return fmt::format("all {} policies are level", rivals);
  return leaders.size() == 2 ? fmt::format("{} and {} are best", leaders[0], leaders[1])
                             : fmt::format("{} and {} others are best", leaders[0], leaders.size() - 1);
}

std::string ranking_answer(const invocation& call, const ranking& all) {
  const ranked_policy& best = all.policies.front();
  const std::vector<std::string> leaders = leaders_of(call, all);
  const std::string start = fmt::format("{} {}, {}", best.measured ? "Measured on" : "Predicted for",
                                        place_of(all), leaders_in_words(leaders, all.policies.size()));
  if (!all.by.is_makespan())
    return fmt::format("{} by {}, with {}.", start, all.by.name(), ranked_figure_in_words(best, all.by));
  const auto plain = std::ranges::find(all.policies, call.choose("in-order").name, &ranked_policy::policy);
  const double gain = plain == all.policies.end() ? 0 : ratio(plain->makespan(), best.makespan());
  return fmt::format(
      "{}, with {}.{}", start, pretty(best.makespan()),
      gain >= 1.01 ? fmt::format(" That is {:.2f}x as fast as plain streams (in-order).", gain) : "");
}

}  // namespace dovetail::cli
