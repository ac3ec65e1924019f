#include "conflict_order.hpp"

namespace dovetail::detail {

std::unique_ptr<work_item> conflict_order::add(std::unique_ptr<work_item> next) {
  for (work_item* earlier : unfinished_) {
    if (!earlier->footprint.conflicts_with(next->footprint)) continue;
    earlier->dependents.push_back(next.get());
    ++next->unfinished_inputs;
  }
  unfinished_.push_back(next.get());
  if (next->unfinished_inputs == 0) return next;
  held_.push_back(std::move(next));
  return nullptr;
}

void conflict_order::remove(const work_item& done) {
  std::erase(unfinished_, &done);
  for (work_item* later : done.dependents) {
    if (--later->unfinished_inputs == 0) ++unblocked_;
  }
}

item_list conflict_order::take_unblocked(std::size_t most) {
  item_list taken;
  for (std::unique_ptr<work_item>& each : held_) {
    if (each->unfinished_inputs == 0 && taken.size() < most) taken.push_back(std::move(each));
  }
  std::erase(held_, nullptr);
  unblocked_ -= taken.size();
  return taken;
}

}  // namespace dovetail::detail
