#pragma once

// The steps of `free_iterations`: finding what repeats, telling iterations from layers, and finding branches.

#include <algorithm>
#include <span>
#include <vector>

#include "dovetail/analysis/internal/traced_program.hpp"

namespace dovetail::detail {

/// Steps of the same likeness could be each other's repetitions.
using step_likeness = std::pair<command_kind, name_id>;

inline step_likeness likeness_of(const program_step& step) {
  return {step.what.kind, moves_bytes(step.what.kind) ? 0 : step.traced->name};
}
inline bool are_alike(const program_step& one, const program_step& other) {
  return likeness_of(one) == likeness_of(other);
}

inline bool has_kind(std::span<const program_step> steps, command_kind kind) {
  return std::ranges::any_of(steps, [&](const program_step& each) { return each.what.kind == kind; });
}

/// Gives the steps new places, from 0 up without a gap. Where several get the same, the first of them stays,
/// and what waited for the others waits for that.
void move_steps(traced_program& program, std::span<const position> places);

/// Leaves out the migrations that are within kernels, since a change that moves those cannot take them along.
void fold_page_faults(traced_program& program);

/// The steps of each iteration. Together they fill a stretch of the program, and are sorted by their first
/// steps. Empty unless there are two or more.
using step_groups = std::vector<std::vector<position>>;

/// Between each bound and the next.
[[nodiscard]] step_groups groups_between(std::span<const position> bounds);

/// Those that were issued one after the other.
[[nodiscard]] step_groups iterations_in_order(std::span<const program_step> steps);

// The next two find those that were issued breadth first: all inputs, then all kernels, then all readbacks.

/// Streams that run the same commands, copies among them, each hold iterations of their own.
[[nodiscard]] step_groups iterations_by_stream(std::span<const program_step> steps);

/// From an input on, each command comes N times in a row, or a multiple of that.
[[nodiscard]] step_groups iterations_by_phase(std::span<const program_step> steps);

/// A network's layers repeat as a loop's iterations do, but each needs the result of the one before.
enum class repeated_part : std::uint8_t {
  iterations,
  layers,
  layers_with_copies,  ///< Such as weights that are streamed in. Only the copies may overlap other layers.
};

/// Layers lie between one beginning and one end: an input or another kernel comes before them, and a readback
/// or another kernel after. They keep to one stream, and lack either an input or a readback of their own.
[[nodiscard]] repeated_part what_repeats(std::span<const program_step> steps, const step_groups& groups);

/// Joins the groups that start within one launch of a CUDA graph. Only one may be left.
[[nodiscard]] step_groups join_within_graphs(std::span<const program_step> steps, step_groups groups);

/// Gives the steps from `first` up to `last` their `branch` and `waits`, and says how many branches there
/// are. Only what ran side by side in the trace may do so again: a wait that delayed nothing may not have
/// been recorded.
std::uint32_t assign_branches(std::span<program_step> steps, position first, position last);

}  // namespace dovetail::detail
