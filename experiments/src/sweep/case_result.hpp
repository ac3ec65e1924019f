#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "dovetail/experiments/internal/isolation.hpp"
#include "dovetail/experiments/sweep_spec.hpp"

namespace dovetail::experiments {

enum class case_status : std::uint8_t {
  ok,
  refused,  ///< The policy or the machine cannot take the workload.
  failed,   ///< The policy broke a rule, or threw.
  crashed,
  hung,
};
inline constexpr auto case_status_names =
    std::to_array<std::string_view>({"ok", "refused", "failed", "crashed", "hung"});

/// In the journal's order. The last differs from run to run, and is shown only on request.
inline constexpr auto figure_names = std::to_array<std::string_view>(
    {"makespan_us", "lower_bound_us", "latency_mean_us", "latency_p99_us", "missed_deadlines",
     "throughput_per_s", "peak_memory_bytes", "planning_us"});

struct case_result {
  case_status status = case_status::ok;
  std::array<double, figure_names.size()> figures{};
  std::string message;

  [[nodiscard]] bool is_fault() const { return status > case_status::refused; }
  [[nodiscard]] bool hung_before(duration timeout) const {
    return status == case_status::hung && figures.back() < to_us(timeout);
  }
};

/// Catches what it can. The rest takes a process of its own.
[[nodiscard]] case_result run_case(const sweep_case& one, const policy_registry& policies, bool has_noise);

/// On one line, with tabs between.
[[nodiscard]] std::string to_line(const case_result& result);
[[nodiscard]] std::optional<case_result> result_from(std::string_view line);
[[nodiscard]] case_result result_from(const isolated_result& ended);

}  // namespace dovetail::experiments
