#pragma once

#include <list>
#include <thread>

#include "dovetail/backend/detail/recorder.hpp"
#include "executor.hpp"
#include "gathering.hpp"
#include "handle_fence.hpp"
#include "item_builder.hpp"

namespace dovetail::detail {

/// A pipeline's scheduler thread. It takes the queue's entries in batches, and cuts each batch into windows.
/// The policy plans a window, which gives work items. Those go to the executor in the plan's order, as slots
/// and memory come free.
class runtime {
public:
  runtime(std::span<const gpu> cards, const pipeline_options& options);
  runtime(const runtime&) = delete;
  runtime& operator=(const runtime&) = delete;
  ~runtime();

  [[nodiscard]] const std::shared_ptr<pipeline_core>& core() const { return core_; }

  /// Asks for all tracked memory back, behind the tasks so far.
  void hand_back() const;

  [[nodiscard]] recording recorded() const;

private:
  using clock = std::chrono::steady_clock;

  /// A request whose copies are planned. It is answered once these items have finished.
  struct open_request {
    batch* source = nullptr;
    queued_task* entry = nullptr;
    std::vector<std::uint64_t> items;
    std::uint64_t all_before = 0;
  };

  // In runtime.cpp.
  [[nodiscard]] std::unique_ptr<executor> make_executor();
  void run() noexcept;
  void schedule();
  void wait_for_tasks();
  [[nodiscard]] bool has_room() const;
  [[nodiscard]] bool has_unplanned() const;
  [[nodiscard]] bool can_take_batch();
  void take_batch();
  [[nodiscard]] bool can_plan() const { return has_room() && has_unplanned(); }
  void plan_window();
  [[nodiscard]] std::vector<std::uint64_t> items_using(const handle_state& data, bool all);
  void admit();
  [[nodiscard]] bool try_to_admit(work_item& next);

  // In runtime_endings.cpp.
  void retire(work_item& done);
  void finish(batch& source, queued_task& done);
  void answer(const open_request& done);
  void record(const work_item& done);
  void publish();

  const std::shared_ptr<pipeline_core> core_;
  task_queue& queue_;
  const policy_choice policy_;
  const std::size_t slots_;
  const bool records_;
  estimates estimates_;
  stream_pool pool_;
  task_memory memory_;
  handle_fence handle_;
  gathering gathering_;
  failure_spread failures_;

  std::list<batch> batches_;  // Those with unfinished entries. Only the last has some left to plan.
  std::list<batch> spare_batches_;
  item_sequence items_;
  resident_data data_;
  window_planner planner_{policy_, estimates_};
  item_builder builder_{items_, data_, batches_, engine_for(estimates_.target(), command_kind::h2d)};
  std::vector<open_request> requests_;

  std::uint64_t windows_ = 0;
  std::uint64_t admitted_ = 0;  // So many items so far.
  std::size_t running_ = 0;     // Those that have not finished,
  std::size_t slots_held_ = 0;  // and of those the ones with memory of their own.
  std::vector<std::size_t> running_on_ = std::vector<std::size_t>(pool_.devices());
  bool starts_alone_ = false;  // The planned tasks are all alike, so an idle GPU need not wait for the rest.
  bool can_admit_more_ = false;
  std::uint64_t entries_taken_ = 0;
  std::uint64_t entries_finished_ = 0;
  bool has_backlog_ = false;
  duration last_arrival_{};
  pipeline_statistics totals_;
  bool has_progress_ = false;
  const clock::time_point origin_ = clock::now();
  std::unique_ptr<executor> executor_;
  std::vector<std::uint32_t> last_uses_;  // Of each item, if it records.
  mutable std::mutex recording_mutex_;    // For the next two, which any thread may read.
  recorder recorder_;
  machine recorded_machine_ = estimates_.target();
  const int exceptions_before_ = std::uncaught_exceptions();
  std::thread thread_;
};

}  // namespace dovetail::detail
