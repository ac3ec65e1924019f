#pragma once

// Every policy on one workload.

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "dovetail/experiments/measurement.hpp"
#include "dovetail/model/internal/run_figure.hpp"

namespace dovetail::experiments {

using detail::service_figures;

/// A policy that has no place in a ranking.
struct refusal {
  std::string policy;
  std::string cause;
};

struct rank_options {
  /// Ranked beside every policy's defaults, such as "in-order:streams=8".
  std::vector<std::string> variants;
  std::uint64_t seed = 0;  ///< For policies that search.

  /// The figure to rank by, as `--json` names it. If it is empty, that is `missed_deadlines` for a workload
  /// that has deadlines, and otherwise `makespan_us`. The makespan decides a tie.
  std::string by;

  /// Names of policies that may crash, such as those of plug-ins. Each is first tried in a child process, so
  /// if there are any, the caller must have no other thread.
  std::set<std::string, std::less<>> untrusted;

  /// Plug-ins that crashed as they were loaded. They count as faults, and a variant of an unknown policy is
  /// then refused and not thrown, since it may be theirs.
  std::vector<refusal> crashed_plugins;

  duration timeout = std::chrono::seconds{60};  ///< For the trial of one untrusted policy.
  step_callback on_step;                        ///< Told of each policy before it runs.
};

struct ranked_policy {
  std::string policy;  ///< With every parameter spelt out.
  schedule planned;
  duration planning{};  ///< The time that it took to plan.
  timeline predicted;
  std::optional<measurement> measured;  ///< Only from `rank_on_gpu`.

  /// Latency, deadlines, throughput and memory: of the prediction, or on a GPU of the traced repeat, if any.
  std::optional<service_figures> service;

  /// The measured one if there is one, and otherwise the predicted one.
  [[nodiscard]] duration makespan() const { return measured ? measured->makespan : predicted.makespan; }
};

struct ranking {
  machine target;  ///< That the plans were made for. On a GPU, it has the link's rates of that moment.
  duration lower_bound{};
  std::vector<ranked_policy> policies;  ///< The best first. There is at least one.
  std::vector<refusal> refused;         ///< Those that declined the workload or were at fault.
  std::vector<std::string> faults;      ///< Crashes, hangs, exceptions, broken rules and wrong outputs.
  detail::run_figure by;                ///< What the policies are ranked by.
};

/// Predicts a resolved workload under every policy of the registry and every variant. A policy at fault does
/// not stop the others. Throws `input_error` for a bad variant, or if no policy can run the workload.
[[nodiscard]] ranking rank(const workload& resolved, const machine& target, const policy_registry& policies,
                           const rank_options& options = {});

/// The same, and then measures the policies, interleaved. Also throws `no_gpu_error` from `open`, and
/// `run_error` if the GPU fails.
[[nodiscard]] ranking rank_on_gpu(const workload& resolved, const machine& target,
                                  const policy_registry& policies, const gpu_opener& open,
                                  const rank_options& options = {}, const measure_options& measuring = {});

}  // namespace dovetail::experiments
