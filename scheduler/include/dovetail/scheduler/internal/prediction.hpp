#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "dovetail/model/internal/clock.hpp"
#include "dovetail/scheduler/schedule.hpp"

namespace dovetail::detail {

/// Of an even number, the one of the middle two that is nearer to the mean.
[[nodiscard]] std::size_t median_position(std::span<const duration> makespans);

/// As `predict`, on the source's clocks. An empty source stands for the native one.
[[nodiscard]] timeline predict_on(const clock_source& source, const schedule& planned, const machine& target);

/// The makespans of runs in which the machine's noise, and the driver's choice of queues, are drawn from the
/// seed. The policy sees none of that beforehand.
[[nodiscard]] std::vector<duration> sample_makespans(const clock_source& source, const schedule& planned,
                                                     const machine& target, std::size_t count,
                                                     std::uint64_t seed);

/// One such run.
[[nodiscard]] timeline sample_run(const schedule& planned, const machine& target, std::uint64_t seed);

}  // namespace dovetail::detail
