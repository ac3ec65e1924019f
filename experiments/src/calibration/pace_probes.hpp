#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "experiments/src/gpu/link_probe.hpp"

namespace dovetail::experiments {

enum class pacing : std::uint8_t {
  queued,      ///< Behind a long kernel, so that all is issued before any of it runs: the GPU sets the pace.
  open,        ///< Issued as fast as the host can.
  one_by_one,  ///< Each command is issued when the one before is known to have ended.
};

inline constexpr int lanes = 0;
inline constexpr duration short_kernel_time = std::chrono::microseconds{12};

/// A few short commands, over and over, so that the fixed costs between them make up much of the time.
struct pace_probe {
  /// A letter for each command, and a space between tasks. h, H, U and X copy 4 KiB, 128 KiB, 1 MiB and 4 MiB
  /// in; d, D, V and Y copy as much out; p and q are h and d from pageable memory; e is an empty kernel, K
  /// one of 12 us; s is a sync.
  std::string_view pattern;
  pacing pace = pacing::queued;
  int streams = lanes;      ///< That the tasks take in turn; or `lanes`, or `default_stream`.
  bool is_chained = false;  ///< Each task waits for the one before.
  int most_rounds = 24;
  bool is_watched = true;              ///< Otherwise it is issued as a plain program would, without events.
  bool is_graph = false;               ///< Each task is one.
  std::optional<command_kind> beside;  ///< The direction of a copy that runs for longer than all the rest.
};

[[nodiscard]] std::vector<pace_probe> pace_probes();
/// Those without events, and those of graphs.
[[nodiscard]] std::vector<pace_probe> plain_pace_probes();
[[nodiscard]] schedule schedule_of(const pace_probe& probe, duration kernel_time = short_kernel_time);

/// From the end of the long kernel, if the probe has one, and without the long copy. `seen_after` is how long
/// after its end the host knew of that, where the timeline does not include it.
[[nodiscard]] duration span_of(const pace_probe& probe, const timeline& run, duration seen_after);

struct paced_runs {
  pace_probe probe;
  std::vector<duration> spans;
  std::vector<duration> last_calls;
};

struct pace_timings {
  std::vector<paced_runs> watched;
  std::vector<paced_runs> plain;
  link_reading link;  ///< The usual one meanwhile.
  /// How often the kernels e and K follow each other in a stream without events,
  duration empty_kernel_period{};
  duration short_kernel_period{};
  duration watched_kernel_period{};         ///< and K with an event behind each.
  std::optional<duration> shortest_period;  ///< What the testbed's `time_shortest_kernels` gave.
};

/// Runs all probes. It must come before any tracing, after which launches and graphs stay slower in a
/// process.
[[nodiscard]] pace_timings time_pace(testbed& gpu, const machine& outline);

/// Fits the fixed costs that no other probe gave.
void fit_pace(const pace_timings& timings, machine& target);

}  // namespace dovetail::experiments
