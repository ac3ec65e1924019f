#pragma once

#include <atomic>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "dovetail/backend/detail/deferred_release.hpp"
#include "failure_log.hpp"

namespace dovetail::detail {

/// A number for the calling thread that no other will ever have.
[[nodiscard]] std::uint64_t this_producer();

/// All that producers and the scheduler share.
class task_queue {
public:
  task_queue(std::size_t capacity, byte_count budget) : capacity_(capacity), budget_(budget) {}

  [[nodiscard]] byte_count budget() const { return budget_; }

  // For producers.
  void open(const task_list& draft);
  /// Gives its position.
  std::uint64_t push(task_list& draft);
  void drop(const queued_task& draft);
  void synchronize();

  /// Adds a request for the scheduler. If `waits`, it returns once that is answered, and throws what it
  /// failed with. It does nothing once the queue is closed.
  void request(entry_kind kind, std::shared_ptr<handle_state> subject, bool waits);

  /// Has the scheduler hurry, and then reads the future.
  void await(std::future<void> answer);

  /// Throws `input_error` on the scheduler's own thread, which would wait for itself.
  void check_caller() const;

  /// Throws `input_error` if this thread has a task open that uses this handle, or with null, any task.
  void check_none_open(const handle_state* used) const;

  /// Whether all tracked memory is the program's, since no task has ended after a finished `synchronize`.
  [[nodiscard]] bool has_handed_back() const;

  [[nodiscard]] pipeline_statistics statistics() const;

  /// Whether a task has failed that no future and no `synchronize` has told of.
  [[nodiscard]] bool has_unreported_failure() const;

  /// The scheduler is to finish what there is, and stop.
  void close();

  // For the scheduler. It polls the first three, which take no lock.
  [[nodiscard]] bool has_tasks() const { return has_tasks_; }
  [[nodiscard]] bool is_awaited() const { return waiters_ > 0 || is_closed(); }
  [[nodiscard]] bool is_closed() const { return is_closed_; }
  /// Over all tasks so far, the bytes of the handles that they use.
  [[nodiscard]] std::uint64_t handle_bytes() const { return handle_bytes_.load(std::memory_order_relaxed); }
  void set_scheduler(std::thread::id id) { scheduler_ = id; }

  /// Swaps all that waits for an empty list. Gives whether a producer was held up since the last call.
  bool take(task_list& all);
  [[nodiscard]] heard_position add_failure(const queued_task& failed);

  /// So many entries have finished, and all of the first `finished_in_order` are among them.
  void publish(const pipeline_statistics& totals, std::uint64_t finished, std::uint64_t finished_in_order);

  /// The scheduler cannot go on, and nothing runs any more. The tasks of these batches that have not finished
  /// fail, and so do all that wait or end later. It works without memory.
  void stop(std::string cause, const std::list<batch>& taken) noexcept;

  /// Returns when there are tasks, or it is closed.
  void sleep();

private:
  /// A buffer that was dropped while tasks might use it. It is kept until the first so many have finished.
  struct kept_buffer {
    std::shared_ptr<void> memory;
    std::uint64_t tasks = 0;
  };

  struct open_task {
    const task_list* steps = nullptr;  ///< Only its producer may read these.
    const queued_task* draft = nullptr;
    std::list<kept_buffer> kept;  ///< What was dropped while it was open.
  };

  void keep(const std::shared_ptr<void>& memory);
  [[nodiscard]] bool will_release();

  // These need the lock.
  [[nodiscard]] std::uint64_t unfinished() const { return pushed_ - finished_; }
  std::uint64_t append(std::unique_lock<std::mutex>& lock, task_list& draft);
  void close_draft(const queued_task& draft);
  void release_memory(std::unique_lock<std::mutex>& lock, std::uint64_t finished);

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
  std::uint64_t finished_ = 0;
  std::uint64_t tasks_pushed_ = 0;               // Without the requests.
  std::optional<std::uint64_t> last_hand_back_;  // Its position, unless a task has ended since.
  std::atomic<std::uint64_t> handle_bytes_{0};
  bool is_asleep_ = false;
  bool was_full_ = false;
  pipeline_statistics totals_;
  std::vector<open_task> open_;
  std::list<kept_buffer> kept_;  // In the order in which they can be freed.
  int releasing_ = 0;            // Threads that are freeing memory, without the lock.
  failure_log failures_;
  std::condition_variable has_work_;
  std::condition_variable has_room_;
  std::condition_variable has_finished_;
  // Last, so that other threads see all the rest.
  memory_user user_{[this](const auto& memory) { keep(memory); }, [this] { return will_release(); }};
};

}  // namespace dovetail::detail
