#pragma once

// The plots of a sweep, with what a page needs to present them.

#include <span>
#include <string>
#include <vector>

#include "dovetail/analysis/internal/charts.hpp"
#include "dovetail/experiments/sweep.hpp"

namespace dovetail::experiments {

struct sweep_chart {
  std::string file_name;
  std::string figure;     ///< In words, such as "Makespan".
  std::string parameter;  ///< That it is plotted against; empty for the plot of all groups.
  detail::chart drawn;
};

/// Those of one figure follow each other.
[[nodiscard]] std::vector<sweep_chart> charts_of(const sweep_spec& spec, std::span<const sweep_group> groups);

}  // namespace dovetail::experiments
