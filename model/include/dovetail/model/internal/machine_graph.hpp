#pragma once

// A machine as the simulator sees it: the engines of all its devices, and the routes between their memories.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "dovetail/model/internal/clock.hpp"
#include "dovetail/model/internal/engines.hpp"

namespace dovetail::detail {

/// What lies between a command and the one before it in its stream.
enum class stream_joint : std::uint8_t { event, bare, graph };

/// An engine, with what follows from its parameters.
struct engine_node {
  const engine* rules = nullptr;
  device_id device = 0;       ///< 0 for one that serves all.
  std::int64_t capacity = 0;  ///< In the parts that `parts_of` or `blocks_of` count.
  std::uint32_t rank =
      0;  ///< At one moment, a device's engines choose their next commands in this order: inputs first.

  /// Between two of its commands in one stream.
  [[nodiscard]] duration gap(stream_joint joint) const {
    if (joint == stream_joint::event) return rules->gap;
    return joint == stream_joint::graph ? rules->graph_gap : rules->bare_gap.value_or(rules->gap);
  }

  /// From the end of a dependency to the earliest start of the command that waits for it.
  [[nodiscard]] duration handoff(bool is_other_stream, bool is_other_engine,
                                 stream_joint joint = stream_joint::event) const {
    if (is_other_stream) return is_other_engine ? rules->handoff : rules->peer_handoff;
    if (is_other_engine && joint == stream_joint::graph && rules->graph_handoff) return *rules->graph_handoff;
    if (is_other_engine) return rules->stream_handoff.value_or(rules->handoff);
    return rules->takes_turns ? duration{} : gap(joint);  // One that takes turns pauses as it chooses.
  }

  /// The earliest start of a command on a free engine, while another engine copies.
  [[nodiscard]] duration start_on_busy_link(duration ready, duration call_end) const {
    return std::max(ready, call_end + rules->start + rules->busy_start) + rules->busy_handoff;
  }

  /// From one command's end to the start of one that was waiting for the engine.
  [[nodiscard]] duration pause(bool changes_queue, bool has_waits, bool is_link_busy,
                               stream_joint joint = stream_joint::event) const {
    const std::optional<duration>& special = changes_queue ? rules->switch_gap : rules->wait_gap;
    return (special && (changes_queue || has_waits) ? *special : gap(joint)) +
           (is_link_busy ? rules->busy_gap : duration{});
  }
};

/// The routes of a plain machine.
inline constexpr route_id route_in = 0;
inline constexpr route_id route_out = 1;

struct machine_graph {
  /// The machine must outlive it. Throws `input_error` if no engine runs some kind of command.
  explicit machine_graph(const machine& target);

  /// The part of a copy's time on that route in which no bytes move.
  [[nodiscard]] duration latency_of(route_id way) const { return latencies[way]; }

  const machine* parameters;
  engine_table engine_of;
  clock_resources resources;
  std::vector<duration> latencies;   ///< By route.
  std::vector<engine_node> engines;  ///< By the numbers of `engine_table::on`.
};

}  // namespace dovetail::detail
