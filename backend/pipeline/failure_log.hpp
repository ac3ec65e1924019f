#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "batch.hpp"
#include "dovetail/backend/pipeline.hpp"

namespace dovetail::detail {

/// How many tasks had ended when the program could first hear of a failure. Until then it is the largest
/// number. Any thread may read it.
using heard_position = std::shared_ptr<const std::atomic<std::uint64_t>>;

/// Returns the arrays that it has borrowed, and fulfils its promise, if it has one that is not fulfilled yet.
/// `failure` is null if it has finished well.
void settle(const queued_task& done, const std::string* failure);

/// All failures that `synchronize` has yet to throw. `ended` is always how many tasks have ended so far.
class failure_log {
public:
  /// The task's future is not settled yet.
  [[nodiscard]] heard_position add(const queued_task& failed, std::uint64_t ended);

  /// The pipeline cannot go on, and takes no more tasks.
  void stop(std::string cause) noexcept { stop_cause_ = std::move(cause); }
  [[nodiscard]] bool has_stopped() const { return stop_cause_.has_value(); }

  /// Fails a task because of the stop, even with no memory left. The one that ended first is named.
  void abandon(const queued_task& lost) noexcept;

  /// Throws a `task_error` for this producer's failures, and for others' that no thread has heard of, since
  /// their producers may never ask. After a stop it always throws.
  void report_to(std::uint64_t producer, std::uint64_t ended);

  /// Whether a task has failed that no future and no `report_to` has told of.
  [[nodiscard]] bool has_unreported() const { return unheard_->lacks_future; }

private:
  /// What the failures between two calls of `report_to` share.
  struct period {
    std::atomic<std::uint64_t> heard_at{UINT64_MAX};
    bool lacks_future = false;
  };

  /// Some failures of one producer's tasks.
  struct entry {
    std::uint64_t producer = 0;
    task_error first;
    std::uint64_t count = 1;
    bool is_heard = false;  ///< By another thread.
  };

  void count_in(const entry& more);

  std::vector<entry> entries_;  // In the order of their first failures.
  std::shared_ptr<period> unheard_ = std::make_shared<period>();
  std::optional<std::string> stop_cause_;
  std::optional<std::pair<std::uint64_t, std::uint64_t>> first_lost_;  // Its position and its id.
  // For futures, if there is no memory left to name their tasks.
  std::exception_ptr unnamed_error_ =
      std::make_exception_ptr(task_error(0, "the task did not finish: out of memory"));
};

}  // namespace dovetail::detail
