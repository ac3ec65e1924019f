#pragma once

// The results of a sweep as tables and plots, as docs/sweeps.md describes them.

#include <map>
#include <span>
#include <string>
#include <vector>

#include "dovetail/experiments/sweep.hpp"

namespace dovetail::experiments {

/// Returns how many of `figure_names`, from the first, the sweep shows.
[[nodiscard]] std::size_t figures_shown(const sweep_spec& spec);

/// Returns the group's policy, and how many of its cases have figures if not all do.
[[nodiscard]] std::string label_of(const sweep_group& group, const sweep_spec& spec);

/// Returns a table with a row for each result.
[[nodiscard]] std::string results_csv(const sweep_spec& spec, const sweep_results& results);

/// Returns a table with a row for each figure of each group.
[[nodiscard]] std::string summary_csv(const sweep_spec& spec, std::span<const sweep_group> groups);

/// Returns SVG by file name. Each main figure has a plot of all groups, and one against each parameter that
/// takes three or more numbers.
[[nodiscard]] std::map<std::string, std::string> plots_of(const sweep_spec& spec,
                                                          std::span<const sweep_group> groups);

/// Returns the file names that `plots_of` will use.
[[nodiscard]] std::vector<std::string> plot_names(const sweep_spec& spec);

}  // namespace dovetail::experiments
