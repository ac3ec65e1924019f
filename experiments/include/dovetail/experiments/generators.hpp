#pragma once

// Seeded workloads; docs/workloads-to-try.md describes each. A seed gives the same tasks with any compiler.

#include <string>
#include <string_view>
#include <vector>

#include "dovetail/scheduler/registry.hpp"

namespace dovetail::experiments {

/// A family of workloads.
struct generator {
  std::string name;
  std::string summary;
  std::vector<parameter> parameters;
  workload (*make)(const arguments& given, std::uint64_t seed, const machine& target) = nullptr;
};

/// Returns all that there are.
[[nodiscard]] const std::vector<generator>& generators();

/// Returns the workload for `NAME[:key=value,...]`, not yet resolved. Some generators size their tasks for
/// `target`. Throws `input_error` for an unknown name or a bad value.
[[nodiscard]] workload generate(std::string_view spec, std::uint64_t seed, const machine& target);

}  // namespace dovetail::experiments
