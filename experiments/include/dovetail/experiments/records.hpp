#pragma once

// Results in the form that `to_json` saves, and that `dovetail compare` and `dovetail explain` read.

#include <cstdint>
#include <string>

#include "dovetail/experiments/measurement.hpp"

namespace dovetail::experiments {

/// Returns the record of a run that the native simulator predicted for `target`. `given` is the workload
/// before it was resolved, and `policy` and `seed` are those that it was planned with.
[[nodiscard]] run_record record_of(const workload& given, const machine& target, std::string policy,
                                   std::uint64_t seed, timeline predicted);

/// Returns the record of a run on a GPU. Its machine is the one that the run was predicted on.
[[nodiscard]] run_record record_of(const workload& given, std::string policy, std::uint64_t seed,
                                   const measurement& measured);

}  // namespace dovetail::experiments
