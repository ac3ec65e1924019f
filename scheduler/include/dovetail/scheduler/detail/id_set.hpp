#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>

#include "dovetail/model/internal/window.hpp"

namespace dovetail::detail {

/// An ordered set of numbers that lie close together and drift upward.
class id_set {
public:
  /// Above every member. An optional in its place took a tenth of a simulation's time.
  static constexpr std::uint64_t none = std::numeric_limits<std::uint64_t>::max();

  void assign(std::uint64_t id, bool is_member) {
    while (words_.past_last() <= id / bits) words_.push();
    std::uint64_t& word = words_[id / bits];
    const std::uint64_t bit = std::uint64_t{1} << (id % bits);
    if (((word & bit) != 0) == is_member) return;
    word ^= bit;
    if (!is_member) {
      --size_;
    } else if (size_++ == 0) {
      low_ = high_ = id;
    } else {
      low_ = std::min(low_, id);
      high_ = std::max(high_, id);
    }
  }

  [[nodiscard]] std::uint64_t first_from(std::uint64_t from) const {
    if (size_ == 0) return none;
    for (std::uint64_t id = std::max({from, low_, words_.first() * bits}); id <= high_;
         id += bits - id % bits) {
      const std::uint64_t rest = words_[id / bits] >> (id % bits);
      if (rest == 0) continue;
      id += static_cast<std::uint64_t>(std::countr_zero(rest));
      if (from <= low_) low_ = id;
      return id;
    }
    high_ = std::min(high_, from - 1);
    return none;
  }

  /// No number below `id` is a member, or will be one.
  void forget_below(std::uint64_t id) {
    while (!words_.empty() && words_.first() < id / bits) words_.drop_front();
  }

private:
  static constexpr std::uint64_t bits = 64;

  window<std::uint64_t> words_;
  std::uint64_t size_ = 0;
  // Bounds on the members, which searches tighten.
  mutable std::uint64_t low_ = 0;
  mutable std::uint64_t high_ = 0;
};

}  // namespace dovetail::detail
