#pragma once

#include <cstdint>

#include "dovetail/model/machine.hpp"
#include "dovetail/model/workload.hpp"

namespace dovetail::experiments {

/// Up to seven tasks that use every feature of the format, waits on later tasks included, with no cycle.
[[nodiscard]] workload random_workload(std::uint64_t seed);

/// Three to seven such tasks, which also read and write a few buffers.
[[nodiscard]] workload random_workload_with_buffers(std::uint64_t seed);

/// One or two copy engines, with or without costs. A memory limit, if it has one, lets that workload through.
[[nodiscard]] machine random_machine(std::uint64_t seed, const workload& work);

/// Gives the machine two to five devices, often unequal and behind shared links. It pins some of the tasks,
/// and lets some kernels send.
void add_random_devices(std::uint64_t seed, workload& work, machine& target);

}  // namespace dovetail::experiments
