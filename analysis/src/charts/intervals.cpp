#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/core.h>

#include "charts/svg_page.hpp"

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
  return value_label(value.mean) + (value.margin ? " ± " + value_label(*value.margin) : "");
}

/// Where all values are whole multiples of 2^20, as sizes often are, this gives "80Mi" and not "83.8861M".
std::string x_label(double x, bool is_binary) {
  if (!is_binary || x == 0) return tick_label(x);
  return std::fmod(x, 0x1p30) == 0 ? fmt::format("{:.6g}Gi", x / 0x1p30)
                                   : fmt::format("{:.6g}Mi", x / 0x1p20);
}

void draw_lines(svg_page& page, const chart_panel& panel, std::string_view x_title) {
  constexpr double left = 64;
  constexpr double height = 240;
  std::set<double> xs;
  for (const chart_series& series : panel.series) {
    for (const chart_point& point : series.points) xs.insert(point.x);
  }
  if (xs.empty()) return;
  page.add_legend(panel.series_names(), series_mark::line);
  page.advance(height + margin);
  const double bottom = page.bottom();
  const auto scaled = [&](double x) {
    return *xs.begin() > 0 && *xs.rbegin() >= 16 * *xs.begin() ? std::log(x) : x;
  };
  const double span = std::max(scaled(*xs.rbegin()) - scaled(*xs.begin()), 1e-300);
  const auto x_of = [&](double x) {
    return std::lerp(left + 15, page.right() - 15, (scaled(x) - scaled(*xs.begin())) / span);
  };
  const value_axis axis = axis_of(panel);
  const auto y_of = [&](double value) { return bottom - height * axis.fraction_of(value); };

  for (const double tick : axis.ticks()) {
    page.grid(left, y_of(tick), page.right(), y_of(tick));
    page.text(left - margin, y_of(tick), tick_label(tick), "end");
  }
  double free_from = 0;
  const bool is_binary = std::ranges::all_of(xs, [](double x) { return std::fmod(x, 0x1p20) == 0; });
  for (const double x : xs) {
    const std::string label = x_label(x, is_binary);
    if (x_of(x) - width_of(label) / 2 < free_from) continue;
    page.text(x_of(x), bottom + 14, label, "middle");
    free_from = x_of(x) + width_of(label) / 2 + margin;
  }
  page.text((left + page.right()) / 2, bottom + 32, x_title, "middle");
  page.advance(44);

  for (std::size_t at = 0; at < panel.series.size(); ++at) {
    const chart_point* before = nullptr;
    for (const chart_point& point : panel.series[at].points) {
      const double x = x_of(point.x);
      const double spread = point.y.margin.value_or(0);
      if (before != nullptr)
        page.line(x_of(before->x), y_of(before->y.mean), x, y_of(point.y.mean), colour_of(at), dashes_of(at));
      page.line(x, y_of(point.y.mean - spread), x, y_of(point.y.mean + spread), colour_of(at));
      page.dot(x, y_of(point.y.mean), at, hint_for(point.y));
      before = &point;
    }
  }
}

void draw_rows(svg_page& page, const chart_panel& panel) {
  const double left = page.left_beside(panel.series_names());
  const value_axis axis = axis_of(panel);
  const double right = page.right() - 2 * margin;
  const auto x_of = [&](double value) { return std::lerp(left, right, axis.fraction_of(value)); };
  const double top = page.bottom();
  for (const chart_series& series : panel.series) {
    page.add_row_label(series.name, left, line_height);
    const double y = page.bottom() + line_height / 2;
    if (series.points.empty()) page.text(left + margin, y, "no result", "start");
    for (const auto& [x, value] : series.points) {
      const double spread = value.margin.value_or(0);
      page.line(x_of(value.mean - spread), y, x_of(value.mean + spread), y, colour_of(0));
      page.dot(x_of(value.mean), y, 0, hint_for(value));
    }
    page.advance(line_height + 2);
  }
  page.add_axis(axis, left, right, top);
}

template <typename Draw>
chart stacked(std::span<const chart_panel> panels, std::string_view title, Draw draw_panel) {
  const bool has_intervals = std::ranges::any_of(panels, [](const chart_panel& panel) {
    return std::ranges::any_of(panel.series, [](const chart_series& series) {
      return std::ranges::any_of(series.points,
                                 [](const chart_point& point) { return point.y.margin.has_value(); });
    });
  });
  const std::string whole_title =
      fmt::format("{}{}", title, has_intervals ? ": mean, and its 95% interval" : "");
  return at_both_widths(whole_title, [&](svg_page& page) {
    for (const chart_panel& panel : panels) {
      page.add_paragraph(panel.title, true);
      page.advance(4);
      draw_panel(page, panel);
      page.advance(margin);
    }
  });
}

}  // namespace

std::vector<std::string> chart_panel::series_names() const {
  std::vector<std::string> names(series.size());
  std::ranges::transform(series, names.begin(), &chart_series::name);
  return names;
}

chart interval_chart(std::span<const chart_panel> panels, std::string_view value_title) {
  return stacked(panels, value_title, draw_rows);
}

chart line_chart(std::span<const chart_panel> panels, std::string_view x_title, std::string_view y_title) {
  return stacked(panels, y_title,
                 [&](svg_page& page, const chart_panel& panel) { draw_lines(page, panel, x_title); });
}

}  // namespace dovetail::detail
