#pragma once

// What the probes share. Each fit fills in its part of a machine, and may use the parts fitted before it.

#include <array>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "dovetail/experiments/internal/collect.hpp"
#include "dovetail/experiments/progress.hpp"
#include "experiments/src/gpu/link_probe.hpp"

namespace dovetail::experiments {

struct pace_timings;

/// The same schedule, with each command issued only when the one before is known to have ended. Its first
/// `long_commands` are not waited for, and must outlast the rest.
[[nodiscard]] schedule one_by_one(schedule planned, std::size_t long_commands = 0);

/// The same schedule, with no events but those that it needs. Each task must be placed, or have one command.
[[nodiscard]] schedule unwatched(schedule planned);

/// Each kind of copy, with the part of the machine that describes it.
[[nodiscard]] inline auto directions_of(machine& target) {
  return std::array{std::pair{command_kind::h2d, &target.h2d}, std::pair{command_kind::d2h, &target.d2h}};
}

/// Untraced runs, after a warm-up.
[[nodiscard]] std::vector<timeline> time_runs(program& probe, std::size_t repeats);

/// A fitted time. Noise can push a small one below zero, where no real one is.
[[nodiscard]] duration fitted_time(double microseconds);

/// A fitted rate per second. Throws `run_error` if the time did not grow with the amount.
[[nodiscard]] double fitted_rate(double microseconds_each);

/// The standard deviation as a fraction of the median, from the middle two thirds, so that stalls do not
/// count.
[[nodiscard]] double noise_in(std::span<const duration> times);

void fit_copies(testbed& gpu, machine& target);
void fit_compute(testbed& gpu, machine& target, const pace_timings& pace);
void fit_calls_and_handoffs(testbed& gpu, machine& target);
void fit_reaction(testbed& gpu, machine& target);
void fit_pageable_copies(testbed& gpu, machine& target);
void fit_memory_traffic(testbed& gpu, machine& target);
void fit_small_copies(testbed& gpu, machine& target);
void fit_queues(testbed& gpu, machine& target);
void fit_kernels_at_once(testbed& gpu, machine& target);
void fit_memory_contention(testbed& gpu, machine& target);
void fit_threads(testbed& gpu, machine& target);
void fit_cpu_call(testbed& gpu, machine& target);
void fit_batched_copies(testbed& gpu, machine& target);

/// Gives the machine of the testbed's first device the others, and their links.
void fit_devices(testbed& gpu, machine& target);

/// Tiles of a CPU twin on so many threads, for about half a millisecond. If there are copies beside them,
/// those are of the kernel's tiles on the GPU, and end with `call_probe_tasks`. Of the tile `like`, only the
/// kernel counts, and its height if it is ragged.
[[nodiscard]] schedule short_real_kernel_run(const machine& target, const kernel_use& like,
                                             std::uint32_t threads, bool beside_copies);

/// A CPU twin's rates, alone and beside copies. Gives the noise in its time, as a fraction.
double fit_contention(testbed& gpu, machine& target, const std::shared_ptr<const kernel_shape>& shape);
void fit_real_kernels(testbed& gpu, machine& target, const step_callback& announce);

}  // namespace dovetail::experiments
