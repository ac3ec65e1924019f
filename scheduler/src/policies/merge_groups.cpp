#include "policies/merge_groups.hpp"

#include <algorithm>
#include <map>

#include "dovetail/model/internal/buffers.hpp"
#include "ordering/depths.hpp"
#include "ordering/flow_shop.hpp"

namespace dovetail::detail {
namespace {

/// A task is as urgent as the most urgent one that waits for it.
std::map<task_id, int> urgencies_in(const planner& waiting, const depths& tasks) {
  std::map<task_id, int> urgency;
  for (const task_id id : waiting.tasks()) urgency[id] = waiting[id].priority;
  for (std::size_t depth = tasks.levels.size(); depth-- > 0;) {
    for (const task_id id : tasks.levels[depth]) {
      for (const task_id earlier : waiting.predecessors(id))
        urgency[earlier] = std::max(urgency[earlier], urgency[id]);
    }
  }
  return urgency;
}

/// How many of the jobs device memory holds together; at least one.
std::size_t fitting(const planner& waiting, std::span<const task_id> jobs) {
  const auto& limit = waiting.target().memory;
  byte_count needed;
  const auto first_left = std::ranges::find_if(jobs, [&](task_id id) {
    return limit && (needed += memory_with_buffers(waiting[id], waiting.buffers())) > *limit;
  });
  return std::max<std::size_t>(1, static_cast<std::size_t>(first_left - jobs.begin()));
}

}  // namespace

std::vector<merge_group> merge_groups_in(const planner& waiting, bool mix_priorities, duration longest) {
  const auto merges = [&](task_id id) {
    return waiting.can_merge(id) && job_for(waiting, id).total() <= longest;
  };
  depths tasks = by_depth(waiting);
  const std::map<task_id, int> urgency = urgencies_in(waiting, tasks);
  std::vector<merge_group> groups;
  for (std::vector<task_id>& level : tasks.levels) {
    std::ranges::stable_sort(level, {}, [&](task_id id) {
      const bool is_job = merges(id);
      return std::tuple(-urgency.at(id), !is_job, is_job ? -job_for(waiting, id).compute() : duration{});
    });
    std::optional<std::size_t> open;
    for (const task_id id : level) {
      if (!merges(id)) {
        groups.push_back({id});
      } else if (open && (mix_priorities || urgency.at(groups[*open].front()) == urgency.at(id))) {
        groups[*open].push_back(id);
      } else {
        open = groups.size();
        groups.push_back({id});
      }
    }
  }
  for (const task_id id : tasks.in_cycles) groups.push_back({id});
  std::ranges::stable_sort(groups, {}, [&](const merge_group& each) { return -urgency.at(each.front()); });
  return groups;
}

void merge_within(planner& waiting, const std::vector<merge_group>& groups, std::size_t jobs) {
  std::vector<task_id> order;
  for (std::span<const task_id> rest : groups) {
    while (!rest.empty()) {
      const auto launch = rest.first(fitting(waiting, rest.first(std::min(jobs, rest.size()))));
      order.push_back(launch.size() == 1 ? launch.front() : waiting.merge(launch));
      rest = rest.subspan(launch.size());
    }
  }
  waiting.order(std::move(order));
}

}  // namespace dovetail::detail
