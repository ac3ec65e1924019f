#pragma once

#include <algorithm>
#include <memory>

#include "dovetail/backend/detail/gpu_state.hpp"

namespace dovetail::detail {

/// Keeps tasks behind the kernels and copies that went through the pipeline's `gpu` handle before them, since
/// those may be filling data that the tasks read.
class handle_fence {
public:
  explicit handle_fence(std::shared_ptr<gpu_state> handle) : handle_(std::move(handle)) {}

  /// Closes the fence until the handle's work so far has ended. It costs nothing if there is none.
  void close() {
    const std::uint64_t issued = handle_->issued();
    if (issued <= std::max(covered_, handle_->seen_to_end())) return;
    if (handle_->calls()->is_capturing(handle_->stream())) return;
    covered_ = issued;
    handle_->calls()->record(ended_.get(), handle_->stream());
    is_closed_ = true;
  }

  [[nodiscard]] bool is_open() {
    if (is_closed_) is_closed_ = !handle_->calls()->has_passed(ended_.get());
    return !is_closed_;
  }

private:
  std::shared_ptr<gpu_state> handle_;
  owned_event ended_ = own_event(*handle_->calls(), false);
  std::uint64_t covered_ = 0;  // The handle's first so many commands come before that event.
  bool is_closed_ = false;
};

}  // namespace dovetail::detail
