#pragma once

#include <deque>
#include <list>
#include <thread>

#include "conflict_order.hpp"
#include "dovetail/backend/detail/recorder.hpp"
#include "executor.hpp"
#include "handle_fence.hpp"
#include "missing_outputs.hpp"
#include "slot_arena.hpp"
#include "task_queue.hpp"

namespace dovetail::detail {

/// A pipeline's scheduler thread. It takes tasks from the queue in batches, groups and plans a few at a time,
/// and hands them to the executor in the plan's order as slots and memory come free.
class runtime {
public:
  runtime(const std::shared_ptr<gpu_state>& card, const pipeline_options& options);
  runtime(const runtime&) = delete;
  runtime& operator=(const runtime&) = delete;
  ~runtime();

  [[nodiscard]] task_queue& queue() { return queue_; }
  [[nodiscard]] recording recorded() const;

private:
  using clock = std::chrono::steady_clock;

  [[nodiscard]] std::unique_ptr<executor> make_executor();
  void run() noexcept;
  void schedule();
  void wait_for_tasks();
  [[nodiscard]] bool has_ungrouped() const;
  [[nodiscard]] bool can_take_batch();
  void take_batch();
  [[nodiscard]] bool can_group();
  [[nodiscard]] bool can_plan();
  void form_items(item_list& ready);
  void plan_some();
  void check_inputs(work_item& next) const;
  void describe(work_item& next);
  void plan(item_list waiting);
  void admit();
  [[nodiscard]] bool try_to_admit(work_item& next);
  void execute();
  void retire(work_item& done);
  void record(const work_item& done);
  void publish();

  std::shared_ptr<driver> driver_;
  const policy_choice policy_;
  const std::size_t slots_;
  const bool records_;
  task_queue queue_;
  estimates estimates_;
  slot_arena device_memory_;
  slot_arena pinned_memory_;
  stream_pool pool_;
  handle_fence handle_;

  std::list<batch> batches_;  // Those with unfinished tasks. Only the last has tasks left to plan.
  std::list<batch> spare_batches_;
  std::optional<clock::time_point> first_seen_;  // Of the tasks in the queue.
  conflict_order order_;
  missing_outputs missing_;
  std::deque<std::unique_ptr<work_item>> planned_;
  std::size_t admitted_ = 0;
  std::uint64_t items_made_ = 0;
  std::uint64_t tasks_taken_ = 0;
  bool has_backlog_ = false;
  duration last_arrival_{};
  pipeline_statistics totals_;
  bool has_progress_ = false;
  const clock::time_point origin_ = clock::now();
  std::unique_ptr<executor> executor_;
  mutable std::mutex recording_mutex_;  // For the next two, which any thread may read.
  recorder recorder_;
  machine recorded_machine_ = estimates_.target();
  const int exceptions_before_ = std::uncaught_exceptions();
  std::thread thread_;
};

}  // namespace dovetail::detail
