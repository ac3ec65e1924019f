#pragma once

// The generators that have files of their own, and what they share.

#include "dovetail/experiments/generators.hpp"

namespace dovetail::experiments {

[[nodiscard]] generator fork_join_generator();
[[nodiscard]] generator layered_generator();
[[nodiscard]] generator cholesky_generator();
[[nodiscard]] generator periodic_generator();
[[nodiscard]] generator bursty_generator();

/// A parameter that counts tasks, or something that each makes at least one.
[[nodiscard]] std::size_t count_in(const arguments& given, std::string_view name);

/// Refuses that parameter if the workload would be past the limit on tasks.
void check_task_count(const arguments& given, std::string_view name, double tasks);

}  // namespace dovetail::experiments
