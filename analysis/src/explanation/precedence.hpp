#pragma once

#include <algorithm>
#include <ranges>
#include <span>
#include <vector>

#include "dovetail/analysis/internal/explanation.hpp"

namespace dovetail::detail {

/// The first index below `size` that is not `is_before`, searched outwards from a guess. A good guess makes
/// it take constant time.
template <typename IsBefore>
std::size_t partition_near(std::size_t size, std::size_t guess, IsBefore is_before) {
  std::size_t low = guess;
  std::size_t high = guess;
  for (std::size_t step = 1; low > 0 && !is_before(low - 1); step *= 2) {
    high = low - 1;
    low -= std::min(step, low);
  }
  for (std::size_t step = 1; high >= guess && high < size && is_before(high); step *= 2) {
    low = high + 1;
    high = std::min(high + step, size);
  }
  return low == high ? low : *std::ranges::partition_point(std::views::iota(low, high), is_before);
}

/// A copy of a timeline with its entries in the order of issue, which a file from another tool may lack.
struct sorted_timeline {
  explicit sorted_timeline(const timeline& given);

  timeline run;
  std::vector<position> given_position;  ///< Of each of its entries.
};

/// The orders in which a timeline's commands started and ended, and which had to wait for which by CUDA's
/// rules. A rule that the times break, as those of a file from another tool may, is left out.
class precedence {
public:
  /// The entries must be in the order of issue, and outlive it. `planned` may be null.
  precedence(const timeline& run, const workload* planned);

  [[nodiscard]] const timeline& run() const { return *run_; }
  [[nodiscard]] position size() const { return static_cast<position>(entries_.size()); }
  [[nodiscard]] const timeline_entry& operator[](position at) const { return entries_[at]; }
  [[nodiscard]] duration end_of(position at) const { return at == nobody ? duration{} : entries_[at].end; }

  [[nodiscard]] std::span<const position> by_end() const { return by_end_; }
  [[nodiscard]] std::span<const position> starts_on(engine_id engine) const {
    return engines_[engine].starts;
  }
  [[nodiscard]] std::span<const position> ends_on(engine_id engine) const {
    return engines_[engine].ends.empty() ? engines_[engine].starts : engines_[engine].ends;
  }

  /// The last of its inputs to end. That is never a command of the host, which holds up the issue instead.
  [[nodiscard]] position input(position at) const { return before_[at].input; }
  /// The command before it in its stream, or on its thread.
  [[nodiscard]] position ahead(position at) const { return before_[at].ahead; }
  /// The last to end of those that it follows through the default stream, or as a sync of the whole device.
  [[nodiscard]] position barrier(position at) const { return barriers_.empty() ? nobody : barriers_[at]; }
  /// The command that its thread issued before it.
  [[nodiscard]] position previous_issue(position at) const {
    if (!previous_issues_.empty()) return previous_issues_[at];
    return at == 0 ? nobody : at - 1;
  }
  /// When its input, the command ahead and its barrier had ended.
  [[nodiscard]] duration unblocked(position at) const {
    return std::max(std::max(end_of(input(at)), end_of(ahead(at))), end_of(barrier(at)));
  }
  /// What kept a sync from returning at once; `nobody` for any other command.
  [[nodiscard]] position awaited_by(position sync) const;

  /// Whether the times allow that `later` waited for `earlier`, which may be `nobody`.
  [[nodiscard]] bool can_follow(position earlier, position later) const;

  /// The last command that had ended at `time` and had begun before `waiter`.
  [[nodiscard]] position last_ended(duration time, position waiter) const {
    return last_ended_among(by_end_, last_found_, time, waiter);
  }
  /// The same among the commands of the waiter's engine.
  [[nodiscard]] position last_ended_on_engine(duration time, position waiter) const {
    const engine_id engine = entries_[waiter].engine;
    return last_ended_among(ends_on(engine), engines_[engine].last_found, time, waiter);
  }

private:
  struct predecessors {
    position input = nobody;
    position ahead = nobody;
  };

  struct engine_order {
    std::vector<position> starts;
    std::vector<position> ends;          // Empty if that is the same order.
    mutable std::size_t last_found = 0;  // Each search begins where the last one ended.
  };

  [[nodiscard]] position later_of(position one, position other) const {
    return one == nobody || end_of(other) > end_of(one) ? other : one;
  }
  [[nodiscard]] position last_ended_among(std::span<const position> sorted, std::size_t& last_found,
                                          duration time, position waiter) const;
  void sort_commands();
  void link_streams(const workload* planned);
  void link_threads();

  const timeline* run_;
  std::span<const timeline_entry> entries_;
  std::vector<engine_order> engines_;
  std::vector<position> by_end_;
  mutable std::size_t last_found_ = 0;
  std::vector<predecessors> before_;
  std::vector<position> barriers_;         // Empty if no command has one.
  std::vector<position> previous_issues_;  // Empty if one thread issued all.
};

}  // namespace dovetail::detail
