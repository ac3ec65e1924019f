#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <list>
#include <map>
#include <mutex>
#include <thread>

#include "batch.hpp"
#include "dovetail/backend/detail/deferred_release.hpp"
#include "dovetail/backend/pipeline.hpp"
#include "kept_memory.hpp"

namespace dovetail::detail {

/// The task's name, and then the cause.
[[nodiscard]] task_error error_of(const queued_task& failed, std::string_view cause);

/// Fulfils its promise, if it has one that is not fulfilled yet.
void settle(const queued_task& done, const std::optional<std::string>& failure);

/// A number for the calling thread that no other will ever have.
[[nodiscard]] std::uint64_t this_producer();

/// Failures that have not been thrown yet.
struct unreported_failures {
  std::optional<task_error> first;
  std::uint64_t count = 0;

  void add(const unreported_failures& later) {
    if (!first) first = later.first;
    count += later.count;
  }
};

/// What the scheduler has done since it last said.
struct progress {
  pipeline_statistics totals;
  std::uint64_t finished_in_order = 0;  ///< All of the first so many tasks have finished.
  std::vector<std::pair<std::uint64_t, unreported_failures>> failures;  ///< With their producers.
  bool has_failure_without_future = false;
};

/// All that producers and the scheduler share.
class task_queue final : private memory_user {
public:
  task_queue(std::size_t capacity, byte_count budget) : capacity_(capacity), budget_(budget) {}

  [[nodiscard]] byte_count budget() const { return budget_; }

  // For producers.
  void open(const queued_task& draft);
  void push(task_list& draft);
  void drop(const queued_task& draft);
  void synchronize();
  [[nodiscard]] pipeline_statistics statistics() const;

  /// Whether a task has failed that no future and no `synchronize` has told of.
  [[nodiscard]] bool has_unreported_failure() const;

  /// The scheduler is to finish what there is, and stop.
  void close();

  // For the scheduler. It polls the first three, which take no lock.
  [[nodiscard]] bool has_tasks() const { return has_tasks_; }
  [[nodiscard]] bool is_awaited() const { return waiters_ > 0 || is_closed(); }
  [[nodiscard]] bool is_closed() const { return is_closed_; }
  void set_scheduler(std::thread::id id) { scheduler_ = id; }

  /// How many tasks have ended, and how many had ended and had failed when `synchronize` last met a new
  /// failure.
  struct positions {
    std::uint64_t ended = 0;
    std::uint64_t ended_at_synchronize = 0;
    std::uint64_t failed_at_synchronize = 0;
  };
  [[nodiscard]] positions current_positions() const;

  /// Swaps all that waits for an empty list. Gives whether a producer was held up since the last call.
  bool take(task_list& all);
  void publish(progress& done);

  /// The scheduler cannot go on, and nothing runs any more. The tasks of these batches that have not finished
  /// fail, and so do all that wait or end later. It works without memory.
  void stop(std::string cause, const std::list<batch>& taken) noexcept;

  /// Returns when there are tasks, or it is closed.
  void sleep();

private:
  struct open_task {
    const queued_task* draft = nullptr;
    std::uint64_t number = 0;  ///< How many began before it.
  };

  void keep(const std::shared_ptr<void>& memory) override;
  [[nodiscard]] bool will_release() override;

  // These need the lock.
  [[nodiscard]] std::uint64_t unfinished() const { return pushed_ - totals_.finished; }
  [[nodiscard]] kept_memory::task_counts counts() const;
  void close_draft(const queued_task& draft);
  void release_memory(std::unique_lock<std::mutex>& lock, std::uint64_t finished);
  void abandon(const queued_task& lost) noexcept;

  const std::size_t capacity_;
  const byte_count budget_;
  std::atomic<std::thread::id> scheduler_;

  // A cache line that changes seldom, so that polling it does not slow a producer.
  alignas(64) std::atomic<bool> has_tasks_{false};
  std::atomic<bool> is_closed_{false};
  std::atomic<int> waiters_{0};
  std::atomic<std::uint64_t> finished_in_order_{0};

  alignas(64) mutable std::mutex mutex_;
  task_list waiting_;
  std::uint64_t pushed_ = 0;
  std::uint64_t pushed_at_synchronize_ = 0;
  std::uint64_t failed_at_synchronize_ = 0;
  bool is_asleep_ = false;
  bool was_full_ = false;
  pipeline_statistics totals_;
  std::vector<open_task> open_;
  std::uint64_t begun_ = 0;
  kept_memory kept_;
  int releasing_ = 0;                        // Threads that are freeing memory, without the lock.
  std::optional<std::string> stop_cause_;    // From then on it takes no tasks.
  std::optional<std::uint64_t> first_lost_;  // The id of the first task that this may have cost.
  bool has_unreported_failure_ = false;
  // For futures, if there is no memory left to name their tasks.
  const std::exception_ptr unnamed_error_ =
      std::make_exception_ptr(task_error(0, "the task did not finish: out of memory"));
  std::map<std::uint64_t, unreported_failures> unreported_to_producer_;
  std::vector<std::uint64_t> unreported_to_any_;  // Those producers, in the order of their failures.
  std::condition_variable has_work_;
  std::condition_variable has_room_;
  std::condition_variable has_finished_;
  memory_user_registration registration_{*this};  // Last, so that other threads see all the rest.
};

}  // namespace dovetail::detail
