#pragma once

#include <string>
#include <vector>

#include "dovetail/analysis/internal/report_page.hpp"

namespace dovetail::cli {

/// Gathers the page for --report while a command runs. Unless it is wanted, it does nothing.
class html_report {
public:
  explicit html_report(bool is_wanted) : is_wanted_(is_wanted) {}

  [[nodiscard]] bool is_wanted() const { return is_wanted_; }

  void add_chart(std::string_view svg);
  void add_timelines(std::string_view heading, std::span<const detail::figure_run> runs,
                     std::string_view caption = {});
  void add_note(std::string_view message);

  /// Gives a terminal's picture back, and will leave it out of the text, since the page has a better one.
  [[nodiscard]] std::string without(std::string picture);

  /// The figures, then the printed text, then the notes.
  [[nodiscard]] std::string html(std::string_view title, std::string_view printed);

private:
  bool is_wanted_;
  detail::report_page page_;
  std::vector<std::string> pictures_;
  std::vector<std::string> notes_;
};

}  // namespace dovetail::cli
