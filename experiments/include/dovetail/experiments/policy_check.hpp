#pragma once

#include <functional>
#include <optional>
#include <string>

#include "experiments/src/workbench/contract.hpp"

namespace dovetail::experiments {

struct contract_case {
  workload work;
  machine target;
};

struct failed_case {
  std::size_t number = 0;
  std::size_t tasks_at_first = 0;
  contract_case smallest;
  breach broken;
};

struct check_outcome {
  std::size_t passed = 0;
  std::size_t declined = 0;
  std::string why_declined;  ///< The first time.
  std::optional<failed_case> failure;
};

/// Holds the policy to the contract on each case, in processes of their own. It stops at the first case that
/// fails, and shrinks that.
[[nodiscard]] check_outcome check_policy(const policy_choice& chosen, std::size_t count,
                                         const std::function<contract_case(std::size_t)>& case_number,
                                         duration timeout, const std::function<void()>& on_progress);

}  // namespace dovetail::experiments
