#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

namespace dovetail::detail {

/// The whole pages among these bytes take no memory until they are written again, and lose what they held.
void give_back_pages(void* first, std::size_t bytes);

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
    if (dropped >= (left < 256 ? 2 : 16) * left) {
      move_to_front();
    } else if (std::is_trivially_copyable_v<T> && dropped % stretch < count) {
      give_back_pages(items_.data(), dropped * sizeof(T));
    }
  }

private:
  /// A backlog of more items than this gives its memory back as it drains, so that its results can have it.
  static constexpr std::size_t stretch = 65'536;

  void move_to_front() {
    const std::uint64_t dropped = first_ - base_;
    items_.erase(items_.begin(), items_.begin() + static_cast<std::ptrdiff_t>(dropped));
    base_ = first_;
    if (dropped >= stretch) give_back_pages(items_.data() + items_.size(), dropped * sizeof(T));
  }

  std::vector<T> items_;
  std::uint64_t base_ = 0;
  std::uint64_t first_ = 0;
  std::uint64_t past_last_ = 0;
};

}  // namespace dovetail::detail
