#pragma once

// Charts as SVG.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dovetail/analysis/internal/statistics.hpp"

namespace dovetail::detail {

/// Two whole SVG documents with the same content.
struct chart {
  std::string svg;
  std::string narrow_svg;  ///< Laid out for a phone.
};

struct chart_point {
  double x = 0;
  estimate y;
};

struct chart_series {
  std::string name;
  std::vector<chart_point> points;  ///< By rising x.
};

struct chart_panel {
  std::string title;
  std::vector<chart_series> series;

  [[nodiscard]] std::vector<std::string> series_names() const;
};

/// A row for each series, which has one point or none. Each panel has its own axis.
[[nodiscard]] chart interval_chart(std::span<const chart_panel> panels, std::string_view value_title);

/// A line for each series. The x axis is logarithmic where its values span a factor of 16 or more.
[[nodiscard]] chart line_chart(std::span<const chart_panel> panels, std::string_view x_title,
                               std::string_view y_title);

/// A dot for each point, on two logarithmic axes with the same range. Where y is x, it lies on the diagonal.
[[nodiscard]] chart agreement_chart(const chart_panel& panel);

struct bar_series {
  std::string name;
  std::vector<std::optional<double>> values;  ///< By row.
};

struct named_value {
  std::string name;
  double value = 0;
};

struct bar_table {
  std::string title;
  std::vector<std::string> rows;
  std::vector<bar_series> series;
  std::optional<named_value> mark;  ///< A line across all rows.
  std::string unit;                 ///< Of all values, unless the title has it.
};

[[nodiscard]] chart bar_chart(const bar_table& bars);

}  // namespace dovetail::detail
