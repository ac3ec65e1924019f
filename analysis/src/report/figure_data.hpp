#pragma once

// What the page's scripts read; web/data.js has the types.

#include <span>
#include <string>

#include "dovetail/analysis/internal/report_page.hpp"

namespace dovetail::detail {

[[nodiscard]] std::string runs_json(std::span<const figure_run> runs);

/// The names of kinds, and the words for each cause of waiting.
[[nodiscard]] std::string vocabulary_json();

}  // namespace dovetail::detail
