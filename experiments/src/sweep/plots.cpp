#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

#include <fmt/core.h>

#include "dovetail/experiments/internal/collect.hpp"
#include "dovetail/experiments/internal/sweep_charts.hpp"
#include "dovetail/experiments/sweep_views.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "experiments/src/sweep/combinations.hpp"

namespace dovetail::experiments {
namespace {

using detail::chart_panel;
using detail::chart_series;

struct plotted_figure {
  std::string_view name;
  std::string_view words;
  std::string_view unit;

  [[nodiscard]] std::string with_unit() const {
    return unit.empty() ? std::string(words) : fmt::format("{}, in {}", words, unit);
  }
  /// A latency is missing if every task was rejected under one of the seeds.
  [[nodiscard]] bool is_in(const sweep_group& group) const {
    return group.ok > 0 && !std::isnan(in(group).mean);
  }
  [[nodiscard]] const estimate& in(const sweep_group& group) const {
    return group.figures.at(figure_number(name));
  }
};

constexpr auto plotted_figures = std::to_array<plotted_figure>({
    {"makespan_us", "Makespan", "us"},
    {"latency_mean_us", "Mean latency", "us"},
    {"latency_p99_us", "Latency at the 99th percentile", "us"},
    {"missed_deadlines", "Missed deadlines", ""},
    {"throughput_per_s", "Throughput", "tasks a second"},
    {"peak_memory_bytes", "Peak memory", "bytes"},
    {"planning_us", "Planning time", "us"},
});

enum class axis_owner : std::uint8_t { workload, machine, policy };

/// A parameter of the workloads, the machines or the policies.
struct swept_axis {
  axis_owner owner = axis_owner::workload;
  std::string key;

  [[nodiscard]] std::string title() const {
    static constexpr std::array prefixes{"workload.", "machine.", "policy."};
    return prefixes.at(static_cast<std::size_t>(owner)) + key;
  }
  friend auto operator<=>(const swept_axis&, const swept_axis&) = default;
};

const variant_name& name_in(const sweep_case& one, axis_owner owner) {
  if (owner == axis_owner::policy) return *one.policy;
  return owner == axis_owner::machine ? one.place->name : one.work->name;
}

std::string without_setting(variant_name name, std::string_view key) {
  std::erase_if(name.settings, [&](const auto& setting) { return setting.first == key; });
  return name.spec();
}

/// Those along which some variant takes three numbers or more, with all else the same.
std::set<swept_axis> axes_of(const sweep_spec& spec) {
  std::map<std::pair<swept_axis, std::string>, std::set<double>> values;
  const auto note = [&](const variant_name& name, axis_owner owner) {
    for (const auto& [key, value] : name.settings) {
      if (const auto number = number_in(value))
        values[{{owner, key}, without_setting(name, key)}].insert(*number);
    }
  };
  for (const swept_workload& each : spec.workloads) note(each.name, axis_owner::workload);
  for (const auto& each : spec.machines) note(each.name, axis_owner::machine);
  for (const variant_name& each : spec.policies) note(each, axis_owner::policy);
  std::set<swept_axis> axes;
  for (const auto& [line, numbers] : values) {
    if (numbers.size() >= 3) axes.insert(line.first);
  }
  return axes;
}

/// Keeps panels and series in the order in which they first came.
class panel_list {
public:
  chart_series& series(const std::string& workload_name, const std::string& machine_name,
                       const std::string& name) {
    const std::string title = fmt::format("{} on {}", workload_name, machine_name);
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

detail::chart plot_of_all(const sweep_spec& spec, std::span<const sweep_group> groups,
                          const plotted_figure& figure) {
  panel_list list;
  for (const sweep_group& group : groups) {
    chart_series& row = list.series(spec.shortened(spec[group.first_case].work->name).spec(),
                                    spec[group.first_case].place->name.spec(), label_of(group, spec));
    if (figure.is_in(group)) row.points.push_back({.y = figure.in(group)});
  }
  return detail::interval_chart(list.panels, figure.with_unit());
}

detail::chart plot_against(const sweep_spec& spec, const swept_axis& axis,
                           std::span<const sweep_group> groups, const plotted_figure& figure) {
  panel_list list;
  std::string x_title = axis.title();
  for (const sweep_group& group : groups) {
    const sweep_case one = spec[group.first_case];
    const auto label = [&](axis_owner owner) {
      const variant_name& name = name_in(one, owner);
      return without_setting(spec.shortened(name), owner == axis.owner ? axis.key : "");
    };
    const std::string_view value = name_in(one, axis.owner).value_of(axis.key);
    const auto x = number_in(value);
    if (!x || group.ok < spec.seeds.size()) continue;  // A mean over other seeds would bend the line.
    if (!figure.is_in(group)) continue;
    if (detail::is_time_unit(detail::unit_of(value))) x_title = axis.title() + " (us)";
    if (detail::is_size_unit(detail::unit_of(value))) x_title = axis.title() + " (bytes)";
    auto& points =
        list.series(label(axis_owner::workload), label(axis_owner::machine), label(axis_owner::policy))
            .points;
    points.insert(std::ranges::upper_bound(points, *x, {}, &detail::chart_point::x), {*x, figure.in(group)});
  }
  return detail::line_chart(list.panels, x_title, figure.with_unit());
}

struct plot_file {
  std::string name;
  plotted_figure figure;
  std::optional<swept_axis> axis;  ///< Unset for the plot of all groups.
};

std::vector<plot_file> plot_files(const sweep_spec& spec) {
  std::vector<plot_file> files;
  const std::set<swept_axis> axes = axes_of(spec);
  for (const plotted_figure& figure : plotted_figures) {
    if (figure_number(figure.name) >= figures_shown(spec)) continue;
    files.push_back({fmt::format("{}.svg", figure.name), figure});
    for (const swept_axis& axis : axes) {
      std::string title = axis.title();  // A plug-in names its own parameters.
      std::ranges::replace_if(title, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '-');
      files.push_back({fmt::format("{}-by-{}.svg", figure.name, title), figure, axis});
    }
  }
  return files;
}

}  // namespace

std::vector<std::string> plot_names(const sweep_spec& spec) {
  return collect(plot_files(spec), &plot_file::name);
}

std::vector<sweep_chart> charts_of(const sweep_spec& spec, std::span<const sweep_group> groups) {
  return collect(plot_files(spec), [&](const plot_file& file) {
    const auto& [name, figure, axis] = file;
    return sweep_chart{name, std::string(figure.words), axis ? axis->title() : "",
                       axis ? plot_against(spec, *axis, groups, figure) : plot_of_all(spec, groups, figure)};
  });
}

std::map<std::string, std::string> plots_of(const sweep_spec& spec, std::span<const sweep_group> groups) {
  std::map<std::string, std::string> plots;
  for (sweep_chart& each : charts_of(spec, groups)) plots[each.file_name] = std::move(each.drawn.svg);
  return plots;
}

}  // namespace dovetail::experiments
