#pragma once

#include "work_item.hpp"

namespace dovetail::detail {

/// Holds a work item back from the policy until the earlier ones that it conflicts with have finished.
class conflict_order {
public:
  /// Takes work items in the order of submission. Appends it to `ready`, unless it must wait.
  void add(std::unique_ptr<work_item> next, item_list& ready) {
    for (work_item* earlier : unfinished_) {
      if (!earlier->footprint.conflicts_with(next->footprint)) continue;
      earlier->dependents.push_back(next.get());
      ++next->unfinished_inputs;
    }
    unfinished_.push_back(next.get());
    item_list& list = next->unfinished_inputs == 0 ? ready : held_;
    list.push_back(std::move(next));
  }

  /// Nothing of it runs any more.
  void remove(const work_item& done) {
    std::erase(unfinished_, &done);
    for (work_item* later : done.dependents) {
      if (--later->unfinished_inputs == 0) ++unblocked_;
    }
  }

  [[nodiscard]] std::size_t held() const { return held_.size(); }
  [[nodiscard]] bool has_unblocked() const { return unblocked_ > 0; }

  /// The earliest of the held work items that no longer wait, up to `most`.
  [[nodiscard]] item_list take_unblocked(std::size_t most) {
    item_list taken;
    for (std::unique_ptr<work_item>& each : held_) {
      if (each->unfinished_inputs == 0 && taken.size() < most) taken.push_back(std::move(each));
    }
    std::erase(held_, nullptr);
    unblocked_ -= taken.size();
    return taken;
  }

private:
  std::vector<work_item*> unfinished_;
  item_list held_;
  std::size_t unblocked_ = 0;  // Of those held.
};

}  // namespace dovetail::detail
