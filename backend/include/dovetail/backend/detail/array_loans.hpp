#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "dovetail/backend/device_span.hpp"
#include "dovetail/model/errors.hpp"

namespace dovetail::detail {

/// Counts the unfinished tasks of pipelines that use an array on the device, so that its owner can wait for
/// them.
class array_loans {
public:
  /// A task that this thread is still writing has taken the array. That lasts until `close`.
  void open(std::thread::id writer) {
    const std::scoped_lock lock(mutex_);
    open_.push_back(writer);
  }
  void close(std::thread::id writer) {
    const std::scoped_lock lock(mutex_);
    open_.erase(std::ranges::find(open_, writer));
  }

  void add() { ++count_; }
  void remove() {
    if (--count_ == 0) count_.notify_all();
  }

  /// Throws `input_error` if it could wait only for a task that this thread has yet to end.
  void wait() const {
    if (const std::scoped_lock lock(mutex_); std::ranges::count(open_, std::this_thread::get_id()) > 0)
      throw input_error(
          "an array is used while a task that takes it is still open; call that task's end() first");
    for (std::uint32_t seen = count_; seen != 0; seen = count_) count_.wait(seen);
  }

private:
  std::atomic<std::uint32_t> count_{0};
  mutable std::mutex mutex_;
  std::vector<std::thread::id> open_;
};

template <typename T>
struct lent_array {
  device_span<T> elements;
  std::shared_ptr<array_loans> loans;
};

}  // namespace dovetail::detail
