#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "charts/svg_page.hpp"

namespace dovetail::detail {
namespace {

constexpr double least_plotted = 1e-3;

value_axis common_axis(const chart_panel& panel) {
  double least = HUGE_VAL;
  double most = least_plotted;
  for (const chart_series& series : panel.series) {
    for (const auto& [x, y] : series.points) {
      least = std::min({least, x, y.mean});
      most = std::max({most, x, y.mean});
    }
  }
  return value_axis::logarithmic(std::clamp(least, least_plotted, most), most);
}

}  // namespace

chart agreement_chart(const chart_panel& panel) {
  const value_axis axis = common_axis(panel);
  return at_both_widths(panel.title, [&](svg_page& page) {
    constexpr double left = 64;
    const double side = std::min(420.0, page.right() - left - 2 * margin);
    const auto along = [&](double value) { return side * axis.fraction_of(std::max(value, least_plotted)); };
    page.add_legend(panel.series_names(), series_mark::dot);
    page.advance(margin + side);
    const double bottom = page.bottom();
    for (const double tick : axis.ticks()) {
      page.grid(left, bottom - along(tick), left + side, bottom - along(tick));
      page.text(left - margin, bottom - along(tick), tick_label(tick), "end");
    }
    page.line(left, bottom, left + side, bottom - side, chart_colours.back(), chart_dashes[2]);
    for (std::size_t at = 0; at < panel.series.size(); ++at) {
      for (const auto& [x, y] : panel.series[at].points) {
        page.dot(
            left + along(x), bottom - along(y.mean), at,
            fmt::format("{}: {} against {}", panel.series[at].name, value_label(y.mean), value_label(x)));
      }
    }
    page.add_axis(axis, left, left + side, bottom - side);
  });
}

}  // namespace dovetail::detail
