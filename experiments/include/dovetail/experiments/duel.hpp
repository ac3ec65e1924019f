#pragma once

#include <array>
#include <bitset>
#include <string_view>

#include "dovetail/experiments/measurement.hpp"

namespace dovetail::experiments {

/// What a duel's tasks may have beside an input, a kernel and an output.
enum class task_trait : std::uint8_t { after, arrival, deadline, share, divisible, mergeable, cpu, buffers };
inline constexpr auto task_trait_names = std::to_array<std::string_view>(
    {"after", "arrival", "deadline", "share", "divisible", "mergeable", "cpu", "buffers"});

struct duel_rules {
  std::size_t most_tasks = 4;
  std::size_t tries = 3'000;                           ///< Workloads that the search evaluates.
  std::bitset<task_trait_names.size()> traits{~0ULL};  ///< By `task_trait`; all of them at first.
  duration timeout = std::chrono::seconds{60};         ///< For one workload, in `duel`.
};

/// Returns the small workload on which the first policy's makespan is the largest multiple of the second's,
/// as far as a search finds. Throws `input_error` if the rules allow no workload or the policies decline them
/// all, and `run_error` if one breaks a rule.
[[nodiscard]] workload worst_workload_for(const policy_choice& loser, const policy_choice& winner,
                                          const machine& target, const duel_rules& rules, std::uint64_t seed,
                                          const progress_callback& on_progress = {});

/// The workload that a duel found. Each pair has the loser first.
struct duel_result {
  workload worst;  ///< Not resolved.
  std::array<schedule, 2> planned;
  std::array<timeline, 2> predicted;

  [[nodiscard]] double ratio() const { return to_us(predicted[0].makespan) / to_us(predicted[1].makespan); }
};

/// Calls `worst_workload_for` in a child process, and predicts both policies on its result. A crash or a hang
/// becomes a `run_error`. The caller must have no other thread, and `on_progress` is called in the child.
[[nodiscard]] duel_result duel(const policy_choice& loser, const policy_choice& winner, const machine& target,
                               const duel_rules& rules, std::uint64_t seed,
                               const progress_callback& on_progress = {});

/// A duel's two schedules on a GPU, with the quartiles of the ratio of their makespans within a round.
struct measured_duel {
  std::vector<measurement> measured;
  double lower_ratio = 0;
  double median_ratio = 0;
  double upper_ratio = 0;

  /// Whether the loser was the slower in three rounds of four.
  [[nodiscard]] bool is_confirmed() const { return lower_ratio > 1; }
};

/// Measures the two schedules in turns. Throws `run_error` if the GPU fails.
[[nodiscard]] measured_duel measure_duel(const duel_result& found, const meter& instrument);

}  // namespace dovetail::experiments
