#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "dovetail/backend/detail/gpu_state.hpp"
#include "dovetail/backend/gpu.hpp"

namespace dovetail::detail {

/// Keeps tasks behind the kernels and copies that went through the pipeline's `gpu` handles before them,
/// since those may be filling data that the tasks read.
class handle_fence {
public:
  /// The handles must outlive it.
  explicit handle_fence(std::span<const gpu> cards) : cards_(cards), covered_(cards.size()) {}

  /// An event behind the handles' work so far, or null if that is known to have ended.
  [[nodiscard]] std::shared_ptr<CUevent_st> current() {
    if (ended_ && first_driver().has_passed(ended_.get())) ended_.reset();
    for (std::size_t at = 0; at < cards_.size(); ++at) {
      gpu_state& handle = state_of(cards_[at]);
      driver& calls = *handle.calls();
      const std::uint64_t issued = handle.issued();
      if (issued <= std::max(covered_[at], handle.seen_to_end()) || calls.is_capturing(handle.stream()))
        continue;
      covered_[at] = issued;
      owned_event reached = own_event(calls, false);
      calls.record(reached.get(), handle.stream());
      ended_ = cards_.size() == 1 ? std::move(reached) : behind_earlier_ones(reached.get());
    }
    return ended_;
  }

private:
  [[nodiscard]] driver& first_driver() const { return *state_of(cards_.front()).calls(); }

  /// An event behind this one, and behind all that it was given before.
  [[nodiscard]] owned_event behind_earlier_ones(event_ref next) {
    driver& calls = first_driver();
    if (!joining_) joining_ = own_stream(calls);
    calls.wait_for(next, joining_.get());
    owned_event joined = own_event(calls, false);
    calls.record(joined.get(), joining_.get());
    return joined;
  }

  std::span<const gpu> cards_;
  owned_stream joining_;
  std::shared_ptr<CUevent_st> ended_;
  std::vector<std::uint64_t> covered_;  // Each handle's first so many commands come before that event.
};

}  // namespace dovetail::detail
