#pragma once

// What a command has to say, for both the terminal and the page of --report.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/views/wrapping.hpp"
#include "dovetail/analysis/internal/report_page.hpp"
#include "dovetail/experiments/internal/table.hpp"

namespace dovetail::cli {

class document {
public:
  using page_writer = std::function<void(detail::report_page&)>;

  document() = default;

  /// On a page, each of these lines is a paragraph, and an indented one is an item of a list.
  document(std::string lines) : parts_{{.text = std::move(lines)}} {}
  document(const char* lines) : document(std::string(lines)) {}
  explicit document(experiments::table cells);

  /// A part that the terminal shows as `text`, and a page in its own way.
  document(std::string text, page_writer write);

  /// The first answer of the two is kept.
  document& operator+=(document more);
  friend document operator+(document first, document second) { return std::move(first += std::move(second)); }

  /// The page opens with this sentence or two.
  void set_answer(std::string words) { answer_ = std::move(words); }

  [[nodiscard]] std::string text() const;
  void write_to(detail::report_page& page) const;

private:
  struct part {
    std::string text;
    page_writer write;  ///< Empty for plain lines.
  };

  std::string answer_;
  std::vector<part> parts_;
};

/// The terminal shows `text` in its place.
[[nodiscard]] document heading(std::string words, std::string text = {});
[[nodiscard]] document subheading(std::string words, std::string text = {});

[[nodiscard]] document only_in_terminal(std::string text);
[[nodiscard]] document only_on_page(document part);

/// The terminal shows `text`, and a page `on_page`.
[[nodiscard]] document either(std::string text, document on_page);

/// The terminal has it wrapped. A `lead`, such as "  - ", makes it an item of a list; otherwise backticks
/// enclose code.
[[nodiscard]] document paragraph(std::string_view lead, std::string_view words,
                                 std::size_t width = prose_width);

/// The terminal has `indent` before each line.
[[nodiscard]] document code_lines(std::string_view indent, std::string_view lines);

/// Only a page has it. "Save SVG" calls its file `name`.
[[nodiscard]] document chart_figure(detail::chart drawn, std::string name);

}  // namespace dovetail::cli
