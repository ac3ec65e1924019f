#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "dovetail/model/machine.hpp"

namespace dovetail::detail {

/// An engine's capacity is counted in whole parts, so that three thirds fit.
inline constexpr std::int64_t parts_per_slot = 1'000'000;
inline constexpr double rounding_slack = 1e-6;

inline std::int64_t parts_of(const command& what) {
  return std::max<std::int64_t>(1, static_cast<std::int64_t>(what.share * parts_per_slot + rounding_slack));
}

/// The same where an engine runs waves: a part is a multiprocessor then.
inline std::int64_t blocks_of(const command& what, const machine& target) {
  return std::max<std::int64_t>(
      1, static_cast<std::int64_t>(what.share * target.multiprocessors + rounding_slack));
}

inline std::int64_t capacity_of(const engine& unit, const machine& target) {
  return unit.runs_waves ? target.multiprocessors : unit.slots * parts_per_slot;
}

/// From the end of a command to the earliest start of the next in its stream, on the same engine. An engine
/// that takes turns stays with the queue, and pauses then.
inline duration delay_in_stream(const engine& rules) { return rules.takes_turns ? duration{} : rules.gap; }

/// From one command's end to the start of one that was waiting for the engine.
inline duration pause_of(const engine& rules, bool changes_queue, bool has_waits, bool is_link_busy) {
  const std::optional<duration>& special = changes_queue ? rules.switch_gap : rules.wait_gap;
  return (special && (changes_queue || has_waits) ? *special : rules.gap) +
         (is_link_busy ? rules.busy_gap : duration{});
}

/// At one moment, engines choose their next commands in the order of this: inputs first.
inline std::uint32_t rank_of(const engine& rules) {
  return static_cast<std::uint32_t>(std::ranges::min(rules.runs));
}

/// `engine_for`, looked up once.
class engine_table {
public:
  explicit engine_table(const machine& target) {
    for (std::size_t kind = 0; kind < ids_.size(); ++kind)
      ids_[kind] = engine_for(target, static_cast<command_kind>(kind));
  }

  engine_id operator()(command_kind kind) const { return ids_[static_cast<std::size_t>(kind)]; }

private:
  std::array<engine_id, command_kind_names.size()> ids_{};
};

}  // namespace dovetail::detail
