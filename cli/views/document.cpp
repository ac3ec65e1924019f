#include "cli/views/document.hpp"

#include <fmt/core.h>

#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {

using detail::report_page;

document::document(std::string text, page_writer write) {
  parts_.push_back({std::move(text), std::move(write)});
}

document::document(experiments::table cells) {
  std::string text = cells.text();
  parts_.push_back(
      {std::move(text), [cells = std::move(cells)](report_page& page) { page.add_table(cells.cells()); }});
}

document& document::operator+=(document more) {
  if (answer_.empty()) answer_ = std::move(more.answer_);
  for (part& each : more.parts_) {
    // Plain text is joined, since it may stop in the middle of a line.
    if (!each.write && !parts_.empty() && !parts_.back().write) {
      parts_.back().text += each.text;
    } else {
      parts_.push_back(std::move(each));
    }
  }
  return *this;
}

std::string document::text() const {
  std::string whole;
  for (const part& each : parts_) whole += each.text;
  return whole;
}

void document::write_to(report_page& page) const {
  if (!answer_.empty()) page.add_answer(answer_);
  for (const part& each : parts_) {
    if (each.write) {
      each.write(page);
    } else {
      page.add_lines(each.text);
    }
  }
}

document heading(std::string words, std::string text) {
  return {std::move(text), [words = std::move(words)](report_page& page) { page.add_heading(words); }};
}

document subheading(std::string words, std::string text) {
  return {std::move(text), [words = std::move(words)](report_page& page) { page.add_subheading(words); }};
}

document only_in_terminal(std::string text) { return either(std::move(text), {}); }

document only_on_page(document part) { return either("", std::move(part)); }

document either(std::string text, document on_page) {
  return {std::move(text), [on_page = std::move(on_page)](report_page& page) { on_page.write_to(page); }};
}

document paragraph(std::string_view lead, std::string_view words, std::size_t width) {
  if (lead.ends_with("- ")) return either(wrapped(lead, words, width), fmt::format(" {}", words));
  return {wrapped(lead, words, width),
          [prose = std::string(words)](report_page& page) { page.add_prose(prose); }};
}

document code_lines(std::string_view indent, std::string_view lines) {
  std::string text;
  for (const std::string_view line : detail::split(lines, '\n')) text += fmt::format("{}{}\n", indent, line);
  return {std::move(text), [code = std::string(lines)](report_page& page) { page.add_code(code); }};
}

document chart_figure(detail::chart drawn, std::string name) {
  return {"", [drawn = std::move(drawn), name = std::move(name)](report_page& page) {
            page.add_chart(drawn, name);
          }};
}

}  // namespace dovetail::cli
