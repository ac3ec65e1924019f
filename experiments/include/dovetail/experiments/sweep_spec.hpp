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

  /// Returns it as a command line takes it, such as "in-order:streams=8".
  [[nodiscard]] std::string spec() const;

  /// Returns the value of a parameter, or an empty text if it has no such parameter.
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

/// One combination. It points into its spec.
struct sweep_case {
  const swept_workload* work = nullptr;
  const swept_machine* place = nullptr;
  const variant_name* policy = nullptr;
  std::uint64_t seed = 0;
};

/// Every combination of these workloads, machines, policies and seeds is a case.
struct sweep_spec {
  std::vector<swept_workload> workloads;
  std::vector<swept_machine> machines;
  std::vector<variant_name> policies;
  std::vector<std::uint64_t> seeds{0};
  duration timeout = std::chrono::seconds{60};  ///< For one case.
  bool has_noise = false;                       ///< Each case is drawn with its machine's noise.
  bool times_planning = false;                  ///< Tables and plots have `planning_us` too.
  std::vector<std::string> files_read;
  std::vector<std::string> notes;  ///< What the reader passed over.

  /// By policy or generator and by parameter, whether no variant in the spec sets it.
  std::map<std::pair<std::string, std::string>, bool> keeps_default;

  /// Returns a name without those parameters, as tables and plots label it.
  [[nodiscard]] variant_name shortened(variant_name name) const;

  /// Returns the number of cases.
  [[nodiscard]] std::size_t size() const {
    return workloads.size() * machines.size() * policies.size() * seeds.size();
  }

  /// Returns a case. Seeds change fastest, then policies, then machines.
  [[nodiscard]] sweep_case operator[](std::size_t number) const;

  /// Returns the key of a case in a journal. It is the same in any sweep, and differs once anything that it
  /// depends on has changed.
  [[nodiscard]] std::uint64_t key_of(std::size_t number) const;
};

/// The file that each policy of a plug-in came from.
using plugin_files = std::map<std::string, std::string, std::less<>>;

/// Reads a spec, and checks all that it names. `plugins` makes a case's key depend on its plug-in's file.
/// Policies are tried in child processes, so the caller must have no other thread. Throws `input_error`.
[[nodiscard]] sweep_spec read_sweep(const std::string& path, const policy_registry& policies,
                                    const plugin_files& plugins = {});

}  // namespace dovetail::experiments
