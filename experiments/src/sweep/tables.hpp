#pragma once

#include <span>
#include <string>
#include <vector>

#include "dovetail/analysis/detail/statistics.hpp"
#include "experiments/src/sweep/journal.hpp"

namespace dovetail::experiments {

/// One workload, machine and policy, over the seeds.
struct sweep_group {
  sweep_case first;
  std::size_t ok = 0;
  std::vector<detail::estimate>
      figures;  ///< By `figure_names`, of the cases that went well; empty if none did.
};

/// Its policy, and how many of its cases the figures are from if that is not all.
[[nodiscard]] std::string label_of(const sweep_group& group, const sweep_spec& spec);

/// How many of `figure_names` the sweep shows.
[[nodiscard]] std::size_t figures_shown(const sweep_spec& spec);

/// In the order of the cases. Each must have a result.
[[nodiscard]] std::vector<sweep_group> groups_of(const sweep_spec& spec, const results_by_key& results);

/// A row for each of these cases.
[[nodiscard]] std::string results_csv(const sweep_spec& spec, std::span<const std::size_t> cases,
                                      const results_by_key& results);

/// A row for each figure of each group.
[[nodiscard]] std::string summary_csv(const sweep_spec& spec, std::span<const sweep_group> groups);

}  // namespace dovetail::experiments
