#pragma once

#include <span>
#include <vector>

#include "dovetail/scheduler/planner.hpp"

namespace dovetail::detail {

inline constexpr std::size_t most_chunks = 65'536;

/// Whether its tiles can take less device memory than it does. Those that share an input are there together.
[[nodiscard]] bool can_shrink(const task& work);

/// A task that is too large for device memory needs tiles of which several fit at once.
[[nodiscard]] std::size_t fewest_chunks_for(const task& work, std::span<const buffer> buffers,
                                            const machine& target);

/// The pieces of a task. No byte or element is lost or done twice, and no piece is empty. Their `waits` name
/// each other by position.
[[nodiscard]] std::vector<task> cut_into_tiles(const task& whole, const tiling& how, const machine& target,
                                               bool others_copy);

/// Turns a task into one command on a CPU thread, of `threads` that are at work.
void move_to_cpu(task& work, std::uint32_t thread, std::uint32_t threads, const machine& target,
                 bool beside_copies);

/// Whether it is a tile that must be on one device with the others of its task, since they share data there.
[[nodiscard]] bool stays_with_other_tiles(const task& piece);

}  // namespace dovetail::detail
