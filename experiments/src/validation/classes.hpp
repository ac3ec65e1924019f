#pragma once

// The workloads that the model is validated on; docs/validating.md describes them. None feeds a fit.

#include <cstdint>

#include "dovetail/experiments/validation.hpp"
#include "dovetail/scheduler/schedule.hpp"

namespace dovetail::experiments {

/// A workload and three ways to run it, not yet measured. It depends on the machine, the seed, its class and
/// its number in the class, and on nothing else.
[[nodiscard]] trial draw_trial(const machine& target, std::uint64_t seed, std::size_t class_number,
                               std::size_t number);

[[nodiscard]] schedule schedule_of(const trial& drawn, const trial_run& run, const machine& target);

}  // namespace dovetail::experiments
