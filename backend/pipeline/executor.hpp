#pragma once

#include <functional>
#include <memory>

#include "dovetail/backend/internal/stream_device.hpp"
#include "dovetail/scheduler/internal/dispatcher.hpp"
#include "dovetail/scheduler/registry.hpp"
#include "exclusion_fence.hpp"
#include "item_runner.hpp"

namespace dovetail::detail {

/// Takes work items that have their memory through the dispatcher, a policy and the streams. It stands
/// between the dispatcher and the streams, so that a command that fails ends only its own tasks.
class executor final : private device {
public:
  struct hooks {
    std::function<bool()> has_new_work;       ///< Polled while it waits. True cuts the wait short.
    std::function<void(work_item&)> retired;  ///< Nothing of it runs any more.
  };

  /// All must outlive it, and no item may be running.
  executor(stream_pool& pool, item_sequence& items, failure_spread& failures, estimates& known,
           const policy_choice& chosen, bool times_all, hooks owner);

  /// Takes the items in the order of their numbers.
  void submit(work_item& next);

  /// Lets the policy act, and waits for a command's end or for new work. If the policy throws or stalls, the
  /// tasks that it has in hand fail, and later ones get a fresh policy.
  void step();

  [[nodiscard]] bool is_idle() const { return dispatcher_.is_idle(); }
  [[nodiscard]] duration now() const override { return streams_.now(); }
  [[nodiscard]] std::chrono::steady_clock::time_point origin() const { return streams_.origin(); }

private:
  ticket issue(const request& next) override;
  void wait(std::optional<duration> deadline, std::vector<completion>& finished) override;

  void describe(work_item& next) const;
  void give_up(const std::string& cause);
  void note(completion& done);

  item_sequence* items_;
  std::uint64_t first_item_;  // The number of the dispatcher's task 0.
  estimates* estimates_;
  const policy_choice* chosen_;
  bool times_all_;
  hooks owner_;
  std::size_t in_flight_ = 0;
  exclusion_fence fence_{estimates_->target().is_one_card};
  std::vector<ticket> waits_;  // Kept, so that issuing allocates nothing.
  std::unique_ptr<policy> policy_;
  dispatcher dispatcher_;
  item_runner runner_;
  stream_device streams_;  // Last, so that it has drained before anything that it uses goes.
};

}  // namespace dovetail::detail
