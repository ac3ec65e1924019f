#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace dovetail::detail {

/// What the exception in hand says. Only for a `catch` block.
[[nodiscard]] std::string current_cause();

/// CPU threads that last, each with its own queue. One thread drives the pool.
class worker_pool {
public:
  struct result {
    std::uint64_t tag = 0;
    std::chrono::steady_clock::time_point start;
    std::chrono::steady_clock::time_point end;
    std::optional<std::string> failure;  ///< What the job threw.
  };

  worker_pool();
  worker_pool(const worker_pool&) = delete;
  worker_pool& operator=(const worker_pool&) = delete;
  ~worker_pool();

  /// Starts the worker at its first use.
  void submit(std::size_t number, std::uint64_t tag, std::function<void()> job);

  /// Appends the jobs that have finished. Cheap enough to poll.
  void collect(std::vector<result>& finished);

  /// Waits for every job, and drops their results.
  void drain();

  /// Keeps the first `count` workers spinning between jobs, since waking one costs tens of microseconds. Each
  /// begins on a processor of its own, apart from the caller's and from the first `taken` of the others.
  void keep_awake(std::size_t count, std::size_t taken = 0);

private:
  class worker;

  worker& at(std::size_t number);
  void publish(result done);

  std::size_t uncollected_ = 0;
  std::mutex results_mutex_;
  std::vector<result> results_;
  std::atomic<bool> has_results_{false};
  std::vector<std::unique_ptr<worker>> workers_;  // Last, so that the threads end first.
};

}  // namespace dovetail::detail
