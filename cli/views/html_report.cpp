#include "cli/views/html_report.hpp"

#include <fmt/core.h>

#include "dovetail/experiments/shipped.hpp"

namespace dovetail::cli {

void html_report::add_chart(std::string_view svg) {
  if (is_wanted_) page_.add_chart(svg);
}

void html_report::add_timelines(std::string_view heading, std::span<const detail::figure_run> runs,
                                std::string_view caption) {
  if (!is_wanted_) return;
  page_.add_heading(heading);
  page_.add_prose(caption);
  page_.add_timelines(runs);
}

void html_report::add_note(std::string_view message) {
  if (is_wanted_) notes_.emplace_back(message);
}

std::string html_report::without(std::string picture) {
  if (is_wanted_) pictures_.push_back(picture);
  return picture;
}

std::string html_report::html(std::string_view title, std::string_view printed) {
  std::string text(printed);
  for (const std::string& picture : pictures_) {
    if (const std::size_t at = text.find(picture); at != std::string::npos) text.erase(at, picture.size());
  }
  page_.add_heading("Findings");
  page_.add_printed(text);
  if (!notes_.empty()) page_.add_heading("Notes");
  for (const std::string& each : notes_) page_.add_printed(each);
  return page_.html(title, fmt::format("Made by Dovetail {}", version()));
}

}  // namespace dovetail::cli
