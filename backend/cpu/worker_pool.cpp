#include "dovetail/backend/internal/worker_pool.hpp"

#include <condition_variable>
#include <deque>
#include <thread>

#include <pthread.h>
#include <sched.h>

namespace dovetail::detail {
namespace {

/// One turn of a busy wait. It leaves the core to a second hardware thread, which a bare yield would slow.
void relax() {
#ifdef __x86_64__
  for (int count = 0; count < 16; ++count) __builtin_ia32_pause();
#endif
  std::this_thread::yield();
}

/// Those that are allowed, but for the calling thread's own.
std::vector<int> other_processors(const cpu_set_t& allowed) {
  std::vector<int> others;
  for (int number = 0, own = sched_getcpu(); number < CPU_SETSIZE; ++number) {
    if (CPU_ISSET(number, &allowed) && number != own) others.push_back(number);
  }
  return others;
}

}  // namespace

std::string current_cause() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return "out of memory";  // Short enough for a string to hold without allocating.
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "it threw something that is no std::exception";
  }
}

class worker_pool::worker {
public:
  explicit worker(worker_pool& pool)
      : thread_([this, &pool](const std::stop_token& stop) { work(pool, stop); }) {}

  void submit(std::uint64_t tag, std::function<void()> job) {
    std::unique_lock lock(mutex_);
    queue_.emplace_back(tag, std::move(job));
    has_work_ = true;
    lock.unlock();
    changed_.notify_one();
  }

  void set_awake(bool awake) {
    const std::scoped_lock lock(mutex_);
    stay_awake_ = awake;
    changed_.notify_one();
  }

  /// If the system refuses, the worker stays where it is.
  void allow(const cpu_set_t& processors) {
    pthread_setaffinity_np(thread_.native_handle(), sizeof processors, &processors);
  }

  [[nodiscard]] bool is_asleep() const { return is_asleep_; }

private:
  void work(worker_pool& pool, const std::stop_token& stop) {
    is_asleep_ = false;
    while (!stop.stop_requested()) {
      if (has_work_) {
        pool.publish(run_next());
      } else if (stay_awake_) {
        relax();
      } else {
        std::unique_lock lock(mutex_);
        is_asleep_ = true;
        changed_.wait(lock, stop, [&] { return has_work_ || stay_awake_; });
        is_asleep_ = false;
      }
    }
  }

  result run_next() {
    std::unique_lock lock(mutex_);
    const auto [tag, job] = std::move(queue_.front());
    queue_.pop_front();
    has_work_ = !queue_.empty();
    lock.unlock();

    result done{.tag = tag, .start = std::chrono::steady_clock::now()};
    try {
      job();
    } catch (...) {
      done.failure = current_cause();
    }
    done.end = std::chrono::steady_clock::now();
    return done;
  }

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::pair<std::uint64_t, std::function<void()>>> queue_;
  std::atomic<bool> has_work_{false};
  std::atomic<bool> stay_awake_{false};
  std::atomic<bool> is_asleep_{true};
  std::jthread thread_;
};

worker_pool::worker_pool() = default;
worker_pool::~worker_pool() = default;

worker_pool::worker& worker_pool::at(std::size_t number) {
  if (number >= workers_.size()) workers_.resize(number + 1);
  if (!workers_[number]) workers_[number] = std::make_unique<worker>(*this);
  return *workers_[number];
}

void worker_pool::submit(std::size_t number, std::uint64_t tag, std::function<void()> job) {
  {
    const std::scoped_lock lock(results_mutex_);  // A worker has no one to tell that memory ran out.
    if (results_.capacity() <= uncollected_) results_.reserve(2 * uncollected_ + 1);
  }
  at(number).submit(tag, std::move(job));
  ++uncollected_;
}

void worker_pool::publish(result done) {
  const std::scoped_lock lock(results_mutex_);
  results_.push_back(std::move(done));
  has_results_ = true;
}

void worker_pool::collect(std::vector<result>& finished) {
  if (!has_results_) return;
  const std::scoped_lock lock(results_mutex_);
  finished.insert(finished.end(), results_.begin(), results_.end());
  uncollected_ -= results_.size();
  results_.clear();
  has_results_ = false;
}

void worker_pool::drain() {
  for (; uncollected_ > 0; std::this_thread::yield()) {
    const std::scoped_lock lock(results_mutex_);
    uncollected_ -= results_.size();
    results_.clear();
    has_results_ = false;
  }
}

/// The system often wakes a thread on a busy processor, and takes a millisecond to move it. So each is tied
/// to an idle one until it is awake.
void worker_pool::keep_awake(std::size_t count, std::size_t taken) {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  const std::vector<int> others = other_processors(allowed);
  for (std::size_t number = 0; number < count; ++number) {
    if (taken + number < others.size()) {
      cpu_set_t own{};
      CPU_SET(others[taken + number], &own);
      at(number).allow(own);
    }
    at(number).set_awake(true);
  }
  for (std::size_t number = count; number < workers_.size(); ++number) {
    if (workers_[number]) workers_[number]->set_awake(false);
  }
  for (std::size_t number = 0; number < count; ++number) {
    while (at(number).is_asleep()) std::this_thread::yield();
    at(number).allow(allowed);
  }
}

}  // namespace dovetail::detail
