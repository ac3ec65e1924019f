#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/core.h>

#include "charts/svg_page.hpp"
#include "dovetail/analysis/internal/charts.hpp"

namespace dovetail::detail {
namespace {

value_axis axis_of(const chart_panel& panel) {
  double least = HUGE_VAL;
  double most = -HUGE_VAL;
  for (const chart_series& series : panel.series) {
    for (const auto& [x, value] : series.points) {
      least = std::min(least, value.mean - value.margin.value_or(0));
      most = std::max(most, value.mean + value.margin.value_or(0));
    }
  }
  return least > most ? value_axis(0, 0) : value_axis(least, most);
}

std::string hint_for(const estimate& value) {
  return fmt::format("{:.6g}{}", value.mean, value.margin ? fmt::format(" ± {:.3g}", *value.margin) : "");
}

/// Where all values are whole multiples of 2^20, as sizes often are, this gives "80Mi" and not "83.8861M".
std::string x_label(double x, bool is_binary) {
  if (!is_binary || x == 0) return tick_label(x);
  return std::fmod(x, 0x1p30) == 0 ? fmt::format("{:.6g}Gi", x / 0x1p30)
                                   : fmt::format("{:.6g}Mi", x / 0x1p20);
}

/// Gives the height that it took.
double draw_lines(svg_page& page, const chart_panel& panel, std::string_view x_title, double top) {
  constexpr double left = 80;
  constexpr double height = 260;
  std::set<double> xs;
  for (const chart_series& series : panel.series) {
    for (const chart_point& point : series.points) xs.insert(point.x);
  }
  if (xs.empty()) return 0;
  const auto scaled = [&](double x) {
    return *xs.begin() > 0 && *xs.rbegin() >= 16 * *xs.begin() ? std::log(x) : x;
  };
  const double span = std::max(scaled(*xs.rbegin()) - scaled(*xs.begin()), 1e-300);
  const auto x_of = [&](double x) {
    return left + 15 + (plot_width - 30) * (scaled(x) - scaled(*xs.begin())) / span;
  };
  const value_axis axis = axis_of(panel);
  const auto y_of = [&](double value) { return top + height * (1 - axis.fraction_of(value)); };

  for (const double tick : axis.ticks()) {
    page.grid(left, y_of(tick), left + plot_width, y_of(tick));
    page.text(left - 8, y_of(tick), tick_label(tick), "end");
  }
  double free_from = 0;
  const bool is_binary = std::ranges::all_of(xs, [](double x) { return std::fmod(x, 0x1p20) == 0; });
  for (const double x : xs) {
    const std::string label = x_label(x, is_binary);
    if (x_of(x) - width_of(label) / 2 < free_from) continue;
    page.text(x_of(x), top + height + 14, label, "middle");
    free_from = x_of(x) + width_of(label) / 2 + letter_width;
  }
  page.text(left + plot_width / 2, top + height + 34, x_title, "middle");

  double legend = top;
  for (std::size_t at = 0; at < panel.series.size(); ++at, legend += line_height) {
    const std::string_view colour = chart_colours.at(at % chart_colours.size());
    const std::string_view dashes = chart_dashes.at(at / chart_colours.size() % chart_dashes.size());
    const chart_point* before = nullptr;
    for (const chart_point& point : panel.series[at].points) {
      const double margin = point.y.margin.value_or(0);
      if (before != nullptr)
        page.line(x_of(before->x), y_of(before->y.mean), x_of(point.x), y_of(point.y.mean), colour, dashes);
      page.line(x_of(point.x), y_of(point.y.mean - margin), x_of(point.x), y_of(point.y.mean + margin),
                colour);
      page.dot(x_of(point.x), y_of(point.y.mean), colour, hint_for(point.y));
      before = &point;
    }
    page.line(left + plot_width + 16, legend, left + plot_width + 44, legend, colour, dashes);
    page.text(left + plot_width + 50, legend, panel.series[at].name, "start");
  }
  return std::max(height + 44, legend - top);
}

double draw_rows(svg_page& page, const chart_panel& panel, double left, double top) {
  const value_axis axis = axis_of(panel);
  const auto x_of = [&](double value) { return left + plot_width * axis.fraction_of(value); };
  const double bottom = top + line_height * (static_cast<double>(panel.series.size()) - 0.5);
  for (const double tick : axis.ticks()) {
    page.grid(x_of(tick), top - line_height / 2, x_of(tick), bottom);
    page.text(x_of(tick), bottom + 12, tick_label(tick), "middle");
  }
  double y = top;
  for (const chart_series& series : panel.series) {
    page.text(left - 12, y, series.name, "end");
    if (series.points.empty()) page.text(left + 8, y, "no result", "start");
    for (const auto& [x, value] : series.points) {
      const double margin = value.margin.value_or(0);
      page.line(x_of(value.mean - margin), y, x_of(value.mean + margin), y, chart_colours[0]);
      page.dot(x_of(value.mean), y, chart_colours[0], hint_for(value));
    }
    y += line_height;
  }
  return bottom + line_height - top;
}

template <typename Draw>
std::string stacked(std::span<const chart_panel> panels, std::string_view title, Draw draw_panel) {
  svg_page page;
  const bool has_intervals = std::ranges::any_of(panels, [](const chart_panel& panel) {
    return std::ranges::any_of(panel.series, [](const chart_series& series) {
      return std::ranges::any_of(series.points,
                                 [](const chart_point& point) { return point.y.margin.has_value(); });
    });
  });
  page.text(12, 18, fmt::format("{}{}", title, has_intervals ? ": mean, and its 95% interval" : ""), "start",
            true);
  double top = 50;
  for (const chart_panel& panel : panels) {
    page.text(12, top, panel.title, "start", true);
    top += 26;
    top += draw_panel(page, panel, top) + 22;
  }
  return page.document(top);
}

}  // namespace

std::string interval_chart(std::span<const chart_panel> panels, std::string_view value_title) {
  double left = 0;
  for (const chart_panel& panel : panels) {
    for (const chart_series& series : panel.series) left = std::max(left, 36 + width_of(series.name));
  }
  return stacked(panels, value_title, [&](svg_page& page, const chart_panel& panel, double top) {
    return draw_rows(page, panel, left, top);
  });
}

std::string line_chart(std::span<const chart_panel> panels, std::string_view x_title,
                       std::string_view y_title) {
  return stacked(panels, y_title, [&](svg_page& page, const chart_panel& panel, double top) {
    return draw_lines(page, panel, x_title, top);
  });
}

}  // namespace dovetail::detail
