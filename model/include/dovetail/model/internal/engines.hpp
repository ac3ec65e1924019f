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
