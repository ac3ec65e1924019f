#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

namespace dovetail::detail {

/// Many short lists in one array that reuses its nodes, so that their owner copies and grows cheaply.
template <typename T>
class list_pool {
  static constexpr std::uint32_t none = std::numeric_limits<std::uint32_t>::max();

public:
  struct list {
    std::uint32_t head = none;
  };

  void reserve(std::size_t count) { nodes_.reserve(count); }

  void push(list& owner, T value) {
    std::uint32_t at = free_;
    if (at == none) {
      at = static_cast<std::uint32_t>(nodes_.size());
      nodes_.emplace_back();
    } else {
      free_ = nodes_[at].next;
    }
    nodes_[at] = {value, owner.head};
    owner.head = at;
  }

  template <typename Visit>
  void for_each(list owner, Visit visit) const {
    for (std::uint32_t at = owner.head; at != none; at = nodes_[at].next) visit(nodes_[at].value);
  }

  /// Visits the list and empties it.
  template <typename Visit>
  void drain(list& owner, Visit visit) {
    while (owner.head != none) {
      const std::uint32_t at = owner.head;
      owner.head = nodes_[at].next;
      nodes_[at].next = free_;
      free_ = at;
      visit(nodes_[at].value);
    }
  }

private:
  struct node {
    T value{};
    std::uint32_t next = none;
  };
  std::vector<node> nodes_;
  std::uint32_t free_ = none;
};

}  // namespace dovetail::detail
