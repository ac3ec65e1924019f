#pragma once

#include "work_item.hpp"

namespace dovetail::detail {

/// Holds a work item back from the policy until the earlier ones that it conflicts with have finished.
class conflict_order {
public:
  /// Takes work items in the order of submission. Gives the work item back, unless it must wait.
  [[nodiscard]] std::unique_ptr<work_item> add(std::unique_ptr<work_item> next);

  /// Nothing of it runs any more.
  void remove(const work_item& done);

  [[nodiscard]] std::size_t held() const { return held_.size(); }
  [[nodiscard]] bool has_unblocked() const { return unblocked_ > 0; }

  /// The earliest of the held work items that no longer wait, up to `most`.
  [[nodiscard]] item_list take_unblocked(std::size_t most);

private:
  std::vector<work_item*> unfinished_;
  item_list held_;
  std::size_t unblocked_ = 0;  // Of those held.
};

}  // namespace dovetail::detail
