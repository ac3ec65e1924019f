#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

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

/// Whether each of a machine's devices has an engine like this, or one serves them all.
inline bool is_on_each_device(const engine& unit, const machine& target) {
  return runs_on_gpu(unit.runs.front()) && !(target.is_one_card && std::ranges::all_of(unit.runs, is_copy));
}

/// `engine_for`, looked up once.
class engine_table {
public:
  explicit engine_table(const machine& target)
      : stream_stride_(target.is_one_card ? 4 * (max_stream + 1) : 0) {
    for (std::size_t kind = 0; kind < ids_.size(); ++kind)
      ids_[kind] = engine_for(target, static_cast<command_kind>(kind));
    numbers_ = ids_;
    if (target.device_count() == 1) return;
    const auto own_before = [&](std::size_t id) {
      return static_cast<engine_id>(
          std::ranges::count_if(std::span(target.engines).first(id),
                                [&](const engine& unit) { return is_on_each_device(unit, target); }));
    };
    const engine_id on_a_device = own_before(target.engines.size());
    for (std::size_t kind = 0; kind < ids_.size(); ++kind) {
      const engine_id id = ids_[kind];
      const bool is_own = id < target.engines.size() && is_on_each_device(target.engines[id], target);
      strides_[kind] = is_own ? on_a_device : 0;
      numbers_[kind] = static_cast<engine_id>(
          is_own ? own_before(id) : on_a_device * target.device_count() + id - own_before(id));
    }
  }

  engine_id operator()(command_kind kind) const { return ids_[static_cast<std::size_t>(kind)]; }

  /// Its number among the engines of all devices, as a timeline has them. Where there are several devices,
  /// theirs come first, then those that serve them all, and then the issuing thread.
  [[nodiscard]] engine_id on(device_id id, command_kind kind) const {
    const auto at = static_cast<std::size_t>(kind);
    return static_cast<engine_id>(numbers_[at] + id * strides_[at]);
  }

  /// How many such numbers there are.
  [[nodiscard]] std::size_t size() const { return on(0, command_kind::host) + 1U; }

  /// Tells a device's stream from those of others that use the same engine.
  [[nodiscard]] stream_id key_of(device_id id, stream_id stream) const {
    return stream + id * stream_stride_;
  }

private:
  using by_kind = std::array<engine_id, command_kind_names.size()>;

  stream_id stream_stride_;
  by_kind ids_{};
  by_kind numbers_{};  // On device 0.
  by_kind strides_{};  // From one device to the next.
};

}  // namespace dovetail::detail
