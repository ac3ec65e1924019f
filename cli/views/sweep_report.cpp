#include "cli/views/sweep_report.hpp"

#include <filesystem>

#include <fmt/format.h>

#include "cli/views/ranking_report.hpp"
#include "dovetail/experiments/internal/collect.hpp"
#include "dovetail/experiments/internal/sweep_charts.hpp"
#include "dovetail/experiments/sweep_views.hpp"
#include "dovetail/model/internal/quantity.hpp"

namespace dovetail::cli {
namespace {

double mean_of(const sweep_group& group, std::string_view figure) {
  return group.figures.at(figure_number(figure)).mean;
}

bool has_any(std::span<const sweep_group> groups, std::string_view figure) {
  return std::ranges::any_of(
      groups, [&](const sweep_group& group) { return group.ok > 0 && mean_of(group, figure) > 0; });
}

bool misses_deadlines(std::span<const sweep_group> groups) { return has_any(groups, "missed_deadlines"); }

document group_table(const sweep_spec& spec, std::span<const sweep_group> groups) {
  constexpr std::size_t most_listed = 48;
  std::vector<std::string> counts{"missed_deadlines", "rejected"};
  std::erase_if(counts, [&](const std::string& figure) { return !has_any(groups, figure); });
  std::vector<std::string> headings{"workload", "machine", "policy"};
  for (const std::string& figure : counts) std::ranges::replace(headings.emplace_back(figure), '_', ' ');
  headings.insert(headings.end(), {"mean makespan", "95% interval"});
  table lines(std::move(headings), 3);
  for (const sweep_group& group : groups) {
    const sweep_case first = spec[group.first_case];
    std::vector cells{spec.shortened(first.work->name).spec(), first.place->name.spec(),
                      label_of(group, spec)};
    if (group.ok > 0) {
      for (const std::string& figure : counts) cells.push_back(fmt::format("{:.1f}", mean_of(group, figure)));
      const auto [mean, margin] = group.figures[0];
      cells.push_back(detail::pretty(from_us(mean)));
      if (margin && mean > 0) cells.push_back(fmt::format("±{:.1f}%", 100 * *margin / mean));
    }
    lines.add(std::move(cells));
  }
  return groups.size() > most_listed ? only_on_page(document(std::move(lines)))
                                     : "\n" + document(std::move(lines));
}

/// For each policy, on how many pairs of a workload and a machine no other is better. Rejections count
/// before the makespan, which they shorten.
std::vector<std::size_t> wins_by_policy(const sweep_spec& spec, std::span<const sweep_group> groups) {
  const auto standing = [&](const sweep_group& group) {
    if (group.ok < spec.seeds.size()) return std::array{HUGE_VAL, HUGE_VAL, HUGE_VAL};
    return std::array{mean_of(group, "missed_deadlines"), mean_of(group, "rejected"),
                      mean_of(group, "makespan_us")};
  };
  std::vector<std::size_t> wins(spec.policies.size());
  for (; !groups.empty(); groups = groups.subspan(wins.size())) {
    const auto best = std::ranges::min(collect(groups.first(wins.size()), standing));
    for (std::size_t at = 0; at < wins.size(); ++at) {
      if (standing(groups[at]) == best && std::isfinite(best.front())) ++wins[at];
    }
  }
  return wins;
}

std::string sweep_answer(const sweep_spec& spec, std::span<const sweep_group> groups) {
  std::size_t lacking = spec.size();
  for (const sweep_group& group : groups) lacking -= group.ok;
  const std::string caveat =
      lacking == 0 ? ""
                   : fmt::format(" {} of the {} cases gave no result, and cannot win.", lacking, spec.size());
  const std::vector<std::size_t> wins = wins_by_policy(spec, groups);
  const std::size_t most = std::ranges::max(wins);
  if (wins.size() == 1 || most == 0) return "This sweep has no two policies' results to compare." + caveat;
  std::vector<std::string> leaders;
  for (std::size_t at = 0; at < wins.size(); ++at) {
    if (wins[at] == most) leaders.push_back(spec.shortened(spec.policies[at]).spec());
  }
  const std::string_view rule = has_any(groups, "rejected")
                                    ? "missed deadlines, then rejections, then mean makespan"
                                : misses_deadlines(groups) ? "missed deadlines and then by mean makespan"
                                                           : "mean makespan";
  const std::size_t pairs = groups.size() / wins.size();
  const std::string where =
      pairs == 1
          ? ""
          : fmt::format(", with no better one on {} of {} pairs of a workload and a machine", most, pairs);
  return fmt::format("By {}, {}{}.{}", rule, leaders_in_words(leaders, wins.size()), where, caveat);
}

/// A list of links, and then a section for each figure.
document chart_sections(std::vector<sweep_chart> charts) {
  return {"", [charts = std::move(charts)](detail::report_page& page) {
            std::vector<std::string> figures = collect(charts, &sweep_chart::figure);
            figures.erase(std::ranges::unique(figures).begin(), figures.end());
            page.add_contents(figures);
            for (std::size_t number = 0; const sweep_chart& each : charts) {
              if (each.parameter.empty()) {
                page.add_heading(each.figure, std::to_string(++number));
              } else {
                page.add_subheading(fmt::format("{} against {}", each.figure, each.parameter));
              }
              page.add_chart(each.drawn, std::filesystem::path(each.file_name).stem().string());
            }
          }};
}

}  // namespace

document sweep_report(const sweep_spec& spec, const sweep_results& results, bool has_plots) {
  const std::vector<sweep_group> groups = groups_of(spec, results);
  document findings;
  if (has_plots) {
    std::vector<sweep_chart> charts = charts_of(spec, groups);
    if (!misses_deadlines(groups))
      std::erase_if(charts,
                    [](const sweep_chart& each) { return each.file_name.starts_with("missed_deadlines"); });
    findings = chart_sections(std::move(charts));
  }
  findings += heading("Every mean makespan") + group_table(spec, groups);
  findings.set_answer(sweep_answer(spec, groups));
  return findings;
}

}  // namespace dovetail::cli
