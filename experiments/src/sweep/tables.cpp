#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "dovetail/experiments/sweep_views.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::experiments {
namespace {

bool starts_as_formula(std::string_view text) {
  static constexpr auto starts =
      std::to_array<std::string_view>({"=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20"});
  text = detail::trim(text);
  while (text.starts_with('"')) text = detail::trim(text.substr(1));
  return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

bool is_plain_number(const std::string& text) {
  double number = 0;
  const char* end = text.data() + text.size();
  return std::from_chars(text.data(), end, number).ptr == end && std::isfinite(number);
}

/// A spreadsheet would run text that starts like a formula, so that gets an apostrophe. Where semicolons
/// separate, it starts a cell after each of them, whatever the quotes say.
std::string csv_cell(std::string_view text) {
  const std::string shown = detail::printable(text);
  std::string cell;
  for (const std::string_view part : detail::split(shown, ';'))
    cell.append(starts_as_formula(part) && !is_plain_number(shown) ? "'" : "").append(part).append(";");
  cell.pop_back();
  if (cell.find_first_of(",;\"") == std::string::npos) return cell;
  return fmt::format("\"{}\"", fmt::join(detail::split(cell, '"'), "\"\""));
}

/// The cells that say which case a row is about: a column for each parameter that any variant has.
class naming_columns {
public:
  explicit naming_columns(const sweep_spec& spec) {
    for (const swept_workload& each : spec.workloads) add_keys(each.name, workload_keys_);
    for (const auto& each : spec.machines) add_keys(each.name, machine_keys_);
    for (const variant_name& each : spec.policies) add_keys(each, policy_keys_);
  }

  [[nodiscard]] std::string header() const {
    std::string text = "workload";
    for (const std::string& key : workload_keys_) text += ',' + csv_cell("workload." + key);
    text += ",machine";
    for (const std::string& key : machine_keys_) text += ',' + csv_cell("machine." + key);
    text += ",policy";
    for (const std::string& key : policy_keys_) text += ',' + csv_cell("policy." + key);
    return text;
  }

  [[nodiscard]] std::string cells_for(const sweep_case& one) const {
    return fmt::format("{},{},{}", cells_for(one.work->name, workload_keys_),
                       cells_for(one.place->name, machine_keys_), cells_for(*one.policy, policy_keys_));
  }

private:
  static void add_keys(const variant_name& name, std::vector<std::string>& keys) {
    for (const auto& [key, value] : name.settings) {
      if (std::ranges::count(keys, key) == 0) keys.push_back(key);
    }
  }

  static std::string cells_for(const variant_name& name, const std::vector<std::string>& keys) {
    std::string text = csv_cell(name.base);
    for (const std::string& key : keys) text += ',' + csv_cell(name.value_of(key));
    return text;
  }

  std::vector<std::string> workload_keys_;
  std::vector<std::string> machine_keys_;
  std::vector<std::string> policy_keys_;
};

std::set<std::string> class_figure_names(const sweep_results& results) {
  std::set<std::string> names;
  for (const auto& [number, result] : results) {
    for (const auto& [name, value] : result.class_figures) names.insert(name);
  }
  return names;
}

std::string figure_cell(double value) { return std::isnan(value) ? "" : fmt::format("{}", value); }

/// The mean, and the two ends of its interval.
std::string estimate_cells(const estimate& figure) {
  const auto [mean, margin] = figure;
  if (std::isnan(mean)) return ",,";
  return margin ? fmt::format("{:.10g},{:.10g},{:.10g}", mean, mean - *margin, mean + *margin)
                : fmt::format("{:.10g},,", mean);
}

}  // namespace

std::string label_of(const sweep_group& group, const sweep_spec& spec) {
  const std::string policy = spec.shortened(*spec[group.first_case].policy).spec();
  return group.ok == spec.seeds.size()
             ? policy
             : fmt::format("{} (only {} of {} seeds)", policy, group.ok, spec.seeds.size());
}

std::size_t figures_shown(const sweep_spec& spec) {
  return figure_names.size() - (spec.times_planning ? 0 : 1);
}

std::string results_csv(const sweep_spec& spec, const sweep_results& results) {
  const naming_columns names(spec);
  const std::size_t shown = figures_shown(spec);
  const std::set<std::string> of_classes = class_figure_names(results);
  std::string text = fmt::format("case,{},seed,status,{}", names.header(),
                                 fmt::join(std::span(figure_names).first(shown), ","));
  for (const std::string& name : of_classes) text += ',' + csv_cell(name);
  text += ",message\n";
  for (const auto& [number, result] : results) {
    std::string figures;
    for (const double each : std::span(result.figures).first(shown))
      figures += ',' + (result.status == case_status::ok ? figure_cell(each) : "");
    for (const std::string& name : of_classes) {
      const auto found = result.class_figures.find(name);
      figures += ',' + (found == result.class_figures.end() ? "" : figure_cell(found->second));
    }
    text += fmt::format("{},{},{},{}{},{}\n", number, names.cells_for(spec[number]), spec[number].seed,
                        case_status_names.at(static_cast<std::size_t>(result.status)), figures,
                        csv_cell(result.message));
  }
  return text;
}

std::string summary_csv(const sweep_spec& spec, std::span<const sweep_group> groups) {
  const naming_columns names(spec);
  std::string text = names.header() + ",figure,cases,ok,mean,low_95,high_95\n";
  for (const sweep_group& group : groups) {
    const auto add_row = [&](std::string_view figure, std::size_t ok, std::string_view cells) {
      text += fmt::format("{},{},{},{},{}\n", names.cells_for(spec[group.first_case]), csv_cell(figure),
                          spec.seeds.size(), ok, cells);
    };
    for (std::size_t at = 0; at < figures_shown(spec); ++at)
      add_row(figure_names.at(at), group.ok, group.ok == 0 ? ",," : estimate_cells(group.figures[at]));
    for (const auto& [name, own] : group.class_figures) add_row(name, own.cases, estimate_cells(own.mean));
  }
  return text;
}

}  // namespace dovetail::experiments
