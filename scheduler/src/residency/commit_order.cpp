#include "residency/commit_order.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

namespace dovetail::detail {

template <typename Visit>
void commit_order::for_each_input(task_id id, Visit visit) const {
  const auto consider = [&](task_id named) {
    if (named >= first_ && named - first_ != id) visit(named - first_);
  };
  for (const task_id earlier : pieces_[id].after) consider(earlier);
  for (const event_wait& wait : pieces_[id].waits) consider(wait.on.task);
}

commit_order::commit_order(std::span<const task> pieces, task_id first)
    : pieces_(pieces),
      first_(first),
      dependents_(pieces.size(),
                  [this](auto add) {
                    for (task_id id = 0; id < pieces_.size(); ++id)
                      for_each_input(id, [&](task_id input) { add(input, id); });
                  }),
      inputs_left_(pieces.size()),
      is_committed_(pieces.size()) {
  for (task_id id = 0; id < pieces.size(); ++id)
    for_each_input(id, [&](task_id /*input*/) { ++inputs_left_[id]; });
}

bool commit_order::open_batch() {
  batch_begin_ = batch_end_;
  paths_.clear();
  for (; batch_end_ < pieces_.size() && pieces_[batch_end_].arrival == pieces_[batch_begin_].arrival;
       ++batch_end_) {
    if (inputs_left_[batch_end_] == 0) ready_.insert(ready_.end(), batch_end_);
  }
  return batch_end_ > batch_begin_;
}

void commit_order::mark_committed(std::span<const task_id> group, std::vector<task_id>& freed) {
  for (const task_id id : group) {
    is_committed_[id] = true;
    ready_.erase(id);
  }
  for (const task_id id : group) {
    for (const task_id later : dependents_[id]) {
      if (--inputs_left_[later] > 0 || later >= batch_end_ || is_committed_[later]) continue;
      ready_.insert(later);
      freed.push_back(later);
    }
  }
}

std::vector<task_id> commit_order::blocking_group() {
  while (first_left_ < batch_end_ && is_committed_[first_left_]) ++first_left_;
  if (!ready_.empty() || first_left_ == batch_end_) return {};
  task_id in_ring = first_left_;
  for (std::unordered_set<task_id> seen; seen.insert(in_ring).second;)
    for_each_input(in_ring, [&](task_id input) { in_ring = is_committed_[input] ? in_ring : input; });

  std::vector<task_id> group{in_ring};
  std::unordered_map<task_id, std::size_t> depths{{in_ring, 0}};
  for (std::size_t at = 0; at < group.size(); ++at) {
    for_each_input(group[at], [&](task_id input) {
      if (!is_committed_[input] && depths.emplace(input, 0).second) group.push_back(input);
    });
  }
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (auto& [id, depth] : depths) {
      for (const task_id earlier : pieces_[id].after) {
        const auto found = depths.find(earlier - first_);
        if (found == depths.end() || found->second < depth) continue;
        depth = found->second + 1;
        has_grown = true;
      }
    }
  }
  std::ranges::sort(group, {}, [&](task_id id) { return std::pair(depths[id], id); });
  return group;
}

duration commit_order::remaining_path(task_id id, const machine& target) {
  if (paths_.empty()) find_paths(target);
  return id < batch_begin_ ? duration{} : paths_[id - batch_begin_];
}

/// From the last pieces backward. Pieces that wait for each other in a ring pass nothing on.
void commit_order::find_paths(const machine& target) {
  paths_.resize(batch_end_ - batch_begin_);
  std::vector<std::ptrdiff_t> dependents_left(paths_.size());
  std::vector<task_id> open;
  for (task_id id = batch_begin_; id < batch_end_; ++id) {
    dependents_left[id - batch_begin_] =
        std::ranges::count_if(dependents_[id], [&](task_id later) { return later < batch_end_; });
    if (dependents_left[id - batch_begin_] == 0) open.push_back(id);
  }
  while (!open.empty()) {
    const task_id id = open.back();
    open.pop_back();
    duration& path = paths_[id - batch_begin_];
    for (const command& each : pieces_[id].commands) path += time_alone(target, each);
    for_each_input(id, [&](task_id input) {
      if (input < batch_begin_) return;
      paths_[input - batch_begin_] = std::max(paths_[input - batch_begin_], path);
      if (--dependents_left[input - batch_begin_] == 0) open.push_back(input);
    });
  }
}

}  // namespace dovetail::detail
