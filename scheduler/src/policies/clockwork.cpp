// After Clockwork, of Gujarati and others: each engine does one thing at a time, so that times can be
// predicted, and a request that would be late is rejected before it costs anything. Works under overload,
// where it keeps the deadlines of all that it takes on. Fails for an urgent request behind a long kernel,
// which it waits for.

#include <algorithm>
#include <list>

#include "policies/built_in.hpp"
#include "policies/list_policy.hpp"

namespace dovetail::detail {
namespace {

duration time_of(const task& work, const machine& target, bool only_kernels = false) {
  duration sum{};
  for (const command& each : work.commands)
    sum += only_kernels && each.kind != command_kind::kernel ? duration{} : time_alone(target, each);
  return sum;
}

class clockwork final : public list_policy {
public:
  /// No model is loaded for a request that its loading would make late.
  void plan(planner& waiting) override {
    for (const task_id id : waiting.tasks()) {
      const task& request = waiting[id];
      duration loading{};
      for (const buffer_access& each : request.accesses) {
        const buffer& weights = waiting.buffers()[each.buffer];
        if (each.reads() && !weights.starts_on_device && !places_.contains(each.buffer))
          loading += time_alone(waiting.target(), {.kind = command_kind::h2d, .bytes = weights.size});
      }
      const duration loaded = std::max(link_free_, request.arrival) + loading;
      if (loading > duration{} && waiting.can_reject(id) &&
          loaded + time_of(request, waiting.target()) > urgency(request, waiting.target())) {
        waiting.reject(id);
        continue;
      }
      link_free_ = loaded;
      for (const buffer_access& each : request.accesses) note_use(each.buffer, waiting);
    }
  }

  std::optional<buffer_id> victim(const staging& batch) override { return batch.evictable().front(); }

private:
  [[nodiscard]] duration urgency(const task& work, const machine& /*target*/) const override {
    return work.deadline ? work.arrival + *work.deadline : duration::max();
  }

  void take_turn(dispatch_view& view, const ready_command& next) override {
    const task& request = *next.owner;
    const duration computing = time_of(request, view.target(), true);
    if (next.ref.index == 0 && request.deadline) {
      const duration end = std::max(view.now(), gpu_free_) + promised_ + time_of(request, view.target());
      if (view.can_reject(next.ref.task) && end > urgency(request, view.target()))
        return view.reject(next.ref.task);
      promised_ += computing;
    }
    view.issue(next, view.lane(next));
    if (request.is_graph || next.ref.index == kernel_index(request)) {
      promised_ -= request.deadline ? std::min(promised_, computing) : duration{};
      gpu_free_ = view.now() + computing;
    }
    // The kernels of an inference follow each other without a break.
    for (auto more = view.ready_in(next.ref.task); more && more->engine == next.engine;
         more = view.ready_in(next.ref.task))
      view.issue(*more, view.lane(*more));
  }

  /// Keeps track of what the evictions will have left on the device.
  void note_use(buffer_id id, const planner& waiting) {
    const auto [place, is_new] = places_.try_emplace(id);
    if (!is_new) loaded_.erase(place->second);
    place->second = loaded_.insert(loaded_.end(), id);
    held_ += is_new ? waiting.buffers()[id].size : byte_count{};
    for (; held_ > waiting.target().memory.value_or(held_); loaded_.pop_front()) {
      held_ -= waiting.buffers()[loaded_.front()].size;
      places_.erase(loaded_.front());
    }
  }

  // While it plans.
  std::list<buffer_id> loaded_;  // The least recently used first.
  std::unordered_map<buffer_id, std::list<buffer_id>::iterator> places_;
  byte_count held_;
  duration link_free_{};

  // While it dispatches.
  duration gpu_free_{};
  duration promised_{};  // The kernels of the requests that it has taken on, and not yet started.
};

}  // namespace

policy_info clockwork_policy() {
  return {
      .name = "clockwork",
      .summary = "Clockwork: one inference at a time by deadline; rejects those that it predicts to be late",
      .make = [](const arguments&) { return std::make_unique<clockwork>(); }};
}

}  // namespace dovetail::detail
