#pragma once

// A machine as the simulator sees it: memories, the links between them, and the engines that work on them.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "dovetail/model/internal/clock.hpp"
#include "dovetail/model/internal/engines.hpp"

namespace dovetail::detail {

/// A position among a graph's memories.
enum class memory_id : std::uint8_t { host, device };

struct memory_node {
  std::optional<byte_count> capacity;  ///< Unset for no limit.
  /// The part of its bandwidth that each copy takes. Unset if its users never slow each other.
  std::optional<double> copy_draw;
};

/// One direction between two memories.
struct link_edge {
  memory_id from = memory_id::host;
  memory_id to = memory_id::device;
  const link_direction* rates = nullptr;
};

/// What lies between a command and the one before it in its stream.
enum class stream_joint : std::uint8_t { event, bare, graph };

/// An engine, with what follows from its parameters.
struct engine_node {
  const engine* rules = nullptr;
  memory_id memory = memory_id::device;  ///< The memory of the device or host that it belongs to.
  std::int64_t capacity = 0;             ///< In the parts that `parts_of` or `blocks_of` count.
  std::uint32_t rank = 0;  ///< At one moment, engines choose their next commands in this order: inputs first.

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

  /// The earliest start of a command that became ready at this time, if its engine is free.
  [[nodiscard]] duration start_when(duration ready, bool is_link_busy) const {
    return is_link_busy ? ready + rules->busy_handoff : ready;
  }

  /// From one command's end to the start of one that was waiting for the engine.
  [[nodiscard]] duration pause(bool changes_queue, bool has_waits, bool is_link_busy,
                               stream_joint joint = stream_joint::event) const {
    const std::optional<duration>& special = changes_queue ? rules->switch_gap : rules->wait_gap;
    return (special && (changes_queue || has_waits) ? *special : gap(joint)) +
           (is_link_busy ? rules->busy_gap : duration{});
  }
};

/// A `machine` describes one device, so its graph has two memories and one link each way.
struct machine_graph {
  /// The machine must outlive it. Throws `input_error` if no engine runs some kind of command.
  explicit machine_graph(const machine& target);

  [[nodiscard]] const memory_node& memory(memory_id id) const {
    return memories[static_cast<std::size_t>(id)];
  }
  [[nodiscard]] const link_direction& rates_of(link_id id) const { return *links[id].rates; }

  /// There must be one.
  [[nodiscard]] link_id link_between(memory_id from, memory_id to) const {
    const auto joins = [&](const link_edge& each) { return each.from == from && each.to == to; };
    return static_cast<link_id>(std::ranges::find_if(links, joins) - links.begin());
  }

  const machine* parameters;
  engine_table engine_of;
  std::vector<memory_node> memories;
  std::vector<link_edge> links;
  std::vector<engine_node> engines;  ///< By `engine_id`.
};

}  // namespace dovetail::detail
