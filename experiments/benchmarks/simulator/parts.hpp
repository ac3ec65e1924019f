#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace dovetail::experiments {

/// A CSV table of independent tasks of three commands, with seeded sizes and times that keep all three
/// engines of `ideal` about as busy.
[[nodiscard]] std::string task_table(std::size_t tasks);

/// Commands per second of the native engine, the SimGrid one and a bare loop.
void benchmark_speed(std::size_t tasks, std::size_t repeats);

/// Peak memory and time of `dovetail simulate`, for this many tasks and for a tenth of them.
void benchmark_scale(std::size_t tasks, std::size_t repeats);

/// The instructions that it takes for each command under callgrind, between this many tasks and three times
/// as many.
void benchmark_instructions(std::size_t tasks);

/// The schedules that `auto` evaluates in a second, against another build of `dovetail`.
void benchmark_evaluations(const std::string& rival, std::size_t repeats);

/// Peak memory and time under every policy, for workloads that are apt to make it grow faster than their
/// tasks.
void benchmark_shapes(std::size_t tasks, std::size_t repeats);

/// `auto` against the optimum, on so many random flow shops of each size.
void benchmark_flow_shops(std::size_t count, std::uint64_t seed);

/// The share of the best order's gain over the mean order, on so many batches of the standard mix.
void benchmark_orders(std::size_t count, std::uint64_t seed);

/// `auto`'s planning time against its budget, for so many tasks.
void benchmark_budget(std::size_t tasks, std::uint64_t seed);

}  // namespace dovetail::experiments
