#include "residency/idle_memory.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace dovetail::detail {

void idle_memory::add_room(free_room room) {
  if (room.bytes.count == 0) return;
  rooms_.push_back(std::move(room));
  std::ranges::push_heap(rooms_, std::greater<>(), &free_room::free_at_us);
}

std::optional<free_room> idle_memory::take_room(double by_us) {
  if (rooms_.empty() || rooms_.front().free_at_us > by_us) return std::nullopt;
  std::ranges::pop_heap(rooms_, std::greater<>(), &free_room::free_at_us);
  free_room room = std::move(rooms_.back());
  rooms_.pop_back();
  return room;
}

void idle_memory::add_buffer(buffer_id id, double idle_at_us, task_id next_use) {
  if (!has_buffer(id)) {
    if (spare_nodes_.empty()) spare_nodes_.emplace_back();
    entries_[id].place = spare_nodes_.begin();
    spare_nodes_.front() = id;
    by_age_.splice(by_age_.end(), spare_nodes_, spare_nodes_.begin());
  }
  entries_[id].stamp = ++stamps_;
  busy_.push({idle_at_us, next_use, stamps_, id});
}

void idle_memory::remove_buffer(buffer_id id) {
  if (std::exchange(entries_[id].stamp, 0) != 0)
    spare_nodes_.splice(spare_nodes_.end(), by_age_, entries_[id].place);
}

std::optional<buffer_id> idle_memory::used_furthest_ahead(double by_us) {
  const auto is_current = [&](const queued_buffer& each) { return each.stamp == entries_[each.id].stamp; };
  for (; !busy_.empty() && busy_.top().idle_at_us <= by_us; busy_.pop()) {
    if (is_current(busy_.top())) idle_.push(busy_.top());
  }
  while (!idle_.empty() && !is_current(idle_.top())) idle_.pop();
  return idle_.empty() ? std::nullopt : std::optional(idle_.top().id);
}

double idle_memory::next_release_us() const {
  return std::min(rooms_.empty() ? HUGE_VAL : rooms_.front().free_at_us,
                  busy_.empty() ? HUGE_VAL : busy_.top().idle_at_us);
}

}  // namespace dovetail::detail
