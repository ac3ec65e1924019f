#pragma once

// Why a timeline took as long as it did. docs/explaining.md gives the rules.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "dovetail/analysis/detail/positions.hpp"
#include "dovetail/model/internal/service.hpp"
#include "dovetail/model/timeline.hpp"
#include "dovetail/model/workload.hpp"

namespace dovetail::detail {

enum class wait_cause : std::uint8_t {
  input,
  host_issuing,
  host_reacting,
  host_working,  ///< On a `host` command.
  held_back,     ///< The policy issued it only after something that it does not depend on.
  host_late,     ///< Issued late, and nothing that is known says why.
  other_stream,  ///< Ready, but in a queue behind a command that was not.
  default_stream,
  own_stream,
  memory,
  sync,
  pageable_copy,
  arrival,
  engine_busy,  ///< Only on the critical path.
  pause,
  unexplained,  ///< Issued and ready, for too long to call it a pause.
  no_work,
};

inline constexpr std::array<std::string_view, 17> wait_cause_names{
    "input",        "host_issuing",   "host_reacting", "host_working", "held_back", "host_late",
    "other_stream", "default_stream", "own_stream",    "memory",       "sync",      "pageable_copy",
    "arrival",      "engine_busy",    "pause",         "unexplained",  "no_work"};

constexpr std::string_view name_of(wait_cause cause) {
  return wait_cause_names.at(static_cast<std::size_t>(cause));
}

using time_by_cause = std::array<duration, wait_cause_names.size()>;

/// A command that ran, or a wait between two.
struct path_segment {
  duration from{};
  duration until{};
  position command = nobody;  ///< `nobody` for a wait.
  /// For a command, why the rest of the path had to wait for it; `no_work` for the last.
  wait_cause cause = wait_cause::no_work;

  [[nodiscard]] duration length() const { return until - from; }
};

/// The kinds of command, and last that of the inputs that come from another device.
inline constexpr auto path_kind_names = [] {
  std::array<std::string_view, command_kind_names.size() + 1> names;
  *std::ranges::copy(command_kind_names, names.begin()).out = "peer";
  return names;
}();

/// What the whole critical path consists of, however few of its segments are listed.
struct path_totals {
  std::size_t segments = 0;
  std::size_t commands = 0;
  std::array<duration, path_kind_names.size()> running{};  ///< By kind.
  time_by_cause running_for{};  ///< The same time, by why the path waited for each command.
  time_by_cause waiting{};
};

/// Time for which a command that had been issued, and had its inputs, queued behind other tasks' commands.
struct queue_wait {
  duration length{};
  position waiting = nobody;  ///< `nobody` if there was no such wait.
  position behind = nobody;   ///< The culprit.
  std::uint32_t others = 0;   ///< Further commands that the engine ran meanwhile.
};

/// An engine with more streams than hardware queues.
struct shared_queues {
  engine_id engine = 0;
  std::size_t streams = 0;
  std::uint32_t queues = 0;
  queue_wait longest;  ///< Of a ready command, behind another stream's in its queue.
};

/// Idle time with one cause. Where the cause changes while an engine idles, the next gap begins.
struct idle_gap {
  duration from{};
  duration until{};
  wait_cause cause = wait_cause::no_work;
  position waiting = nobody;  ///< The command that the engine would have run.
  position blamed = nobody;   ///< The command that kept it from that, if one did.
  queue_wait queued;          ///< The part of the gap in which a result that it waited for was itself queued.

  [[nodiscard]] duration length() const { return until - from; }
};

struct engine_account {
  engine_id engine = 0;
  duration busy{};       ///< While it ran at least one command.
  time_by_cause idle{};  ///< Over all gaps, listed or not.
  std::size_t gap_count = 0;
  std::vector<idle_gap> gaps;  ///< By time.
};

struct overlap_achieved {
  duration copying{};  ///< While at least one copy ran, summed over the devices.
  duration hidden{};   ///< The part of that while a kernel ran on the same device.
  duration busy{};     ///< Summed over the GPU's engines.
};

/// One direction of a link, or the sum of both where that has a limit.
struct link_use {
  std::string name;
  byte_count bytes;
  double load = 0;   ///< The part of what it can carry within the makespan.
  duration delay{};  ///< How much longer it made copies take, in all, than their devices' own links need.
};

struct explanation {
  std::vector<path_segment> critical_path;  ///< By time. In full, it tiles the time from 0 to the makespan.
  path_totals path;
  std::vector<engine_account> engines;  ///< Those of the GPU.
  overlap_achieved overlap;
  std::vector<queue_wait> queue_waits;      ///< The longest few on the critical path.
  std::vector<shared_queues> queue_limits;  ///< Those that kept commands from an engine with room for them.
  /// Those that carried anything, by their delay and then by their load. A plain machine has none.
  std::vector<link_use> links;
};

/// What a timeline does not show. Either may be null.
struct explanation_context {
  const workload* planned = nullptr;  ///< Ignored unless it has every command of the timeline.
  const machine* target = nullptr;
};

/// How many an explanation lists. It keeps the longest.
struct listing_limits {
  std::size_t gaps = SIZE_MAX;      ///< Of each engine.
  std::size_t segments = SIZE_MAX;  ///< Of the critical path.
};

[[nodiscard]] explanation explain(const timeline& run, explanation_context context = {},
                                  listing_limits most = {});

/// Stands in as context for a plan that was not kept: the timeline's tasks, with the arrivals, memory,
/// pageable copies and syncs of the user's tasks that they came from.
[[nodiscard]] workload recover_plan(const timeline& run, const workload& resolved);

/// How the user's tasks were served in a run whose plan was not kept. It leaves out the write-backs of
/// buffers, which count towards a task's latency, since a timeline does not say whose they were.
[[nodiscard]] task_service recover_service(const timeline& run, const workload& resolved);

}  // namespace dovetail::detail
