#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace dovetail::detail {

/// An endless numbered sequence, of which only the items not yet dropped from the front take memory.
/// Unlike a deque, it is assigned without allocating once it has grown, which planners depend on.
template <typename T>
class window {
public:
  [[nodiscard]] std::uint64_t first() const { return first_; }
  [[nodiscard]] std::uint64_t past_last() const { return past_last_; }
  [[nodiscard]] bool empty() const { return first() == past_last(); }
  [[nodiscard]] bool holds(std::uint64_t number) const { return number >= first() && number < past_last(); }

  T& operator[](std::uint64_t number) { return items_[number - base_]; }
  const T& operator[](std::uint64_t number) const { return items_[number - base_]; }
  T& front() { return (*this)[first_]; }

  T& push(T item) {
    ++past_last_;
    return items_.emplace_back(std::move(item));
  }

  /// Filling in an item where it lies is much faster than copying one that was just written.
  T& push() {
    ++past_last_;
    return items_.emplace_back();
  }

  void reserve_more(std::size_t count) {
    if (items_.size() + count > items_.capacity())
      items_.reserve(items_.size() + std::max(count, items_.size()));
  }

  void drop_front(std::uint64_t count = 1) {
    first_ += count;
    const std::uint64_t dropped = first_ - base_;
    const std::uint64_t left = past_last_ - first_;
    // Planners copy short windows with all their slack, and long ones are dear to move.
    if (dropped < (left < 256 ? 2 : 16) * left) return;
    items_.erase(items_.begin(), items_.begin() + static_cast<std::ptrdiff_t>(dropped));
    base_ = first_;
  }

private:
  std::vector<T> items_;
  std::uint64_t base_ = 0;
  std::uint64_t first_ = 0;
  std::uint64_t past_last_ = 0;
};

}  // namespace dovetail::detail
