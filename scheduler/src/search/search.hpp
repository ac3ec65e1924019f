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
  std::optional<lane_rule> dispatch;  ///< If set, the search keeps to it.
  bool orders_only = false;           ///< It keeps to whole tasks too, and to the usual staging.
};

/// docs/auto.md describes its steps. Throws `input_error` if no plan fits into device memory.
[[nodiscard]] schedule search_schedule(const workload& resolved, const machine& target,
                                       const search_options& options);

}  // namespace dovetail::detail
