#pragma once

// What every policy must do, on any workload.

#include <optional>
#include <string>

#include "dovetail/experiments/policy_check.hpp"

namespace dovetail::experiments {

/// The first rule that the policy breaks on a workload that is not yet resolved. Throws `input_error` if the
/// policy declines the workload, as it may.
[[nodiscard]] std::optional<broken_rule> find_broken_rule(const workload& given, const machine& target,
                                                          const policy_choice& chosen);

inline constexpr std::string_view rule_about_noise = "copes with times that differ from the estimates";

/// With the noise under which that rule is checked.
[[nodiscard]] machine with_noise(machine target);

}  // namespace dovetail::experiments
