// After Clockwork, of Gujarati and others: each engine does one thing at a time, so that times can be
// predicted, and a request that would be late is rejected before it costs anything. Works under overload,
// where it keeps the deadlines of all that it takes on. Fails for an urgent request behind a long kernel,
// which it waits for.

#include <algorithm>
#include <list>
#include <utility>

#include "policies/built_in.hpp"
#include "policies/list_policy.hpp"

namespace dovetail::detail {
namespace {

duration time_of(const task& work, const machine& target) {
  duration sum{};
  for (const command& each : work.commands) sum += time_alone(target, each);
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
          loaded + time_of(request, waiting.target()) > due_time(request)) {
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
    return due_time(work);
  }

  /// When each engine would be free if the task went behind all that was taken on, and last when it would
  /// end.
  [[nodiscard]] std::vector<duration> forecast_with(const task& request, const dispatch_view& view) const {
    const machine& target = view.target();
    const host_costs& host = target.host;
    std::vector<duration> free_at = free_at_;
    duration end = view.now();
    for (std::optional<engine_id> last; const command& each : request.commands) {
      const engine_id id = engine_for(target, runs_on_host(each.kind) ? command_kind::kernel : each.kind);
      const engine& unit = target.engines[id];
      // An engine gets its next task only when the host has seen the end of the last.
      const duration pause = std::exchange(last, id) == id ? unit.gap
                                                           : host.reaction + host.poll + host.launch +
                                                                 host.record + unit.start + unit.handoff;
      end = free_at[id] = std::max(end, free_at[id]) + pause + time_alone(target, each);
    }
    free_at.back() = end + host.reaction;
    return free_at;
  }

  void take_turn(dispatch_view& view, const ready_command& next) override {
    const task& request = *next.owner;
    const bool is_promised = request.deadline.has_value();
    free_at_.resize(view.target().engines.size() + 1);
    if (next.ref.index == 0 && is_promised) {
      std::vector<duration> forecast = forecast_with(request, view);
      if (view.can_reject(next.ref.task) && forecast.back() > due_time(request))
        return view.reject(next.ref.task);
      free_at_ = std::move(forecast);
    }
    // The kernels of an inference follow each other without a break.
    duration busy{};
    for (std::optional more = next; more && more->engine == next.engine;
         more = view.ready_in(next.ref.task)) {
      busy += view.estimate(*more);
      view.issue(*more, view.lane(*more));
    }
    duration& free_at = free_at_[next.engine];
    free_at = is_promised ? std::max(free_at, view.now() + busy) : std::max(free_at, view.now()) + busy;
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
  std::vector<duration> free_at_;  // By engine: when all that it has taken on will be over.
};

}  // namespace

policy_info clockwork_policy() {
  return {
      .name = "clockwork",
      .summary = "Clockwork: one inference at a time by deadline; rejects those that it predicts to be late",
      .make = [](const arguments&) { return std::make_unique<clockwork>(); }};
}

}  // namespace dovetail::detail
