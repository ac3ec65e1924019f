#pragma once

// Several devices as the lower bound sees them.

#include <array>
#include <span>

#include "dovetail/model/internal/routes.hpp"
#include "dovetail/model/machine.hpp"
#include "dovetail/model/workload.hpp"

namespace dovetail::detail {

/// Bytes that must go to devices, and that must come from them.
using bytes_each_way = std::array<double, 2>;

struct routed_bytes {
  route way;
  byte_count bytes;
};

/// The speed of the fastest device, or 1 if none is faster than that.
[[nodiscard]] double top_speed(const machine& target);

/// A plain machine whose one device is as good as any of these in every respect, and has the memory of all.
[[nodiscard]] machine best_device(const machine& target);

/// The workload with the times that its kernels have at that speed.
[[nodiscard]] workload at_speed(workload work, double speed);

/// No less than all devices together can move in that direction, or with none given, in both.
[[nodiscard]] bandwidth joint_rate(const machine& target, std::optional<command_kind> direction);

/// The least time in which the links move `all` bytes between host and devices, and those whose routes are
/// `fixed`.
[[nodiscard]] double least_moving_us(const machine& target, bytes_each_way all,
                                     std::span<const routed_bytes> fixed);

}  // namespace dovetail::detail
