#pragma once

#include <algorithm>
#include <vector>

#include "dovetail/analysis/internal/explanation.hpp"

namespace dovetail::detail {

/// `partition_point`, searching outwards from a guess. In millions of commands that saves most cache misses.
template <typename IsBefore>
auto partition_near(const std::vector<position>& sorted, std::size_t guess, IsBefore is_before) {
  std::size_t low = std::min(guess, sorted.size());
  std::size_t high = low;
  for (std::size_t step = 1; low > 0 && !is_before(sorted[low - 1]); step *= 2) low -= std::min(step, low);
  for (std::size_t step = 1; high < sorted.size() && is_before(sorted[high]); step *= 2)
    high = std::min(high + step, sorted.size());
  return std::partition_point(sorted.begin() + static_cast<std::ptrdiff_t>(low),
                              sorted.begin() + static_cast<std::ptrdiff_t>(high), is_before);
}

/// The commands that CUDA's rules put before one. Of several, each is the last to end.
struct predecessors {
  position input = nobody;    ///< Never a command of the host, which holds up the issue instead.
  position ahead = nobody;    ///< In its stream, or on its thread.
  position barrier = nobody;  ///< Through the default stream, or a sync of the whole device.
};

/// A timeline's orders, and who had to wait for whom. A rule that the times break, as those of a file from
/// another tool may, is left out.
struct precedence {
  /// `planned` may be null.
  precedence(const timeline& whole, const workload* planned);

  [[nodiscard]] const timeline_entry& operator[](position at) const { return run->entries[at]; }
  [[nodiscard]] duration end_of(position at) const { return at == nobody ? duration{} : (*this)[at].end; }
  [[nodiscard]] position later_of(position one, position other) const {
    return one == nobody || end_of(other) > end_of(one) ? other : one;
  }
  [[nodiscard]] position issued_before(position at) const {
    return turn[at] == 0 ? nobody : by_issue[turn[at] - 1];
  }

  /// Whether the times allow that `later` waited for `earlier`, which may be `nobody`.
  [[nodiscard]] bool can_follow(position earlier, position later) const;

  /// Of commands that are sorted by end, the last that had ended at `time` and had begun before `waiter`.
  [[nodiscard]] position last_ended(const std::vector<position>& sorted, duration time,
                                    position waiter) const;

  /// What kept a sync from returning at once; `nobody` for any other command.
  [[nodiscard]] position awaited_by(position sync) const;

  const timeline* run;
  std::vector<position> by_issue;
  std::vector<position> turn;  ///< The inverse of `by_issue`.
  std::vector<position> by_end;
  std::vector<std::vector<position>> starts_on;  ///< By engine.
  std::vector<std::vector<position>> ends_on;
  std::vector<predecessors> before;
};

}  // namespace dovetail::detail
