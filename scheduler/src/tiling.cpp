#include "tiling.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include <fmt/core.h>

#include "dovetail/model/internal/buffers.hpp"
#include "dovetail/model/internal/real_kernels.hpp"
#include "dovetail/scheduler/detail/placement.hpp"

namespace dovetail::detail {
namespace {

template <typename Count>
Count cut(Count total, double fraction) {
  return fraction >= 1
             ? total
             : std::min(total, static_cast<Count>(std::llround(static_cast<double>(total) * fraction)));
}

template <typename Count>
Count between(Count total, double from, double to) {
  return cut(total, to) - cut(total, from);
}

void cut_real_kernel(task& part, kernel_use& use, double from, double to, const machine& target) {
  const std::uint64_t granule = use.shape->granule;
  const std::uint64_t granules = (use.size + granule - 1) / granule;
  use.first = std::min(use.size, cut(granules, from) * granule);
  use.count = std::min(use.size, cut(granules, to) * granule) - use.first;
  part.commands = use.count > 0 ? commands_for(use, target) : std::vector<command>{};
}

void cut_stand_in(task& part, double from, double to) {
  for (command& each : part.commands) {
    each.bytes.count = between(each.bytes.count, from, to);
    each.time = duration{between(each.time.count(), from, to)};
    const auto part_of_count = [&](std::uint32_t count) {
      return count == 0 ? 0 : std::max(1U, static_cast<std::uint32_t>(std::ceil(count * (to - from) - 1e-9)));
    };
    each.waves = part_of_count(each.waves);
    each.pieces = part_of_count(each.pieces);
    each.sends.count =
        static_cast<std::uint64_t>(std::ceil(static_cast<double>(each.sends.count) * (to - from)));
  }
  std::erase_if(part.commands,
                [](const command& each) { return each.bytes.count == 0 && each.time.count() == 0; });
  if (part.cpu_time) part.cpu_time = duration{between(part.cpu_time->count(), from, to)};
}

std::optional<task> part_of(const task& whole, double from, double to, const machine& target) {
  task part = whole;
  if (part.use) {
    cut_real_kernel(part, *part.use, from, to, target);
  } else {
    cut_stand_in(part, from, to);
  }
  if (part.memory) part.memory->count = between(part.memory->count, from, to);
  return part.commands.empty() ? std::nullopt : std::optional(std::move(part));
}

task step_of(const task& whole, kernel_step step, std::string_view suffix, const machine& target) {
  task piece = whole;
  piece.name += suffix;
  piece.use->step = step;
  piece.commands = commands_for(*piece.use, target);
  piece.memory.reset();
  piece.is_graph = false;
  return piece;
}

std::uint32_t last_index(const task& work) { return static_cast<std::uint32_t>(work.commands.size() - 1); }

/// Puts the copy of what all tiles need in front of the GPU's tiles, which begin at `first_on_gpu`.
bool has_shared_input(const task& work) {
  return work.use && std::ranges::any_of(work.use->shape->inputs, &input_array::shared);
}

void add_shared_inputs(std::vector<task>& pieces, std::size_t first_on_gpu, const task& whole,
                       const machine& target) {
  task shared = step_of(whole, kernel_step::shared_inputs, "/shared", target);
  if (shared.commands.size() == 1 || first_on_gpu == pieces.size()) return;
  for (std::size_t at = first_on_gpu; at < pieces.size(); ++at) {
    const std::uint32_t kernel = last_index(pieces[at]) - 1;
    pieces[at].waits.push_back({kernel, {first_on_gpu, last_index(shared) - 1}});
    shared.waits.push_back({last_index(shared), {at + 1, kernel}});
  }
  pieces.insert(pieces.begin() + static_cast<std::ptrdiff_t>(first_on_gpu), std::move(shared));
}

void add_combining_step(std::vector<task>& pieces, const task& whole, const machine& target) {
  task sum = step_of(whole, kernel_step::combine, "/sum", target);
  for (std::size_t at = 0; at < pieces.size(); ++at) sum.waits.push_back({0, {at, last_index(pieces[at])}});
  sum.placed = 0;
  pieces.push_back(std::move(sum));
}

}  // namespace

bool can_shrink(const task& work) { return work.divisible && !has_shared_input(work); }

bool stays_with_other_tiles(const task& piece) {
  return !piece.source_name.empty() && (!piece.accesses.empty() || has_shared_input(piece));
}

std::size_t fewest_chunks_for(const task& work, std::span<const buffer> buffers, const machine& target) {
  const byte_count needed = memory_with_buffers(work, buffers);
  const std::optional<byte_count> room =
      work.device ? target.memory_on(*work.device) : largest_memory(target);
  if (!room || needed <= *room) return 1;
  const byte_count in_buffers = needed - memory_of(work);
  if (in_buffers >= *room) return 1;  // No tile would fit either.
  return std::min(most_chunks, memory_of(work).count / ((*room - in_buffers).count / 4 + 1) + 1);
}

void move_to_cpu(task& work, std::uint32_t thread, std::uint32_t threads, const machine& target,
                 bool beside_copies) {
  work.commands = {work.use ? cpu_command_for(*work.use, target, threads, beside_copies)
                            : command{.kind = command_kind::cpu, .time = work.cpu_time.value()}};
  work.memory.reset();
  work.is_graph = work.may_be_rejected = false;
  work.placed = static_cast<stream_id>(thread);
}

std::vector<task> cut_into_tiles(const task& whole, const tiling& how, const machine& target,
                                 bool others_copy) {
  std::vector<task> pieces;
  for (std::uint32_t thread = 0; thread < how.threads && how.cpu_share > 0; ++thread) {
    const auto edge = [&](double count) { return how.cpu_share * (count / how.threads); };
    if (auto part = part_of(whole, edge(thread), edge(thread + 1), target)) {
      pieces.push_back(std::move(*part));
      pieces.back().placed = static_cast<stream_id>(thread);
    }
  }
  const std::size_t first_on_gpu = pieces.size();
  for (task& piece : pieces) {  // A thread whose part is less than a granule stays idle, and crowds no other.
    move_to_cpu(piece, static_cast<std::uint32_t>(piece.placed.value_or(0)),
                static_cast<std::uint32_t>(first_on_gpu), target, others_copy || how.cpu_share < 1);
  }
  const double total = std::accumulate(how.weights.begin(), how.weights.end(), 0.0);
  double done = 0;
  for (const double weight : how.weights) {
    const double from = std::lerp(how.cpu_share, 1.0, done / total);
    done += weight;
    if (auto part = part_of(whole, from, std::lerp(how.cpu_share, 1.0, done / total), target))
      pieces.push_back(std::move(*part));
  }
  if (pieces.size() == 1) return pieces;

  for (std::size_t at = 0; at < pieces.size(); ++at) pieces[at].name += fmt::format("/{}", at);
  if (whole.use) add_shared_inputs(pieces, first_on_gpu, whole, target);
  if (whole.use && whole.use->shape->output == output_form::sum) add_combining_step(pieces, whole, target);
  for (task& piece : pieces) piece.source_name = whole.name;
  if (has_shared_input(whole) && !whole.device && target.device_count() > 1) {
    auto id = static_cast<device_id>(whole.source % target.device_count());
    while (target.memory_on(id) != largest_memory(target) && !fits_on(target, memory_of(whole), id))
      id = static_cast<device_id>((id + 1U) % target.device_count());
    for (task& piece : pieces) piece.device = id;
  }
  return pieces;
}

}  // namespace dovetail::detail
