#pragma once

#include <array>
#include <bitset>
#include <string_view>

#include "dovetail/experiments/progress.hpp"
#include "dovetail/scheduler/registry.hpp"

namespace dovetail::experiments {

/// What a duel's tasks may have beside an input, a kernel and an output.
enum class task_trait : std::uint8_t { after, arrival, deadline, share, divisible, mergeable, cpu };
inline constexpr auto task_trait_names = std::to_array<std::string_view>(
    {"after", "arrival", "deadline", "share", "divisible", "mergeable", "cpu"});

struct duel_rules {
  std::size_t most_tasks = 4;
  std::size_t tries = 3'000;                           ///< Workloads that the search evaluates.
  std::bitset<task_trait_names.size()> traits{~0ULL};  ///< By `task_trait`; all of them at first.
};

/// Returns the small workload on which the first policy's makespan is the largest multiple of the second's,
/// as far as a search finds. Throws `input_error` if the rules allow no workload or the policies decline them
/// all, and `run_error` if one breaks a rule.
[[nodiscard]] workload worst_workload_for(const policy_choice& loser, const policy_choice& winner,
                                          const machine& target, const duel_rules& rules, std::uint64_t seed,
                                          const progress_callback& on_progress = {});

}  // namespace dovetail::experiments
