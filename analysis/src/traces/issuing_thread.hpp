#pragma once

#include <utility>

#include "dovetail/analysis/internal/traced_program.hpp"

namespace dovetail::detail {

/// Follows a program's steps, and tells what the profiler recorded on the thread that led up to each. Other
/// threads' records cost that one nothing.
class issuing_thread {
public:
  /// The trace must outlive it.
  explicit issuing_thread(const trace& source) : source_(&source) {}

  void move_to(const program_step& step) {
    if (!step.traced->call) return;
    before_ = std::exchange(own_, &source_->threads.at(source_->calls[*step.traced->call].thread));
  }

  [[nodiscard]] std::int64_t events_within(interval stretch) const {
    if (own_ == nullptr) return 0;
    return std::ssize(own_->events_within(stretch)) +
           (hands_over() ? std::ssize(before_->events_within(before_handover(stretch))) : 0);
  }

  [[nodiscard]] duration overhead_within(interval stretch) const {
    if (own_ == nullptr) return {};
    if (!hands_over()) return own_->overhead.within(stretch);
    const interval early = before_handover(stretch);
    return std::max(own_->overhead.within(early), before_->overhead.within(early)) +
           own_->overhead.within({early.end, stretch.end});
  }

private:
  [[nodiscard]] bool hands_over() const { return before_ != nullptr && before_ != own_; }

  /// The last step's thread counts until this one's first record, as when PyTorch starts a backward pass.
  [[nodiscard]] interval before_handover(interval stretch) const {
    const std::span<const duration> events = own_->events_within(stretch);
    return {stretch.start, events.empty() ? stretch.end : events.front()};
  }

  const trace* source_;
  const host_thread* own_ = nullptr;
  const host_thread* before_ = nullptr;
};

}  // namespace dovetail::detail
