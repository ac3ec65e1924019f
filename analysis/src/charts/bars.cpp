#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "charts/svg_page.hpp"
#include "dovetail/analysis/internal/charts.hpp"

namespace dovetail::detail {
namespace {

constexpr double bar_height = 15;

std::optional<double> value_at(const bar_series& series, std::size_t row) {
  if (row >= series.values.size() || !std::isfinite(series.values[row].value_or(NAN))) return std::nullopt;
  return series.values[row];
}

/// It leaves out the few values that would flatten all others.
value_axis axis_of(const bar_table& bars) {
  constexpr double most_over_median = 30;
  std::vector<double> values;
  for (const bar_series& series : bars.series) {
    for (std::size_t row = 0; row < bars.rows.size(); ++row) {
      if (const auto value = value_at(series, row)) values.push_back(*value);
    }
  }
  if (values.empty()) return {0, 0};
  std::ranges::sort(values);
  const double middle = values[values.size() / 2];
  std::erase_if(values, [&](double each) { return middle > 0 && each > most_over_median * middle; });
  return {std::min(values.front(), 0.0), std::max(values.back(), 0.0)};
}

}  // namespace

std::string bar_chart(const bar_table& bars) {
  constexpr double top = 54;
  double left = 0;
  for (const std::string& row : bars.rows) left = std::max(left, 24 + width_of(row));
  const value_axis axis = axis_of(bars);
  const auto x_of = [&](double value) { return left + plot_width * std::min(axis.fraction_of(value), 1.05); };

  std::vector<double> tops{top};
  for (std::size_t row = 0; row < bars.rows.size(); ++row) {
    const auto count = std::ranges::count_if(
        bars.series, [&](const bar_series& each) { return value_at(each, row).has_value(); });
    tops.push_back(tops.back() + bar_height * std::max(static_cast<double>(count), 1.0) + 7);
  }

  svg_page page;
  page.text(12, 18, bars.title, "start", true);
  for (const double tick : axis.ticks()) {
    page.grid(x_of(tick), top - 6, x_of(tick), tops.back());
    page.text(x_of(tick), tops.back() + 12, tick_label(tick), "middle");
  }
  for (std::size_t row = 0; row < bars.rows.size(); ++row) {
    page.text(left - 10, (tops[row] + tops[row + 1] - 7) / 2, bars.rows[row], "end");
    double y = tops[row];
    for (std::size_t at = 0; at < bars.series.size(); ++at) {
      const std::optional<double> value = value_at(bars.series[at], row);
      if (!value) continue;
      const std::string label =
          fmt::format("{:.5g}{}{}", *value, bars.series.size() > 1 ? "  " + bars.series[at].name : "",
                      axis.fraction_of(*value) > 1.05 ? " (cut short)" : "");
      const double start = x_of(std::min(*value, 0.0));
      const double end = x_of(std::max(*value, 0.0));
      page.bar(start, y, std::max(end - start, 1.0), bar_height - 2,
               chart_colours.at(at % chart_colours.size()), label);
      page.text(end + 6, y + bar_height / 2 - 1, label, "start");
      y += bar_height;
    }
  }
  if (bars.mark) {
    page.line(x_of(bars.mark->value), top - 8, x_of(bars.mark->value), tops.back(), chart_colours.back(),
              chart_dashes[1]);
    page.text(x_of(bars.mark->value), top - 17, fmt::format("{}, {:.5g}", bars.mark->name, bars.mark->value),
              "middle");
  }
  return page.document(tops.back() + 30);
}

}  // namespace dovetail::detail
