#include "search/placements.hpp"

#include <algorithm>

#include "dovetail/scheduler/detail/placement.hpp"
#include "product_grid.hpp"
#include "tiling.hpp"

namespace dovetail::detail {
namespace {

std::optional<buffer_id> result_of(const task& piece) {
  const auto written = std::ranges::find_if(piece.accesses, &buffer_access::writes);
  return written != piece.accesses.end() ? std::optional(written->buffer) : std::nullopt;
}

/// `down` by `across` devices own the results.
placement on_grid(const workload& pieces, const product_grid& grid, std::size_t down, std::size_t across,
                  bool is_cyclic) {
  const auto part_of = [&](std::size_t at, std::size_t count, std::size_t parts) {
    return is_cyclic ? at % parts : at * parts / count;
  };
  placement owners(pieces.buffers.size());
  for (const grid_task& each : grid.tasks) {
    owners[each.buffers[2]] = static_cast<device_id>(part_of(each.row, grid.rows, down) * across +
                                                     part_of(each.column, grid.columns, across));
  }
  placement devices(pieces.tasks.size());
  for (task_id id = 0; id < devices.size(); ++id) {
    if (const auto result = result_of(pieces.tasks[id]); result && !pieces.tasks[id].device)
      devices[id] = owners[*result];
  }
  return devices;
}

}  // namespace

std::vector<placement> owner_placements(const workload& pieces, std::size_t devices) {
  const product_grid grid = find_product_grid(pieces.tasks, pieces.buffers.size());
  std::vector<placement> found;
  for (std::size_t down = 1; down <= devices && !grid.tasks.empty(); ++down) {
    const std::size_t across = devices / down;
    if (down * across != devices || std::max(down, across) > 4 * std::min(down, across)) continue;
    for (const bool is_cyclic : {false, true})
      found.push_back(on_grid(pieces, grid, down, across, is_cyclic));
  }
  return found;
}

void fix_devices(candidate& trial, const machine& target) {
  placement in_order = trial.lacks_copies ? trial.staged(target).devices : placement();
  if (!trial.lacks_copies) {
    device_balance balance(target);
    for (const task& each : trial.arranged()) in_order.emplace_back(balance.add(each));
  }
  trial.devices.resize(in_order.size());
  for (std::size_t at = 0; at < in_order.size(); ++at) trial.devices[trial.order[at]] = in_order[at];
}

bool vary_device(candidate& trial, const workload& resolved, const machine& target, seeded_random& random) {
  const std::vector<task>& pieces = trial.pieces->tasks;
  const task_id drawn = random.below(pieces.size());
  if (resolved.tasks[pieces[drawn].source].device) return false;
  if (trial.devices.empty()) fix_devices(trial, target);
  const std::size_t count = target.device_count();
  const auto to =
      static_cast<device_id>((trial.devices[drawn].value_or(0) + random.between(1, count - 1)) % count);
  const std::optional<buffer_id> result = random.one_in(4) ? std::nullopt : result_of(pieces[drawn]);
  std::vector<bool> moves_whole(resolved.tasks.size());
  for (task_id id = 0; id < pieces.size(); ++id) {
    const task& each = pieces[id];
    if (resolved.tasks[each.source].device || (id != drawn && !(result && result_of(each) == result)))
      continue;
    trial.devices[id] = to;
    moves_whole[each.source] = stays_with_other_tiles(each);
  }
  for (task_id id = 0; id < pieces.size(); ++id) {
    if (moves_whole[pieces[id].source]) trial.devices[id] = to;
  }
  return true;
}

}  // namespace dovetail::detail
