#pragma once

// Runs the cases of a sweep; docs/sweeps.md describes them.

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/experiments/progress.hpp"
#include "dovetail/experiments/sweep_spec.hpp"

namespace dovetail::experiments {

using detail::estimate;

enum class case_status : std::uint8_t {
  ok,
  refused,  ///< The policy or the machine cannot take the workload.
  failed,   ///< The policy broke a rule, or threw.
  crashed,
  hung,
};
inline constexpr auto case_status_names =
    std::to_array<std::string_view>({"ok", "refused", "failed", "crashed", "hung"});

/// The figures of a case. The last differs from run to run, and is shown only if the spec asks for it.
inline constexpr auto figure_names = std::to_array<std::string_view>(
    {"makespan_us", "lower_bound_us", "latency_mean_us", "latency_p99_us", "missed_deadlines",
     "throughput_per_s", "peak_memory_bytes", "latency_p50_us", "rejected", "goodput_per_s", "h2d_bytes",
     "d2h_bytes", "peer_bytes", "evictions", "planning_us"});

/// Returns the place of a name in `figure_names`, or their number if it is none of them.
constexpr std::size_t figure_number(std::string_view name) {
  return static_cast<std::size_t>(std::ranges::find(figure_names, name) - figure_names.begin());
}

struct case_result {
  case_status status = case_status::ok;
  /// By `figure_names`. For a case that hung, the last is how long it ran. A latency is NaN if all tasks were
  /// rejected.
  std::array<double, figure_names.size()> figures{};
  std::string message;  ///< Why it is not `ok`.
  /// Those of each class of tasks, by names such as `urgent.latency_p99_us`.
  std::map<std::string, double> class_figures;

  [[nodiscard]] bool is_fault() const { return status > case_status::refused; }
  /// Whether it was stopped under a shorter timeout than this one.
  [[nodiscard]] bool hung_before(duration timeout) const {
    return status == case_status::hung && figures.back() < to_us(timeout);
  }
};

/// Simulates one case in this process. Throws `input_error` if the policy or the machine cannot take the
/// workload, and `run_error` if the policy breaks a rule.
[[nodiscard]] case_result run_case(const sweep_case& one, const policy_registry& policies, bool has_noise);

/// By the number of the case in its spec.
using sweep_results = std::map<std::size_t, case_result>;

struct sweep_options {
  std::size_t shards = 0;        ///< The parts that the cases are divided into; 0 for no division.
  std::size_t shard = 0;         ///< The part to run: the cases whose numbers leave this remainder.
  std::size_t jobs = 0;          ///< Cases at a time; 0 for one on each core.
  bool retry = false;            ///< Runs the cases again that are known to have failed, crashed or hung.
  std::filesystem::path folder;  ///< For a journal that gets each result at once; empty for none.

  /// Returns the name of this shard's files without their extension: "results", or such as "shard-3-of-8".
  [[nodiscard]] std::string stem() const;
};

/// Returns the numbers of the shard's cases, in order. Throws `input_error` if there is no such shard.
[[nodiscard]] std::vector<std::size_t> cases_in(const sweep_spec& spec, const sweep_options& options);

/// Returns what the journals in the folder hold of the shard's cases. Throws `input_error`.
[[nodiscard]] sweep_results saved_results(const sweep_spec& spec, const sweep_options& options);

/// Returns the cases that `run_sweep` would run: those without a result, those that hung under a shorter
/// timeout, and any that are to be retried.
[[nodiscard]] std::vector<std::size_t> pending_cases(const sweep_spec& spec, const sweep_options& options,
                                                     const sweep_results& known);

/// Runs the pending cases, and returns their results together with the `known` ones. Each case runs in a
/// child process, so the caller must have no other thread. Throws `input_error` if the journal cannot be
/// written.
[[nodiscard]] sweep_results run_sweep(const sweep_spec& spec, const policy_registry& policies,
                                      const sweep_options& options = {}, sweep_results known = {},
                                      const progress_callback& on_progress = {});

/// Throws `input_error` unless every case has a result, as it must once all shards' journals are joined.
void check_complete(const sweep_spec& spec, const sweep_options& options, const sweep_results& results);

/// Throws `run_error` if a case failed, crashed or hung, or if every case of a whole sweep was refused.
void fail_on_cases(const sweep_spec& spec, const sweep_options& options, const sweep_results& results);

/// A figure of one class of tasks, over those seeds whose workloads have the class.
struct class_estimate {
  std::size_t cases = 0;
  estimate mean;
};

/// One workload, machine and policy, over the seeds.
struct sweep_group {
  std::size_t first_case = 0;
  std::size_t ok = 0;             ///< The number of its cases that have figures.
  std::vector<estimate> figures;  ///< The means of those, by `figure_names`; empty if there are none.
  std::map<std::string, class_estimate> class_figures;
};

/// Returns the groups in the order of their cases. Throws `std::out_of_range` if a case has no result.
[[nodiscard]] std::vector<sweep_group> groups_of(const sweep_spec& spec, const sweep_results& results);

}  // namespace dovetail::experiments
