#pragma once

// The workloads that the model is validated on; docs/validating.md describes them. None feeds a fit.

#include <array>
#include <cstdint>
#include <string_view>

#include "dovetail/model/detail/validation_record.hpp"
#include "dovetail/scheduler/schedule.hpp"

namespace dovetail::experiments {

inline constexpr std::array<std::string_view, 5> class_names{"coarse", "fine", "streams", "live", "kernels"};

/// A workload and three ways to run it, not yet measured. It depends on the machine, the seed, its class and
/// its number in the class, and on nothing else.
[[nodiscard]] detail::trial draw_trial(const machine& target, std::uint64_t seed, std::size_t class_number,
                                       std::size_t number);

/// The trial's workload with its tasks in this run's order.
[[nodiscard]] workload workload_of(const detail::trial& drawn, const detail::trial_run& run);

[[nodiscard]] schedule schedule_of(const detail::trial& drawn, const detail::trial_run& run,
                                   const machine& target);

}  // namespace dovetail::experiments
