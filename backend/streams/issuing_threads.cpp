#include "dovetail/backend/detail/issuing_threads.hpp"

#include <thread>
#include <utility>

namespace dovetail::detail {

issuing_threads::~issuing_threads() {
  release();
  pool_->issuers().drain();
  for (auto& [event, on] : retired_) pool_->give_back(std::move(event), false, on);
}

void issuing_threads::submit(ticket number, const request& next, std::function<void()> call) {
  progress& own = threads_.at(next.thread.value());
  starts_.resize(number + 1);
  pool_->issuers().submit(
      next.thread.value(), number,
      [this, &own, number, &start = starts_.back(), is_first = !std::exchange(own.has_begun, true),
       earlier = order_.add(number, next), call = std::move(call)] {
        try {
          if (is_first) pool_->calls().make_current();
          while (!is_released_) std::this_thread::yield();
          for (const thread_call other : earlier) {
            while (threads_.at(other.thread).returned_below <= other.number) std::this_thread::yield();
          }
          start = std::chrono::steady_clock::now();
          call();
        } catch (...) {
          own.returned_below = number + 1;  // Or other threads would wait for it for ever.
          throw;
        }
        own.returned_below = number + 1;
      });
}

void issuing_threads::collect(std::vector<worker_pool::result>& returned) {
  const std::size_t before = returned.size();
  pool_->issuers().collect(returned);
  for (worker_pool::result& each : std::span(returned).subspan(before))
    each.start = std::max(each.start, starts_[each.tag]);
}

}  // namespace dovetail::detail
