#pragma once

// The parts of an explanation. Each is worked out from what the commands waited for last.

#include "explanation/holds.hpp"

namespace dovetail::detail {

/// Keeps the longest few of the gaps or segments that it is given, and the earlier of equals.
template <typename Stretch>
class longest_few {
public:
  explicit longest_few(std::size_t most) : most_(most) {}

  void add(const Stretch& next) {
    if (next.length() < shortest_wanted_) return;
    if (kept_.size() / 4 > most_) trim();
    kept_.push_back(next);
  }

  [[nodiscard]] std::vector<Stretch> by_time() && {
    trim();
    if (!std::ranges::is_sorted(kept_, {}, &Stretch::from)) std::ranges::sort(kept_, {}, &Stretch::from);
    return std::move(kept_);
  }

private:
  void trim() {
    if (kept_.size() <= most_) return;
    std::ranges::nth_element(kept_, kept_.begin() + static_cast<std::ptrdiff_t>(most_), {},
                             [](const Stretch& each) { return std::pair(-each.length(), each.from); });
    shortest_wanted_ = kept_[most_].length();
    kept_.resize(most_);
  }

  std::size_t most_;
  std::vector<Stretch> kept_;
  duration shortest_wanted_{};
};

/// Sets the result's `critical_path`, `path` and `queue_waits`.
void add_critical_path(explanation& result, const holds& held, std::size_t most_segments);

[[nodiscard]] engine_account account_for(engine_id engine, const holds& held, std::size_t most_gaps);

/// The time in which one command had been issued and had its inputs, but queued.
struct queued_time {
  position waiting = nobody;
  duration from{};
  duration until{};

  [[nodiscard]] duration length() const { return until - from; }
};

/// Within the given times. It has no length unless another task's command was what this one waited for last.
[[nodiscard]] queued_time time_queued(const holds& held, position at, duration from, duration until);

[[nodiscard]] queue_wait with_culprit(const holds& held, const queued_time& time);

/// Where a gap awaits a result that spent a quarter of it or more in a queue.
[[nodiscard]] queue_wait queue_wait_behind(const idle_gap& gap, const holds& held);

/// Either pointer may be null.
[[nodiscard]] std::vector<link_use> use_of_links(const timeline& run, const workload* planned,
                                                 const machine* target);

/// The engines on which sharing queues held up commands for a hundredth of the makespan or more.
[[nodiscard]] std::vector<shared_queues> costly_shared_queues(std::span<const engine_account> accounts,
                                                              const holds& held);

}  // namespace dovetail::detail
