#include "ordering/depths.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace dovetail::detail {

depths by_depth(const planner& waiting) {
  std::map<task_id, std::vector<task_id>> successors;
  std::map<task_id, std::size_t> blockers;
  std::vector<task_id> free;
  for (const task_id id : waiting.tasks()) {
    const std::vector<task_id> earlier = waiting.predecessors(id);
    for (const task_id each : earlier) successors[each].push_back(id);
    if (earlier.empty()) {
      free.push_back(id);
    } else {
      blockers[id] = earlier.size();
    }
  }
  depths result;
  while (!free.empty()) {
    std::ranges::sort(free);
    for (const task_id id : result.levels.emplace_back(std::exchange(free, {}))) {
      const auto later = successors.find(id);
      if (later == successors.end()) continue;
      std::ranges::copy_if(later->second, std::back_inserter(free),
                           [&](task_id each) { return --blockers[each] == 0; });
    }
  }
  for (const auto& [id, count] : blockers) {
    if (count > 0) result.in_cycles.push_back(id);
  }
  return result;
}

}  // namespace dovetail::detail
