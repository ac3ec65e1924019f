#pragma once

// A sweep's file; docs/sweeps.md describes it.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "dovetail/experiments/workload_source.hpp"
#include "dovetail/scheduler/registry.hpp"

namespace dovetail::experiments {

/// A workload, machine or policy with one value for each of its parameters.
struct variant_name {
  std::string base;
  std::vector<std::pair<std::string, std::string>> settings;
  std::uint64_t digest = 0;  ///< Of all that its results depend on.

  /// As a command line takes it.
  [[nodiscard]] std::string spec() const;

  /// Empty if it has no such parameter.
  [[nodiscard]] std::string_view value_of(std::string_view key) const;
};

struct swept_workload {
  variant_name name;
  workload_source source;
};

struct swept_machine {
  variant_name name;
  machine target;
};

struct sweep_case {
  const swept_workload* work = nullptr;
  const swept_machine* place = nullptr;
  const variant_name* policy = nullptr;
  std::uint64_t seed = 0;
};

struct sweep_spec {
  std::vector<swept_workload> workloads;
  std::vector<swept_machine> machines;
  std::vector<variant_name> policies;
  std::vector<std::uint64_t> seeds{0};
  duration timeout = std::chrono::seconds{60};
  bool has_noise = false;
  bool times_planning = false;
  std::vector<std::string> files_read;
  std::vector<std::string> notes;

  [[nodiscard]] std::size_t size() const {
    return workloads.size() * machines.size() * policies.size() * seeds.size();
  }

  /// Seeds change fastest, then policies, then machines.
  [[nodiscard]] sweep_case operator[](std::size_t number) const;

  /// The same for the same case in any sweep, and different once anything that it depends on has changed.
  [[nodiscard]] std::uint64_t key_of(std::size_t number) const;
};

/// The file that each policy of a plug-in came from.
using plugin_files = std::map<std::string, std::string, std::less<>>;

/// Reads and checks all that the file names. Throws `input_error`.
[[nodiscard]] sweep_spec read_sweep(const std::string& path, const policy_registry& policies,
                                    const plugin_files& plugins);

}  // namespace dovetail::experiments
