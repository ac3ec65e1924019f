#pragma once

// A timeline taken apart into its order, its durations and its gaps, so that each can be swapped for
// another's.

#include <array>
#include <optional>
#include <vector>

#include "explanation/holds.hpp"

namespace dovetail::detail {

/// What passes between an event and one that waits for it.
enum class lag_kind : std::uint8_t {
  call,      ///< From an issue to the next.
  reaction,  ///< From an end to an issue.
  launch,    ///< From an issue to its start.
  handoff,   ///< From an end to a start on another engine.
  pause,     ///< From an end to a start on the same engine.
  queue,     ///< From a start to the start of a command that was behind it.
  drain,     ///< From an end to that of a sync.
};
inline constexpr std::size_t lag_kinds = 7;

struct ordering {
  position from = 0;
  position to = 0;
  lag_kind kind = lag_kind::call;
  bool binds = false;  ///< `to` waited for this last.

  /// The command whose lag this is. A call takes its time whichever comes next.
  [[nodiscard]] position owner() const { return kind == lag_kind::call ? from : to; }
};

struct order_graph {
  std::vector<ordering> edges;
  /// By command: when it was issued, if it waited for no other command, as at an arrival.
  std::vector<std::optional<duration>> fixed_issue;
  std::vector<duration> lengths;  ///< By command. A sync's waiting is no part of it.
};

/// A timeline in the order of issue, with the positions of its commands in the one that it is set against.
struct paired_run {
  const timeline* own = nullptr;
  const timeline* other = nullptr;
  std::vector<position> twin;
};

[[nodiscard]] order_graph graph_of(const paired_run& runs);

}  // namespace dovetail::detail
