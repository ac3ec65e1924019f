#include "ordering/ranks.hpp"

#include <algorithm>
#include <unordered_map>

#include "ordering/depths.hpp"

namespace dovetail::detail {

std::vector<task_id> by_upward_rank(const planner& waiting, const std::function<duration(task_id)>& cost_of) {
  const depths tasks = by_depth(waiting);
  std::vector<task_id> order;
  for (const std::vector<task_id>& level : tasks.levels)
    order.insert(order.end(), level.begin(), level.end());
  order.insert(order.end(), tasks.in_cycles.begin(), tasks.in_cycles.end());

  std::unordered_map<task_id, duration> rank;
  for (std::size_t at = order.size(); at-- > 0;) {
    const duration own = rank[order[at]] += cost_of(order[at]);
    for (const task_id earlier : waiting.predecessors(order[at]))
      rank[earlier] = std::max(rank[earlier], own);
  }
  std::ranges::stable_sort(order, std::greater<>(), [&](task_id id) { return rank.at(id); });
  return order;
}

}  // namespace dovetail::detail
