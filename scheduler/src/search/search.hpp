#pragma once

#include <cstdint>
#include <optional>

#include "dovetail/model/internal/run_figure.hpp"
#include "search/plan_shape.hpp"

namespace dovetail::detail {

struct search_options {
  std::optional<duration> time;
  std::optional<std::uint64_t> evaluations;
  std::uint64_t simulated_commands = UINT64_MAX;  ///< It also stops improving after so many.
  std::uint64_t seed = 0;
  std::uint32_t threads = 0;
  std::optional<lane_rule> dispatch;  ///< If set, the search keeps to it.
  bool orders_only = false;           ///< It keeps to whole tasks too, and to the usual staging.
  run_figure objective;

  /// With the usual budget for this workload, if they have none.
  [[nodiscard]] search_options with_budget_for(const workload& work) const;
};

struct search_result {
  schedule found;
  plan_shape shape;  ///< Of its pieces, or the nearest to them.
};

/// docs/auto.md describes its steps. Throws `input_error` if no plan fits into device memory.
[[nodiscard]] search_result search_schedule(const workload& resolved, const machine& target,
                                            const search_options& options);

/// The same for tasks that arrive over time. What it decides at one arrival does not depend on later ones.
[[nodiscard]] schedule search_online(const workload& resolved, const machine& target,
                                     const search_options& options);

}  // namespace dovetail::detail
