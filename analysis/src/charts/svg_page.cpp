#include "charts/svg_page.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {

double round_step(double rough) {
  const double power = std::pow(10, std::floor(std::log10(rough)));
  for (const double factor : {1, 2, 5}) {
    if (rough <= factor * power) return factor * power;
  }
  return 10 * power;
}

double width_of(std::string_view text) { return letter_width * static_cast<double>(printable(text).size()); }

std::string tick_label(double value) {
  const double size = std::abs(value);
  if (size >= 1e9) return fmt::format("{:.6g}G", value / 1e9);
  return size >= 1e6 ? fmt::format("{:.6g}M", value / 1e6) : fmt::format("{:.6g}", value);
}

void svg_page::text(double x, double y, std::string_view words, std::string_view anchor, bool is_bold) {
  body_ += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}"{}>{}</text>{})", x, y + 4, anchor,
                       is_bold ? R"( font-weight="bold")" : "", xml_escaped(words), '\n');
  if (anchor == "start") width_ = std::max(width_, x + 1.1 * width_of(words));
}

void svg_page::line(double x1, double y1, double x2, double y2, std::string_view colour,
                    std::string_view dashes) {
  body_ += fmt::format(
      R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="{}" stroke-dasharray="{}" stroke-width="1.5"/>{})",
      x1, y1, x2, y2, colour, dashes, '\n');
  width_ = std::max(width_, x2);
}

void svg_page::grid(double x1, double y1, double x2, double y2) {
  body_ += fmt::format(R"(<path class="grid" d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="#dddddd"/>{})", x1, y1,
                       x2, y2, '\n');
  width_ = std::max(width_, x2);
}

void svg_page::bar(double x, double y, double width, double height, std::string_view colour,
                   std::string_view hint) {
  body_ += fmt::format(
      R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}"><title>{}</title></rect>{})", x,
      y, width, height, colour, xml_escaped(hint), '\n');
}

void svg_page::dot(double x, double y, std::string_view colour, std::string_view hint, std::size_t shape) {
  static constexpr auto outlines = std::to_array<std::string_view>(
      {"m-3 -3h6v6h-6z", "m0 -4l4 7h-8z", "m0 -4l4 4l-4 4l-4 -4z", "m0 4l4 -7h-8z"});
  const std::string look = fmt::format(R"(fill="{}"><title>{}</title>)", colour, xml_escaped(hint));
  body_ += shape == 0 ? fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3.5" {}</circle>)", x, y, look)
                      : fmt::format(R"(<path d="M{:.1f} {:.1f}{}" {}</path>)", x, y,
                                    outlines.at((shape - 1) % outlines.size()), look);
  body_ += '\n';
}

std::string svg_page::document(double height) const {
  return fmt::format(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" )"
                     R"(viewBox="0 0 {0:.0f} {1:.0f}" font-family="sans-serif" font-size="12">)"
                     "\n"
                     R"(<rect class="paper" width="100%" height="100%" fill="white"/>)"
                     "\n{2}</svg>\n",
                     width_ + 40, height, body_);
}

value_axis::value_axis(double least, double most)
    : step_(round_step(std::max({most - least, std::abs(most) / 100, most == 0 ? 5.0 : 0.0}) / 5)),
      least_(step_ * std::floor(least / step_)),
      most_(std::max(least_ + step_, step_ * std::ceil(most / step_))) {}

std::vector<double> value_axis::ticks() const {
  std::vector<double> all;
  for (long count = 0; count <= std::lround((most_ - least_) / step_); ++count)
    all.push_back(step_ * (std::round(least_ / step_) + static_cast<double>(count)));
  return all;
}

}  // namespace dovetail::detail
