#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "charts/svg_page.hpp"
#include "dovetail/analysis/internal/charts.hpp"

namespace dovetail::detail {

std::string agreement_chart(const chart_panel& panel) {
  constexpr double left = 80;
  constexpr double top = 44;
  constexpr double side = 420;
  const auto decades = [](double value) { return std::log10(std::max(value, 1e-3)); };
  double least = HUGE_VAL;
  double most = -HUGE_VAL;
  for (const chart_series& series : panel.series) {
    for (const auto& [x, y] : series.points) {
      least = std::min({least, decades(x), decades(y.mean)});
      most = std::max({most, decades(x), decades(y.mean)});
    }
  }
  if (least > most) least = most = 0;
  least = std::floor(least);
  most = std::floor(most) + 1;
  const auto along = [&](double value) { return side * (decades(value) - least) / (most - least); };

  svg_page page;
  page.text(12, 18, panel.title, "start", true);
  for (long power = std::lround(least); power <= std::lround(most); ++power) {
    const double tick = std::pow(10, power);
    page.grid(left + along(tick), top, left + along(tick), top + side);
    page.grid(left, top + side - along(tick), left + side, top + side - along(tick));
    page.text(left + along(tick), top + side + 14, tick_label(tick), "middle");
    page.text(left - 8, top + side - along(tick), tick_label(tick), "end");
  }
  page.line(left, top + side, left + side, top, chart_colours.back(), chart_dashes[2]);
  for (std::size_t at = 0; at < panel.series.size(); ++at) {
    const chart_series& series = panel.series[at];
    const std::string_view colour = chart_colours.at(at % chart_colours.size());
    for (const auto& [x, y] : series.points) {
      page.dot(left + along(x), top + side - along(y.mean), colour,
               fmt::format("{}: {:.6g} against {:.6g}", series.name, y.mean, x), at);
    }
    const double legend = top + line_height * static_cast<double>(at);
    page.dot(left + side + 24, legend, colour, series.name, at);
    page.text(left + side + 36, legend, series.name, "start");
  }
  return page.document(top + side + 34);
}

}  // namespace dovetail::detail
