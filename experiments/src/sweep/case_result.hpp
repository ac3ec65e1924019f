#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "dovetail/experiments/internal/isolation.hpp"
#include "dovetail/experiments/sweep.hpp"

namespace dovetail::experiments {

/// An exception becomes a result. To survive a crash or a hang, call it in a child process.
[[nodiscard]] case_result run_case(const sweep_case& one, const policy_registry& policies, bool has_noise);

/// On one line, with tabs between.
[[nodiscard]] std::string to_line(const case_result& result);
[[nodiscard]] std::optional<case_result> result_from(std::string_view line);
[[nodiscard]] case_result result_from(const isolated_result& ended);

}  // namespace dovetail::experiments
