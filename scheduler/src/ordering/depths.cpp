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

std::vector<std::vector<job>> independent_groups(const planner& waiting) {
  constexpr std::size_t most_at_once = 2'048;
  depths tasks = by_depth(waiting);
  tasks.levels.push_back(std::move(tasks.in_cycles));
  std::vector<std::vector<job>> groups;
  for (const std::vector<task_id>& level : tasks.levels) {
    for (std::size_t at = 0; at < level.size(); ++at) {
      if (at % most_at_once == 0) groups.emplace_back();
      groups.back().push_back(job_for(waiting, level[at]));
    }
  }
  return groups;
}

}  // namespace dovetail::detail
