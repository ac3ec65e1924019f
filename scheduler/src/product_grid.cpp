#include "product_grid.hpp"

#include <algorithm>
#include <numeric>

namespace dovetail::detail {
namespace {

/// Groups the tasks that share a buffer in one of these two roles, by union-find. Gives the number of groups.
std::uint32_t number_groups(std::vector<grid_task>& tasks, std::size_t buffers, std::size_t first_role,
                            std::size_t second_role, std::uint32_t grid_task::* group) {
  std::vector<std::size_t> parents(2 * buffers);
  std::iota(parents.begin(), parents.end(), std::size_t{0});
  const auto root_of = [&](std::size_t node) {
    while (parents[node] != node) node = parents[node] = parents[parents[node]];
    return node;
  };
  for (const grid_task& each : tasks)
    parents[root_of(buffers + each.buffers.at(second_role))] = root_of(each.buffers.at(first_role));
  std::vector<std::uint32_t> numbers(parents.size(), UINT32_MAX);
  std::uint32_t groups = 0;
  for (grid_task& each : tasks) {
    std::uint32_t& number = numbers[root_of(each.buffers.at(first_role))];
    if (number == UINT32_MAX) number = groups++;
    each.*group = number;
  }
  return groups;
}

}  // namespace

product_grid find_product_grid(std::span<const task> tasks, std::size_t buffers) {
  product_grid grid;
  for (task_id id = 0; id < tasks.size(); ++id) {
    const std::vector<buffer_access>& used = tasks[id].accesses;  // The reads come first.
    if (used.size() == 3 && !used[0].writes() && !used[1].writes() && used[2].writes())
      grid.tasks.push_back({id, {used[0].buffer, used[1].buffer, used[2].buffer}});
  }
  if (grid.tasks.empty()) return {};
  grid.rows = number_groups(grid.tasks, buffers, 0, 2, &grid_task::row);
  grid.columns = number_groups(grid.tasks, buffers, 1, 2, &grid_task::column);
  const std::uint64_t steps = number_groups(grid.tasks, buffers, 0, 1, &grid_task::step);
  if (grid.tasks.size() > steps * grid.rows * grid.columns) return {};

  std::vector<std::array<std::uint32_t, 3>> places(grid.tasks.size());
  std::ranges::transform(grid.tasks, places.begin(),
                         [](const grid_task& each) { return std::array{each.row, each.column, each.step}; });
  std::ranges::sort(places);
  return std::ranges::adjacent_find(places) == places.end() ? grid : product_grid{};
}

}  // namespace dovetail::detail
