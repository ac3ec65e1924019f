#include "ordering/blocked_orders.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "dovetail/scheduler/internal/pieces.hpp"

namespace dovetail::detail {
namespace {

/// The numbers of blocks along a side with which the blocks get smaller than with one fewer.
std::vector<std::uint32_t> useful_counts(std::uint32_t side) {
  std::vector<std::uint32_t> counts;
  for (std::uint32_t count = 1; count <= side; ++count) {
    if (count == 1 || (side - 1) / count < (side - 1) / (count - 1)) counts.push_back(count);
  }
  return counts;
}

}  // namespace

blocked_orders::blocked_orders(std::span<const task> tasks, std::span<const buffer> buffers)
    : tasks_(tasks), buffers_(buffers), grid_(find_product_grid(tasks, buffers.size())) {}

std::vector<blocking> blocked_orders::fitting(byte_count memory, std::size_t most) const {
  std::array<double, 3> sizes{};  // Of a tile of A, B and C, on average.
  for (const grid_task& each : grid_.tasks) {
    for (std::size_t role = 0; role < sizes.size(); ++role)
      sizes.at(role) += static_cast<double>(buffers_[each.buffers.at(role)].size.count) /
                        static_cast<double>(grid_.tasks.size());
  }
  const auto [a, b, c] = sizes;
  std::multimap<double, blocking> by_traffic;
  for (const std::uint32_t down : useful_counts(grid_.rows)) {
    const double rows = std::ceil(1.0 * grid_.rows / down);
    for (const std::uint32_t across : useful_counts(grid_.columns)) {
      const double columns = std::ceil(1.0 * grid_.columns / across);
      // A step holds its row of B, and one tile of A at a time.
      if (rows * columns * c + columns * b + a <= static_cast<double>(memory.count))
        by_traffic.emplace(a * across / grid_.columns + b * down / grid_.rows, blocking{down, across});
    }
  }
  std::vector<blocking> best;
  for (auto next = by_traffic.begin(); next != by_traffic.end() && best.size() < most; ++next)
    best.push_back(next->second);
  return best;
}

std::vector<task_id> blocked_orders::order(blocking how) const {
  const auto block_of = [&](const grid_task& each) {
    const std::uint64_t down = std::uint64_t{each.row} * how.down / grid_.rows;
    const std::uint64_t across = std::uint64_t{each.column} * how.across / grid_.columns;
    return down * how.across + across;
  };
  const auto version_of = [&](const grid_task& each) { return tasks_[each.id].accesses.back().version; };
  std::vector<std::uint32_t> last_versions(std::size_t{how.down} * how.across);
  for (const grid_task& each : grid_.tasks)
    last_versions[block_of(each)] = std::max(last_versions[block_of(each)], version_of(each));

  std::vector<std::array<std::uint64_t, 5>> keys;
  keys.reserve(grid_.tasks.size());
  for (const grid_task& each : grid_.tasks) {
    const std::uint32_t version = version_of(each);
    const bool is_late = version + how.skew > last_versions[block_of(each)];
    const std::uint32_t phase = version < how.skew ? 0 : is_late ? UINT32_MAX : version;
    keys.push_back({block_of(each), phase, each.row, version, each.id});
  }
  std::ranges::sort(keys);

  std::vector<task_id> order(keys.size());
  std::ranges::transform(keys, order.begin(), [](const auto& key) { return key.back(); });
  order = with_inputs_first(tasks_, order);
  std::ranges::stable_sort(order, {}, [&](task_id id) { return tasks_[id].arrival; });
  return order;
}

}  // namespace dovetail::detail
