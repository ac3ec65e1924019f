#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <utility>

#include "pipeline_core.hpp"

namespace dovetail::detail {

/// Decides how long tasks may gather in the queue while the GPU could take them. The more there are, the more
/// a policy can do.
class gathering {
public:
  /// Only while the queue has tasks.
  [[nodiscard]] bool is_over(const pipeline_core& core, bandwidth link) {
    using namespace std::chrono_literals;
    // A producer's loop hands over dozens of tasks in this time.
    constexpr duration pause = 10us;
    if (is_over_ || core.queue.is_awaited()) return true;
    const clock::time_point now = clock::now();
    if (!began_) {
      began_ = now;
      next_look_ = pause;
    }
    const duration waited = now - *began_;
    if (waited < next_look_) return false;

    // Tasks with handles gather for as long as they keep coming, so that a sequence that is repeated is cut
    // alike each time. Where the memory is short, their order decides how much crosses the link, and a
    // twentieth of that time is well spent.
    const std::uint64_t bytes = core.queue.handle_bytes();
    const duration stake = core.is_short_of_memory()
                               ? link.time_for({std::min(bytes - bytes_taken_, most_bytes)}) / 20
                               : duration{};
    next_look_ = waited + std::clamp<duration>(stake, pause, 1ms);
    return is_over_ = std::exchange(bytes_seen_, bytes) == bytes || waited > std::max<duration>(stake, 200us);
  }

  /// The tasks have been taken.
  void restart(const pipeline_core& core) {
    began_.reset();
    is_over_ = false;
    bytes_taken_ = bytes_seen_ = core.queue.handle_bytes();
  }

private:
  using clock = std::chrono::steady_clock;
  static constexpr std::uint64_t most_bytes = std::uint64_t{1} << 36U;

  std::optional<clock::time_point> began_;
  duration next_look_{};  // Counted from then.
  bool is_over_ = false;
  std::uint64_t bytes_seen_ = 0;
  std::uint64_t bytes_taken_ = 0;
};

}  // namespace dovetail::detail
