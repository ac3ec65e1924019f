#pragma once

// Holds a policy to the contract of docs/writing-a-policy.md.

#include <cstdint>
#include <optional>
#include <string>

#include "dovetail/experiments/progress.hpp"
#include "dovetail/scheduler/registry.hpp"

namespace dovetail::experiments {

struct check_options {
  std::size_t count = 300;                      ///< Random workloads, each with a machine of its own.
  std::uint64_t seed = 0;                       ///< Of the first. Each of the others has the next.
  duration timeout = std::chrono::seconds{10};  ///< For one workload.
};

/// A rule of the contract, and how a policy broke it.
struct broken_rule {
  std::string rule;
  std::string cause;
};

struct contract_case {
  workload work;  ///< Not resolved.
  machine target;
};

struct failed_case {
  std::uint64_t seed = 0;
  std::size_t tasks_at_first = 0;  ///< Before the workload was shrunk.
  contract_case smallest;          ///< That breaks the same rule.
  broken_rule broken;
  bool needs_noise = false;  ///< The rule is broken only when runs are drawn with that machine's noise.
};

struct check_outcome {
  std::size_t passed = 0;
  std::size_t declined = 0;  ///< Workloads that the policy refused with an `input_error`, as it may.
  std::string why_declined;  ///< The first time.
  std::optional<failed_case> failure;
};

/// Checks the policy until a case fails, and shrinks that case. Each case runs in a child process, so a crash
/// or a hang is a failure like any other, and the caller must have no other thread.
[[nodiscard]] check_outcome check_policy(const policy_choice& chosen, const check_options& options = {},
                                         const progress_callback& on_progress = {});

}  // namespace dovetail::experiments
