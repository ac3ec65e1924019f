#pragma once

// Rows of figures that are named once, for both a table of text and a list of JSON objects.

#include <fmt/format.h>

#include "cli/views/report.hpp"
#include "dovetail/experiments/internal/table.hpp"
#include "dovetail/model/internal/quantity.hpp"

namespace dovetail::cli {

/// One figure of a row. Without a key it is only in the table, and without a heading only in the JSON.
struct row_figure {
  std::string key;
  json value;
  std::optional<std::string> heading;
  std::string text;
};

[[nodiscard]] inline row_figure word_figure(std::string key, std::string heading, const std::string& word) {
  return {std::move(key), word, std::move(heading), word};
}

[[nodiscard]] inline row_figure time_figure(std::string key, std::string heading, duration time) {
  return {std::move(key), to_us(time), std::move(heading), detail::pretty(time)};
}

[[nodiscard]] inline row_figure percent_figure(std::string key, std::string heading, double percent) {
  return {std::move(key), percent, std::move(heading), fmt::format("{:.1f}%", percent)};
}

/// A percentage with its sign.
[[nodiscard]] inline row_figure error_figure(std::string key, std::string heading, double percent) {
  return {std::move(key), percent, std::move(heading), fmt::format("{:+.1f}%", percent)};
}

[[nodiscard]] inline row_figure verified_figure(bool is_verified) {
  return {"verified", is_verified, "outputs", is_verified ? "verified" : "WRONG"};
}

struct figure_rows {
  /// The first `left_aligned` columns hold words, and the rest numbers.
  explicit figure_rows(std::size_t left_aligned) : lines({}, left_aligned) {}

  /// The first row gives the table its headings.
  void add(const std::vector<row_figure>& row) {
    std::vector<std::string> headings;
    std::vector<std::string> cells;
    json object = json::object();
    for (const row_figure& each : row) {
      if (!each.key.empty()) object[each.key] = each.value;
      if (!each.heading) continue;
      headings.push_back(*each.heading);
      cells.push_back(each.text);
    }
    if (objects.empty()) lines = table(std::move(headings), lines.cells().left_aligned);
    lines.add(std::move(cells));
    objects.push_back(std::move(object));
  }

  table lines;
  json objects = json::array();
};

}  // namespace dovetail::cli
