#include "residency/buffer_parts.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "dovetail/model/internal/buffers.hpp"
#include "dovetail/scheduler/internal/pieces.hpp"

namespace dovetail::detail {
namespace {

struct work_by_side {
  double on_cpu = 0;
  double on_gpu = 0;
};

void divide_between_sides(task& tile, work_by_side sides, std::span<const buffer> buffers) {
  for (buffer_access& access : tile.accesses) {
    const buffer& whole = buffers[access.buffer];
    if (!access.writes() && !whole.is_edge) continue;
    const double on_cpu =
        static_cast<double>(whole.size.count) * sides.on_cpu / (sides.on_cpu + sides.on_gpu);
    byte_count& edge = uses_gpu(tile) ? access.begin : access.end;
    edge.count = std::min(static_cast<std::uint64_t>(std::llround(on_cpu)), whole.size.count - 1);
  }
}

}  // namespace

void assign_buffer_parts(std::span<task> pieces, std::span<const buffer> buffers) {
  std::unordered_map<task_id, work_by_side> tiled;
  for (task& piece : pieces) {
    if (piece.use && piece.use->step != kernel_step::range) piece.accesses.clear();
    for (task& job : jobs_in(piece)) {
      for (buffer_access& access : job.accesses) access.end = buffers[access.buffer].size;
    }
    if (piece.source_name.empty() || piece.accesses.empty()) continue;
    const double amount =
        piece.use ? static_cast<double>(piece.use->count) : to_us(piece.cpu_time.value_or(duration{}));
    work_by_side& sides = tiled[piece.source];
    (uses_gpu(piece) ? sides.on_gpu : sides.on_cpu) += std::max(amount, 1e-9);
  }
  for (task& piece : pieces) {
    const auto found = piece.source_name.empty() ? tiled.end() : tiled.find(piece.source);
    if (found != tiled.end() && found->second.on_cpu > 0 && found->second.on_gpu > 0)
      divide_between_sides(piece, found->second, buffers);
  }
}

}  // namespace dovetail::detail
