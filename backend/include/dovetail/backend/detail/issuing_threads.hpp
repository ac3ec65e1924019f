#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <functional>
#include <vector>

#include "dovetail/backend/detail/stream_pool.hpp"
#include "dovetail/model/internal/call_order.hpp"

namespace dovetail::detail {

/// The host threads that make the calls of one run, where its tasks name their threads. They start together,
/// at `release`, as those of a program that has shared its work out beforehand.
class issuing_threads {
public:
  /// The pool must outlive it.
  explicit issuing_threads(stream_pool& pool) : pool_(&pool) {}
  issuing_threads(const issuing_threads&) = delete;
  issuing_threads& operator=(const issuing_threads&) = delete;

  /// Waits for all calls.
  ~issuing_threads();

  /// The request's thread runs `call` in its turn.
  void submit(ticket number, const request& next, std::function<void()> call);

  void release() { is_released_ = true; }
  [[nodiscard]] bool is_released() const { return is_released_; }

  /// Appends the calls that have returned, by their tickets. Each `start` is when the call itself began.
  void collect(std::vector<worker_pool::result>& returned);

  /// Another thread may be about to wait for this event, so it must not be used again during the run.
  void retire(owned_event event, device_id on) { retired_.emplace_back(std::move(event), on); }

private:
  using time_point = std::chrono::steady_clock::time_point;

  /// On a cache line of its own, since other threads spin on it.
  struct alignas(64) progress {
    std::atomic<ticket> returned_below{0};
    bool has_begun = false;  ///< For the submitting thread alone.
  };

  stream_pool* pool_;
  call_order order_;
  std::atomic<bool> is_released_{false};
  std::array<progress, max_thread + 1> threads_;
  std::deque<time_point> starts_;  // By ticket.
  std::vector<std::pair<owned_event, device_id>> retired_;
};

}  // namespace dovetail::detail
