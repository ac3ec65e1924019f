#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "dovetail/backend/internal/stream_device.hpp"
#include "dovetail/scheduler/internal/dispatcher.hpp"
#include "dovetail/scheduler/registry.hpp"
#include "exclusion_fence.hpp"
#include "work_item.hpp"

namespace dovetail::detail {

/// Takes work items that have their memory through the dispatcher, a policy and the streams. It stands
/// between the dispatcher and the streams on both sides, so that a command that fails ends only its own work
/// item.
class executor final : private device, private command_runner {
public:
  struct hooks {
    std::function<bool()> has_new_work;       ///< Polled while it waits. True cuts the wait short.
    std::function<void(work_item&)> retired;  ///< Nothing of it runs any more.
  };

  /// All must outlive it.
  executor(stream_pool& pool, estimates& known, const policy_choice& chosen, bool times_all, hooks owner);

  void submit(std::unique_ptr<work_item> next);

  /// Lets the policy act, and waits for a command's end or for new work. Throws what the policy or the
  /// dispatcher does, after which only `give_up` is left.
  void step();

  /// Waits for what has been issued, and fails each work item that is then not finished.
  void give_up(const std::string& cause);

  [[nodiscard]] bool is_idle() const { return items_.empty(); }
  [[nodiscard]] duration now() const override { return streams_.now(); }
  [[nodiscard]] std::chrono::steady_clock::time_point origin() const { return streams_.origin(); }

private:
  ticket issue(const request& next) override;
  void wait(std::optional<duration> deadline, std::vector<completion>& finished) override;
  void enqueue(command_ref ref, stream_ref stream) override;
  std::function<void()> cpu_job(command_ref ref) override;
  bool wants_times(command_ref ref) override { return item_of(ref).is_sample[ref.index]; }

  work_item& item_of(command_ref ref) { return *items_[ref.task - first_item_]; }
  void note(completion& done);
  void retire(work_item& done) const;

  stream_pool* pool_;
  estimates* estimates_;
  bool times_all_;
  hooks owner_;
  std::deque<std::unique_ptr<work_item>> items_;  // As long as the dispatcher holds their tasks.
  task_id first_item_ = 0;
  std::size_t in_flight_ = 0;
  exclusion_fence fence_;
  std::vector<ticket> waits_;  // Kept, so that issuing allocates nothing.
  std::unique_ptr<policy> policy_;
  dispatcher dispatcher_;
  stream_device streams_;  // Last, so that it has drained before anything that it uses goes.
};

}  // namespace dovetail::detail
