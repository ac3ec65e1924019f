#pragma once

#include <cstddef>
#include <cstdint>

#include "dovetail/model/machine.hpp"
#include "dovetail/model/workload.hpp"

namespace dovetail::experiments {

/// Returns independent tasks whose copies are drawn log-uniformly from 2 to 48 MiB, and whose GPU-filling
/// kernels from 38 to 915 us. A seed gives the same tasks with any compiler.
[[nodiscard]] workload standard_mix(std::uint64_t seed, std::size_t tasks = 8);

/// Returns independent tasks in random order, with copies drawn log-uniformly from 1 to 12 MiB. On that
/// machine, the kernel of a kernel-dominant one takes 1 to 2 times as long as its copies together, and that
/// of any other 0.1 to 0.6 times.
[[nodiscard]] workload dominance_mix(std::uint64_t seed, std::size_t tasks, std::size_t kernel_dominant,
                                     const machine& target);

}  // namespace dovetail::experiments
