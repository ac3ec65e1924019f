#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "charts/svg_page.hpp"

namespace dovetail::detail {
namespace {

constexpr double bar_height = 15;

std::optional<double> value_at(const bar_series& series, std::size_t row) {
  if (row >= series.values.size() || !std::isfinite(series.values[row].value_or(NAN))) return std::nullopt;
  return series.values[row];
}

std::vector<double> sorted_values(const bar_table& bars) {
  std::vector<double> values;
  for (const bar_series& series : bars.series) {
    for (std::size_t row = 0; row < bars.rows.size(); ++row) {
      if (const auto value = value_at(series, row)) values.push_back(*value);
    }
  }
  std::ranges::sort(values);
  return values;
}

/// It is logarithmic if a few values would flatten all others.
value_axis axis_of(const bar_table& bars, std::span<const double> sorted) {
  constexpr double most_over_median = 30;
  if (sorted.empty()) return {0, 0};
  const double least = std::min(sorted.front(), bars.mark ? bars.mark->value : sorted.front());
  const double most = std::max(sorted.back(), bars.mark ? bars.mark->value : sorted.back());
  if (least > 0 && most > most_over_median * sorted[sorted.size() / 2])
    return value_axis::logarithmic(least, most);
  return {std::min(least, 0.0), std::max(most, 0.0)};
}

class bar_drawing {
public:
  bar_drawing(svg_page& page, const bar_table& bars, std::span<const double> sorted)
      : page_(&page), bars_(&bars), axis_(axis_of(bars, sorted)), left_(page.left_beside(bars.rows)) {
    double widest = 0;
    for (const double value : sorted) widest = std::max(widest, width_of(value_label(value)));
    right_ = page.right() - widest - margin;
  }

  void draw() const {
    page_->add_paragraph(bars_->unit);
    if (axis_.is_logarithmic()) page_->add_paragraph("The axis is logarithmic.");
    std::vector<std::string> names;
    names.reserve(bars_->series.size());
    for (const bar_series& each : bars_->series) names.push_back(each.name);
    page_->add_legend(names, axis_.is_logarithmic() ? series_mark::dot : series_mark::bar);
    if (const auto& mark = bars_->mark) {
      page_->text(x_of(mark->value), page_->bottom() + line_height / 2,
                  fmt::format("{}, {}", mark->name, value_label(mark->value)), "middle");
      page_->advance(line_height);
    }
    const double top = page_->bottom();
    page_->advance(4);
    for (std::size_t row = 0; row < bars_->rows.size(); ++row) draw_row(row);
    if (const auto& mark = bars_->mark)
      page_->line(x_of(mark->value), top, x_of(mark->value), page_->bottom(), chart_colours.back(),
                  chart_dashes[1]);
    page_->add_axis(axis_, left_, right_, top);
  }

private:
  [[nodiscard]] double x_of(double value) const { return std::lerp(left_, right_, axis_.fraction_of(value)); }

  /// A row without values is left out.
  void draw_row(std::size_t row) const {
    const auto count = std::ranges::count_if(
        bars_->series, [&](const bar_series& each) { return value_at(each, row).has_value(); });
    if (count == 0) return;
    page_->add_row_label(bars_->rows[row], left_, bar_height * static_cast<double>(count) - 2);
    for (std::size_t series = 0; series < bars_->series.size(); ++series) {
      if (const auto value = value_at(bars_->series[series], row)) draw_value(series, *value);
    }
    page_->advance(7);
  }

  /// A bar's length would mean nothing on a logarithmic axis, so there it is a dot.
  void draw_value(std::size_t series, double value) const {
    const std::string named = fmt::format("{} ({})", value_label(value), bars_->series[series].name);
    const double middle = page_->bottom() + bar_height / 2 - 1;
    const double end = x_of(std::max(value, 0.0));
    if (axis_.is_logarithmic()) {
      page_->dot(end, middle, series, named);
    } else {
      const double start = x_of(std::min(value, 0.0));
      page_->bar(start, page_->bottom(), std::max(end - start, 1.0), bar_height - 2, colour_of(series),
                 named);
    }
    const bool shows_name = bars_->series.size() > 1 && end + 6 + width_of(named) <= page_->right();
    page_->text(end + 6, middle, shows_name ? named : value_label(value), "start");
    page_->advance(bar_height);
  }

  svg_page* page_;
  const bar_table* bars_;
  value_axis axis_;
  double left_;
  double right_ = 0;
};

}  // namespace

chart bar_chart(const bar_table& bars) {
  const std::vector<double> sorted = sorted_values(bars);
  return at_both_widths(bars.title, [&](svg_page& page) { bar_drawing(page, bars, sorted).draw(); });
}

}  // namespace dovetail::detail
