#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "dovetail/model/timeline.hpp"

namespace dovetail {

/// The same command in two timelines, by its position in the entries of each. One side may lack it.
struct command_pair {
  std::optional<std::size_t> a;
  std::optional<std::size_t> b;
};

/// How two timelines first differ.
enum class divergence_cause : std::uint8_t {
  missing,  ///< Only one timeline has the command.
  order,    ///< Its engine ran another command in its place.
  start,    ///< It started at another time.
  length,   ///< It started alike, and ended at another time.
  device,   ///< It ran on another device.
};

/// The command at which two timelines first differ.
struct divergence {
  command_pair command;
  divergence_cause cause = divergence_cause::missing;
  std::size_t instead = 0;  ///< For `order`: the position in B of the command that ran in its place.
};

/// Two timelines, A and B, command by command.
struct comparison {
  std::vector<command_pair> commands;  ///< By the earlier of their two starts.
  std::optional<divergence> first_divergence;
};

/// Pairs commands by task name, position in the chain and kind. The timelines part ways at the first command
/// that is missing or out of order, or whose start or end differs by more than `tolerance`.
[[nodiscard]] comparison compare(const timeline& a, const timeline& b, duration tolerance);

/// For timelines of different plans: one entry for each of the user's tasks and each kind of command, from
/// the first start to the last end among its tiles, or as long as the merged command that it is part of.
[[nodiscard]] timeline by_source(const timeline& run);

/// How far `value` is above `reference`, in percent of that; 0 if the reference is 0.
[[nodiscard]] double error_percent(duration value, duration reference);

}  // namespace dovetail
