#pragma once

#include <cstdint>
#include <optional>

#include "dovetail/scheduler/schedule.hpp"
#include "policies/laned_policy.hpp"

namespace dovetail::detail {

struct search_options {
  std::optional<duration> time;
  std::optional<std::uint64_t> evaluations;
  std::uint64_t simulated_commands = UINT64_MAX;  ///< It also stops improving after so many.
  std::uint64_t seed = 0;
  std::uint32_t threads = 0;
  /// If set, the search keeps to this and to whole tasks, and chooses only their order.
  std::optional<lane_rule> only_order_on;
};

/// docs/auto.md describes its steps. Throws `input_error` if no plan fits into device memory.
[[nodiscard]] schedule search_schedule(const workload& resolved, const machine& target,
                                       const search_options& options);

}  // namespace dovetail::detail
