#pragma once

// Seeded workloads; docs/workloads-to-try.md describes each. A seed gives the same tasks with any compiler.

#include <string>
#include <string_view>
#include <vector>

#include "dovetail/scheduler/registry.hpp"

namespace dovetail::experiments {

struct generator {
  std::string name;
  std::string summary;
  std::vector<parameter> parameters;
  workload (*make)(const arguments& given, std::uint64_t seed, const machine& target) = nullptr;
};

[[nodiscard]] const std::vector<generator>& generators();

/// Takes `NAME[:key=value,...]`. Throws `input_error`.
[[nodiscard]] workload generate(std::string_view spec, std::uint64_t seed, const machine& target);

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
