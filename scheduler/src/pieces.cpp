#include "dovetail/scheduler/internal/pieces.hpp"

namespace dovetail::detail {
namespace {

bool is_tile_or_whole(const task& piece) {
  return piece.members.empty() && !piece.is_transfer && (!piece.use || piece.use->step == kernel_step::range);
}

}  // namespace

double cpu_share_of(const task& piece, const task& whole) {
  if (uses_gpu(piece) || !is_tile_or_whole(piece)) return 0;
  if (piece.use) return static_cast<double>(piece.use->count) / static_cast<double>(piece.use->size);
  return whole.cpu_time > duration{} ? to_us(piece.cpu_time.value()) / to_us(*whole.cpu_time) : 1;
}

std::vector<division> divisions_in(const workload& given, const workload& planned) {
  std::vector<division> all(given.tasks.size());
  for (const task& piece : planned.tasks) {
    if (!is_tile_or_whole(piece)) continue;
    division& parts = all[piece.source];
    ++(uses_gpu(piece) ? parts.on_gpu : parts.on_cpu);
    parts.cpu_share = std::min(1.0, parts.cpu_share + cpu_share_of(piece, given.tasks[piece.source]));
  }
  return all;
}

std::vector<std::vector<task_id>> pieces_by_source(const workload& planned, std::size_t sources) {
  std::vector<std::vector<task_id>> pieces(sources);
  for (task_id id = 0; id < planned.tasks.size(); ++id) {
    const task& piece = planned.tasks[id];
    if (piece.members.empty() && !piece.is_transfer) pieces[piece.source].push_back(id);
    for (const task& job : piece.members) pieces[job.source].push_back(id);
  }
  return pieces;
}

}  // namespace dovetail::detail
