#pragma once

#include <algorithm>
#include <memory>

#include "dovetail/backend/detail/gpu_state.hpp"

namespace dovetail::detail {

/// Keeps tasks behind the kernels and copies that went through the pipeline's `gpu` handle before them, since
/// those may be filling data that the tasks read.
class handle_fence {
public:
  /// The handle must outlive it.
  explicit handle_fence(gpu_state& handle) : handle_(&handle) {}

  /// An event behind the handle's work so far, or null if that is known to have ended.
  [[nodiscard]] std::shared_ptr<CUevent_st> current() {
    driver& calls = *handle_->calls();
    const std::uint64_t issued = handle_->issued();
    if (issued > std::max(covered_, handle_->seen_to_end()) && !calls.is_capturing(handle_->stream())) {
      covered_ = issued;
      ended_ = own_event(calls, false);
      calls.record(ended_.get(), handle_->stream());
    } else if (ended_ && calls.has_passed(ended_.get())) {
      ended_.reset();
    }
    return ended_;
  }

private:
  gpu_state* handle_;
  std::shared_ptr<CUevent_st> ended_;
  std::uint64_t covered_ = 0;  // The handle's first so many commands come before that event.
};

}  // namespace dovetail::detail
