#pragma once

#include <map>
#include <span>
#include <string>

#include "experiments/src/sweep/tables.hpp"

namespace dovetail::experiments {

/// By file name. Each figure has a plot of all groups, and one against each parameter that takes three or
/// more numbers.
[[nodiscard]] std::map<std::string, std::string> plots_of(const sweep_spec& spec,
                                                          std::span<const sweep_group> groups);

/// The names that `plots_of` will give.
[[nodiscard]] std::vector<std::string> plot_names(const sweep_spec& spec);

}  // namespace dovetail::experiments
