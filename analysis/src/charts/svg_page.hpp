#pragma once

// What all charts are drawn with.

#include <array>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "charts/value_axis.hpp"
#include "dovetail/analysis/internal/charts.hpp"

namespace dovetail::detail {

inline constexpr double margin = 8;
inline constexpr double line_height = 18;

/// Okabe and Ito's, which colour-blind readers can tell apart.
inline constexpr auto chart_colours = std::to_array<std::string_view>(
    {"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"});
inline constexpr auto chart_dashes = std::to_array<std::string_view>({"none", "7 4", "2 3"});

[[nodiscard]] inline std::string_view colour_of(std::size_t series) {
  return chart_colours.at(series % chart_colours.size());
}
[[nodiscard]] inline std::string_view dashes_of(std::size_t series) {
  return chart_dashes.at(series / chart_colours.size() % chart_dashes.size());
}

/// A generous guess, since the reader's font is not known.
[[nodiscard]] double width_of(std::string_view text);

enum class series_mark : std::uint8_t { bar, dot, line };

/// A picture of a fixed width that grows downward. It is black on white, and a report's style sheet recolours
/// it by the classes `paper` and `grid`.
class svg_page {
public:
  explicit svg_page(double width) : width_(width) {}

  [[nodiscard]] double right() const { return width_ - margin; }

  /// Where the next part goes.
  [[nodiscard]] double bottom() const { return bottom_; }
  void advance(double height) { bottom_ += height; }

  // These go at the bottom, in as many lines as they need.
  void add_paragraph(std::string_view words, bool is_bold = false);
  void add_legend(std::span<const std::string> names, series_mark mark);

  /// Labels a horizontal axis from `left` to `right` at the bottom, and draws its grid up to `top`.
  void add_axis(const value_axis& axis, double left, double right, double top);

  /// Where the plot begins beside these labels. If they are too long for that, they go above their rows.
  [[nodiscard]] double left_beside(std::span<const std::string> labels) const;
  /// Labels the row of that height that comes next.
  void add_row_label(std::string_view label, double left, double height);

  /// Text that would cross an edge of the picture is moved in.
  void text(double x, double y, std::string_view words, std::string_view anchor, bool is_bold = false);
  void line(double x1, double y1, double x2, double y2, std::string_view colour,
            std::string_view dashes = "none");
  void grid(double x1, double y1, double x2, double y2);
  void bar(double x, double y, double width, double height, std::string_view colour, std::string_view hint);

  /// Each series has a shape of its own, so that colour is not all that tells them apart.
  void dot(double x, double y, std::size_t series, std::string_view hint);

  [[nodiscard]] std::string document() const;

private:
  void add_lines(double left, std::string_view words, bool is_bold);

  double width_;
  double bottom_ = margin;
  std::string grid_;
  std::string body_;
};

/// Calls `draw` for each of a chart's two widths, on a page that has the title already.
[[nodiscard]] chart at_both_widths(std::string_view title, const std::function<void(svg_page&)>& draw);

}  // namespace dovetail::detail
