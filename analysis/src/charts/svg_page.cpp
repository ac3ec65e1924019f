#include "charts/svg_page.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {
namespace {

constexpr double letter_width = 7;
constexpr double bold_widening = 1.15;
constexpr double labels_above = 3 * margin;  // Where a plot begins whose labels are above its rows.

/// The start of `words` that has at most so many letters. It ends with a space or a comma if it can.
std::string_view first_line(std::string_view words, std::size_t most_letters) {
  std::size_t end = 0;
  for (std::size_t letters = 0; end < words.size(); ++end) {
    if (!is_continuation(words[end]) && letters++ == most_letters) break;
  }
  if (end == words.size()) return words;
  const std::size_t gap = words.substr(0, end).find_last_of(" ,");
  return words.substr(0, gap == std::string_view::npos ? end : gap + 1);
}

}  // namespace

double width_of(std::string_view text) {
  return letter_width * static_cast<double>(letters_in(printable(text)));
}

void svg_page::add_lines(double left, std::string_view words, bool is_bold) {
  const double room = (right() - left) / (is_bold ? bold_widening : 1);
  const std::string shown = printable(words);
  for (std::string_view rest = shown; !rest.empty(); advance(line_height)) {
    const std::string_view line = first_line(rest, static_cast<std::size_t>(room / letter_width));
    text(left, bottom_ + line_height / 2, trim(line), "start", is_bold);
    rest.remove_prefix(line.size());
  }
}

void svg_page::add_paragraph(std::string_view words, bool is_bold) { add_lines(margin, words, is_bold); }

void svg_page::add_legend(std::span<const std::string> names, series_mark mark) {
  constexpr double key_width = 24;
  double x = margin;
  for (std::size_t series = 0; series < names.size(); ++series) {
    const double width = key_width + 6 + width_of(names[series]);
    if (x > margin && x + width > right()) {
      advance(line_height);
      x = margin;
    }
    const double y = bottom_ + line_height / 2;
    if (mark == series_mark::bar) bar(x, y - 6, key_width, 12, colour_of(series), names[series]);
    if (mark == series_mark::line) line(x, y, x + key_width, y, colour_of(series), dashes_of(series));
    if (mark != series_mark::bar) dot(x + key_width / 2, y, series, names[series]);
    add_lines(x + key_width + 6, names[series], false);
    if (!names[series].empty()) advance(-line_height);  // The next name may fit beside it.
    x += width + 2 * margin;
  }
  advance(line_height + margin);
}

void svg_page::add_axis(const value_axis& axis, double left, double right, double top) {
  const std::vector<double> ticks = axis.ticks();
  double widest = 0;
  for (const double tick : ticks) widest = std::max(widest, width_of(tick_label(tick)) + 2 * margin);
  const auto stride =
      static_cast<std::size_t>(std::ceil(widest * static_cast<double>(ticks.size() - 1) / (right - left)));
  for (std::size_t at = 0; at < ticks.size(); ++at) {
    const double x = std::lerp(left, right, axis.fraction_of(ticks[at]));
    grid(x, top, x, bottom_);
    if (at % stride == 0) text(x, bottom_ + 12, tick_label(ticks[at]), "middle");
  }
  advance(line_height + 6);
}

double svg_page::left_beside(std::span<const std::string> labels) const {
  double left = labels_above + 1;
  for (const std::string& each : labels) left = std::max(left, width_of(each) + 2 * margin);
  return left <= 0.4 * width_ ? left : labels_above;
}

void svg_page::add_row_label(std::string_view label, double left, double height) {
  if (left == labels_above) {
    add_paragraph(label);
  } else {
    text(left - margin, bottom_ + height / 2, label, "end");
  }
}

void svg_page::text(double x, double y, std::string_view words, std::string_view anchor, bool is_bold) {
  if (anchor == "middle") x = std::max(std::min(x, width_ - width_of(words) / 2), width_of(words) / 2);
  body_ += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}"{}>{}</text>{})", x, y + 4, anchor,
                       is_bold ? R"( font-weight="bold")" : "", xml_escaped(words), '\n');
}

void svg_page::line(double x1, double y1, double x2, double y2, std::string_view colour,
                    std::string_view dashes) {
  body_ += fmt::format(
      R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="{}" stroke-dasharray="{}" stroke-width="1.5"/>{})",
      x1, y1, x2, y2, colour, dashes, '\n');
}

void svg_page::grid(double x1, double y1, double x2, double y2) {
  grid_ += fmt::format(R"(<path class="grid" d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="#dddddd"/>{})", x1, y1,
                       x2, y2, '\n');
}

void svg_page::bar(double x, double y, double width, double height, std::string_view colour,
                   std::string_view hint) {
  body_ += fmt::format(
      R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}"><title>{}</title></rect>{})", x,
      y, width, height, colour, xml_escaped(hint), '\n');
}

void svg_page::dot(double x, double y, std::size_t series, std::string_view hint) {
  static constexpr auto outlines =
      std::to_array<std::string_view>({"m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0 -7 0z", "m-3 -3h6v6h-6z",
                                       "m0 -4l4 7h-8z", "m0 -4l4 4l-4 4l-4 -4z", "m0 4l4 -7h-8z"});
  body_ += fmt::format(R"(<path d="M{:.1f} {:.1f}{}" fill="{}"><title>{}</title></path>{})", x, y,
                       outlines.at(series % outlines.size()), colour_of(series), xml_escaped(hint), '\n');
}

std::string svg_page::document() const {
  return fmt::format(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" )"
                     R"(viewBox="0 0 {0:.0f} {1:.0f}" font-family="sans-serif" font-size="12">)"
                     "\n"
                     R"(<rect class="paper" width="100%" height="100%" fill="white"/>)"
                     "\n{2}{3}</svg>\n",
                     width_, bottom_ + margin, grid_, body_);
}

chart at_both_widths(std::string_view title, const std::function<void(svg_page&)>& draw) {
  const auto drawn_at = [&](double width) {
    svg_page page(width);
    page.add_paragraph(title, true);
    page.advance(margin);
    draw(page);
    return page.document();
  };
  return {.svg = drawn_at(760), .narrow_svg = drawn_at(360)};
}

}  // namespace dovetail::detail
