#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "dovetail/backend/device_span.hpp"

namespace dovetail::detail {

/// Counts the unfinished tasks of pipelines that use an array on the device, so that its owner can wait for
/// them.
class array_loans {
public:
  void add() { ++count_; }
  void remove() {
    if (--count_ == 0) count_.notify_all();
  }
  void wait() const {
    for (std::uint32_t seen = count_; seen != 0; seen = count_) count_.wait(seen);
  }

private:
  std::atomic<std::uint32_t> count_{0};
};

template <typename T>
struct lent_array {
  device_span<T> elements;
  std::shared_ptr<array_loans> loans;
};

}  // namespace dovetail::detail
