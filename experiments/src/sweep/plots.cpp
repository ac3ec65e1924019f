#include <algorithm>
#include <cctype>
#include <set>

#include <fmt/core.h>

#include "dovetail/analysis/internal/charts.hpp"
#include "dovetail/experiments/internal/collect.hpp"
#include "dovetail/experiments/sweep_views.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "experiments/src/sweep/combinations.hpp"

namespace dovetail::experiments {
namespace {

using detail::chart_panel;
using detail::chart_series;

/// A parameter of the workloads or of the policies.
struct swept_axis {
  bool is_of_policy = false;
  std::string key;

  [[nodiscard]] std::string title() const { return (is_of_policy ? "policy." : "workload.") + key; }
  friend auto operator<=>(const swept_axis&, const swept_axis&) = default;
};

std::string without_setting(variant_name name, std::string_view key) {
  std::erase_if(name.settings, [&](const auto& setting) { return setting.first == key; });
  return name.spec();
}

/// Those along which some variant takes three numbers or more, with all else the same.
std::set<swept_axis> axes_of(const sweep_spec& spec) {
  std::map<std::pair<swept_axis, std::string>, std::set<double>> values;
  const auto note = [&](const variant_name& name, bool is_of_policy) {
    for (const auto& [key, value] : name.settings) {
      if (const auto number = number_in(value))
        values[{{is_of_policy, key}, without_setting(name, key)}].insert(*number);
    }
  };
  for (const swept_workload& each : spec.workloads) note(each.name, false);
  for (const variant_name& each : spec.policies) note(each, true);
  std::set<swept_axis> axes;
  for (const auto& [line, numbers] : values) {
    if (numbers.size() >= 3) axes.insert(line.first);
  }
  return axes;
}

/// Keeps panels and series in the order in which they first came.
class panel_list {
public:
  chart_series& series(const std::string& workload_name, const sweep_case& one, const std::string& name) {
    const std::string title = fmt::format("{} on {}", workload_name, one.place->name.base);
    const auto [panel_at, is_new_panel] = panel_at_.try_emplace(title, panels.size());
    if (is_new_panel) panels.push_back({title});
    std::vector<chart_series>& all = panels[panel_at->second].series;
    const auto [series_at, is_new_series] = series_at_.try_emplace({title, name}, all.size());
    if (is_new_series) all.push_back({name});
    return all[series_at->second];
  }

  std::vector<chart_panel> panels;

private:
  std::map<std::string, std::size_t> panel_at_;
  std::map<std::pair<std::string, std::string>, std::size_t> series_at_;
};

std::string plot_of_all(const sweep_spec& spec, std::span<const sweep_group> groups, std::size_t figure) {
  panel_list list;
  for (const sweep_group& group : groups) {
    chart_series& row =
        list.series(spec[group.first_case].work->name.spec(), spec[group.first_case], label_of(group, spec));
    if (group.ok > 0) row.points.push_back({.y = group.figures[figure]});
  }
  return detail::interval_chart(list.panels, figure_names.at(figure));
}

std::string plot_against(const sweep_spec& spec, const swept_axis& axis, std::span<const sweep_group> groups,
                         std::size_t figure) {
  panel_list list;
  std::string x_title = axis.title();
  for (const sweep_group& group : groups) {
    const variant_name& work = spec[group.first_case].work->name;
    const variant_name& policy = *spec[group.first_case].policy;
    const std::string_view value = (axis.is_of_policy ? policy : work).value_of(axis.key);
    const auto x = number_in(value);
    if (!x || group.ok < spec.seeds.size()) continue;  // A mean over other seeds would bend the line.
    if (detail::is_time_unit(detail::unit_of(value))) x_title = axis.title() + " (us)";
    auto& points =
        list.series(without_setting(work, axis.is_of_policy ? "" : axis.key), spec[group.first_case],
                    without_setting(policy, axis.is_of_policy ? axis.key : ""))
            .points;
    points.insert(std::ranges::upper_bound(points, *x, {}, &detail::chart_point::x),
                  {*x, group.figures[figure]});
  }
  return detail::line_chart(list.panels, x_title, figure_names.at(figure));
}

struct plot_file {
  std::string name;
  std::size_t figure = 0;
  std::optional<swept_axis> axis;  ///< Unset for the plot of all groups.
};

std::vector<plot_file> plot_files(const sweep_spec& spec) {
  std::vector<plot_file> files;
  const std::set<swept_axis> axes = axes_of(spec);
  for (std::size_t figure = 0; figure < figures_shown(spec); ++figure) {
    const std::string_view name = figure_names.at(figure);
    if (name == "lower_bound_us") continue;
    files.push_back({fmt::format("{}.svg", name), figure});
    for (const swept_axis& axis : axes) {
      std::string title = axis.title();  // A plug-in names its own parameters.
      std::ranges::replace_if(title, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '-');
      files.push_back({fmt::format("{}-by-{}.svg", name, title), figure, axis});
    }
  }
  return files;
}

}  // namespace

std::vector<std::string> plot_names(const sweep_spec& spec) {
  return collect(plot_files(spec), &plot_file::name);
}

std::map<std::string, std::string> plots_of(const sweep_spec& spec, std::span<const sweep_group> groups) {
  std::map<std::string, std::string> plots;
  for (const auto& [name, figure, axis] : plot_files(spec))
    plots[name] = axis ? plot_against(spec, *axis, groups, figure) : plot_of_all(spec, groups, figure);
  return plots;
}

}  // namespace dovetail::experiments
