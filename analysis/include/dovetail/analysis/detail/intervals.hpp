#pragma once

#include <algorithm>
#include <vector>

#include "dovetail/model/units.hpp"

namespace dovetail::detail {

struct interval {
  duration start{};
  duration end{};

  [[nodiscard]] duration length() const { return end - start; }
};

/// The union of some intervals.
class interval_set {
public:
  interval_set() = default;

  explicit interval_set(std::vector<interval> parts) {
    if (!std::ranges::is_sorted(parts, {}, &interval::start)) std::ranges::sort(parts, {}, &interval::start);
    for (const interval part : parts) add(part);
  }

  /// It must start no sooner than any that came before.
  void add(interval part) {
    if (parts_.empty() || part.start > parts_.back().end) {
      before_.push_back(total());
      parts_.push_back(part);
    }
    parts_.back().end = std::max(parts_.back().end, part.end);
  }

  [[nodiscard]] duration total() const {
    return parts_.empty() ? duration{} : before_[parts_.size() - 1] + parts_.back().length();
  }

  /// How much of it they cover.
  [[nodiscard]] duration within(interval span) const {
    return span.end > span.start ? until(span.end) - until(span.start) : duration{};
  }

  void shift(duration by) {
    for (interval& part : parts_) part = {part.start + by, part.end + by};
  }

private:
  [[nodiscard]] duration until(duration time) const {
    const auto begun = std::ranges::upper_bound(parts_, time, {}, &interval::start) - parts_.begin();
    if (begun == 0) return {};
    const interval last = parts_[begun - 1];
    return before_[begun - 1] + std::min(time, last.end) - last.start;
  }

  std::vector<interval> parts_;
  std::vector<duration> before_;  // The total of all earlier parts.
};

}  // namespace dovetail::detail
