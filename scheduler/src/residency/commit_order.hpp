#pragma once

#include <set>
#include <span>
#include <vector>

#include "dovetail/model/machine.hpp"
#include "dovetail/model/workload.hpp"

namespace dovetail::detail {

/// Lists of numbers, one for each key, in one array.
class grouped_ids {
public:
  /// `for_each_pair` is called twice, with a function that takes a key and a number.
  template <typename ForEachPair>
  grouped_ids(std::size_t keys, ForEachPair for_each_pair) : starts_(keys + 2) {
    for_each_pair([&](std::size_t key, task_id /*id*/) { ++starts_[key + 2]; });
    for (std::size_t key = 2; key < starts_.size(); ++key) starts_[key] += starts_[key - 1];
    ids_.resize(starts_.back());
    for_each_pair([&](std::size_t key, task_id id) { ids_[starts_[key + 1]++] = id; });
  }

  [[nodiscard]] std::span<const task_id> operator[](std::size_t key) const {
    return std::span(ids_).subspan(starts_[key], starts_[key + 1] - starts_[key]);
  }

private:
  std::vector<std::size_t> starts_;
  std::vector<task_id> ids_;
};

/// Which pieces of a plan may be committed next. It numbers them from 0.
class commit_order {
public:
  /// The pieces name each other counting from `first`. Lower numbers are of tasks that are planned already.
  commit_order(std::span<const task> pieces, task_id first);

  /// Goes on to the pieces that arrive next, if there are any.
  bool open_batch();

  [[nodiscard]] task_id batch_end() const { return batch_end_; }
  [[nodiscard]] const std::set<task_id>& ready() const { return ready_; }
  [[nodiscard]] bool is_committed(task_id id) const { return is_committed_[id]; }

  /// Adds the pieces that become ready to `freed`.
  void mark_committed(std::span<const task_id> group, std::vector<task_id>& freed);

  /// If pieces are left and none is ready, some wait for each other in mid-chain. Gives those, each behind
  /// the ones that it runs after.
  [[nodiscard]] std::vector<task_id> blocking_group();

  [[nodiscard]] duration remaining_path(task_id id, const machine& target);

private:
  template <typename Visit>
  void for_each_input(task_id id, Visit visit) const;
  void find_paths(const machine& target);

  std::span<const task> pieces_;
  task_id first_;
  grouped_ids dependents_;
  std::vector<std::uint32_t> inputs_left_;
  std::vector<bool> is_committed_;
  std::set<task_id> ready_;
  task_id batch_begin_ = 0;
  task_id batch_end_ = 0;
  task_id first_left_ = 0;       // All before it are committed.
  std::vector<duration> paths_;  // Of the batch's pieces, once one is asked for.
};

}  // namespace dovetail::detail
