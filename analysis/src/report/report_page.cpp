#include "dovetail/analysis/internal/report_page.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "dovetail/model/internal/text.hpp"
#include "report/figure_data.hpp"

namespace dovetail::detail {
namespace {

/// Joined in the order in which they are embedded.
std::string web_files(std::string_view extension) {
  static constexpr auto files = std::to_array<std::pair<std::string_view, std::string_view>>({
#include "web_files.inc"
  });
  std::string joined;
  for (const auto& [path, text] : files) {
    if (path.ends_with(extension)) joined += text;
  }
  return joined;
}

std::string escaped_lines(std::string_view text) {
  while (text.ends_with('\n')) text.remove_suffix(1);
  std::string lines;
  for (const std::string_view line : split(text, '\n')) lines += xml_escaped(line) + '\n';
  lines.pop_back();
  return lines;
}

std::string row_html(std::span<const std::string> cells, const page_table& whole, bool is_heading) {
  std::string html = "<tr>";
  for (std::size_t at = 0; at < std::max(cells.size(), whole.headings.size()); ++at) {
    const std::string_view tag = is_heading || at == 0 ? "th" : "td";
    const std::string_view scope = is_heading ? R"( scope="col")" : at == 0 ? R"( scope="row")" : "";
    const std::string_view words = at < cells.size() ? trim(cells[at]) : "";
    const std::string_view look = at >= whole.left_aligned ? R"( class="number")"
                                  : words.size() <= 12     ? R"( class="short")"
                                                           : "";
    html += fmt::format("<{0}{1}{2}>{3}</{0}>", tag, scope, look, xml_escaped(words));
  }
  return html + "</tr>\n";
}

}  // namespace

void report_page::add_answer(std::string_view words) {
  body_ += fmt::format("<p class=\"answer\">{}</p>\n", xml_escaped(words));
}

void report_page::add_heading(std::string_view words, std::string_view anchor) {
  body_ +=
      fmt::format("<h2{}>{}</h2>\n", anchor.empty() ? "" : fmt::format(R"( id="{}")", xml_escaped(anchor)),
                  xml_escaped(words));
}

void report_page::add_subheading(std::string_view words) {
  body_ += fmt::format("<h3>{}</h3>\n", xml_escaped(words));
}

void report_page::add_contents(std::span<const std::string> titles) {
  body_ += "<nav><ol>\n";
  for (std::size_t at = 0; at < titles.size(); ++at)
    body_ += fmt::format("<li><a href=\"#{}\">{}</a></li>\n", at + 1, xml_escaped(titles[at]));
  body_ += "</ol></nav>\n";
}

void report_page::add_prose(std::string_view text) {
  while (!text.empty()) {
    const std::string_view paragraph = text.substr(0, text.find("\n\n"));
    text.remove_prefix(std::min(text.size(), paragraph.size() + 2));
    body_ += "<p>";
    bool is_code = false;
    for (const std::string_view piece : split(paragraph, '`')) {
      body_ += is_code ? fmt::format("<code>{}</code>", escaped_lines(piece)) : escaped_lines(piece);
      if (piece.ends_with('\n')) body_ += '\n';
      is_code = !is_code;
    }
    body_ += "</p>\n";
  }
}

void report_page::add_code(std::string_view text) {
  body_ += fmt::format("<pre tabindex=\"0\">{}</pre>\n", escaped_lines(text));
}

void report_page::add_lines(std::string_view text) {
  bool is_in_list = false;
  for (const std::string_view line : split(text, '\n')) {
    const bool is_item = line.starts_with(' ');
    if (std::exchange(is_in_list, is_item) != is_item) body_ += is_item ? "<ul>\n" : "</ul>\n";
    if (!line.empty())
      body_ += fmt::format("<{0}>{1}</{0}>\n", is_item ? "li" : "p", xml_escaped(trim(line)));
  }
  if (is_in_list) body_ += "</ul>\n";
}

void report_page::add_table(const page_table& cells) {
  body_ += "<div class=\"table\"><table>\n";
  if (!cells.headings.empty())
    body_ += fmt::format("<thead>{}</thead>", row_html(cells.headings, cells, true));
  body_ += "<tbody>\n";
  for (const std::vector<std::string>& row : cells.rows) body_ += row_html(row, cells, false);
  body_ += "</tbody>";
  if (!cells.footer.empty()) body_ += fmt::format("<tfoot>{}</tfoot>", row_html(cells.footer, cells, false));
  body_ += "</table></div>\n";
}

void report_page::add_chart(const chart& drawn, std::string_view name) {
  body_ += fmt::format("<figure class=\"chart\" data-name=\"{}\">\n{}{}</figure>\n", xml_escaped(name),
                       drawn.svg, drawn.narrow_svg);
}

void report_page::add_timelines(std::span<const figure_run> runs) {
  std::vector<figure_run> kept;
  std::size_t commands = 0;
  bool has_previous = false;
  for (const figure_run& each : runs) {
    const std::size_t own = each.drawn.run->entries.size();
    const bool fits = commands + own <= most_commands;
    if (!fits) {
      add_lines(fmt::format(
          "The timeline {} is left out, since a figure holds at most {} commands. --trace saves any number.",
          quote(each.drawn.title), most_commands));
    } else if (own > 0) {
      kept.emplace_back(each).marks_divergence &= has_previous;
      commands += own;
    }
    has_previous = fits && own > 0;
  }
  if (!kept.empty()) add_figure("timelines", runs_json(kept));
}

void report_page::add_knobs(const knob_figure& figure) { add_figure("settings", figure.json()); }

void report_page::add_question(const question& asked, const report_page& revealed) {
  add_prose(asked.words);
  body_ += fmt::format(
      R"(<form class="knobs" autocomplete="off" data-answer-ps="{}" data-answer="{}" data-tolerance="{}">)"
      R"(<label>Your guess in ms <input class="guess"></label><button>Reveal</button><output></output></form>)"
      "\n<div>\n{}</div>\n",
      asked.answer.count(), xml_escaped(asked.answer_in_words), asked.tolerance_percent, revealed.body_);
}

void report_page::add_folded(std::string_view label, const report_page& folded) {
  body_ += fmt::format("<details><summary>{}</summary>\n{}</details>\n", xml_escaped(label), folded.body_);
}

void report_page::add_figure(std::string_view kind, std::string_view json) {
  body_ += fmt::format(R"(<figure class="{}"><script type="application/json">)", kind);
  for (const char letter : json) {
    if (letter == '<') {  // Or a name could end the script.
      body_ += "\\u003c";
    } else {
      body_ += letter;
    }
  }
  body_ += "</script></figure>\n";
}

std::string report_page::html(std::string_view title, std::string_view subtitle) const {
  const std::map<std::string_view, std::string> blanks{
      {"title", xml_escaped(title)}, {"subtitle", xml_escaped(subtitle)}, {"style", web_files(".css")},
      {"script", web_files(".js")},  {"vocabulary", vocabulary_json()},   {"body", body_}};
  // In one pass, so that nothing which is filled in is taken for a blank.
  const std::string form = web_files(".html");
  std::string page;
  std::string_view rest = form;
  for (std::size_t open = rest.find("{{"); open != std::string_view::npos; open = rest.find("{{")) {
    const std::size_t close = rest.find("}}", open);
    page.append(rest.substr(0, open)).append(blanks.at(rest.substr(open + 2, close - open - 2)));
    rest.remove_prefix(close + 2);
  }
  return page.append(rest);
}

}  // namespace dovetail::detail
