// After Clockwork, of Gujarati and others: each engine does one thing at a time, so that times can be
// predicted, and a request that would be late is rejected before it costs anything. Works under overload,
// where it keeps the deadlines of all that it takes on. Fails for an urgent request behind a long kernel,
// which it waits for.

#include <algorithm>
#include <list>
#include <utility>

#include "dovetail/model/internal/buffers.hpp"
#include "dovetail/scheduler/detail/placement.hpp"
#include "dovetail/scheduler/internal/pieces.hpp"
#include "policies/built_in.hpp"
#include "policies/list_policy.hpp"

namespace dovetail::detail {
namespace {

/// What a plan expects of one device: which weights it holds, and when it is free.
class device_forecast {
public:
  struct request_times {
    bool evicts = false;  ///< It lacks weights, and those do not fit beside the loaded ones.
    duration loaded{};
    duration length{};
    duration end{};  ///< Behind all that was taken on.
  };

  explicit device_forecast(device_id id) : id_(id) {}

  [[nodiscard]] request_times times_of(const task& request, const planner& waiting) const {
    duration loading{};
    byte_count held = held_;
    for (const buffer_access& each : request.accesses) {
      const buffer& weights = waiting.buffers()[each.buffer];
      const bool starts_here = weights.starts_on_device && weights.device == id_;
      if (!each.reads() || starts_here || places_.contains(each.buffer)) continue;
      loading += time_between(waiting.target(), weights.size, std::nullopt, id_);
      held += weights.size;
    }
    const duration loaded = std::max(link_free_, request.arrival) + loading;
    const duration length = time_on(waiting.target(), request, id_);
    const bool evicts = held > waiting.target().memory_on(id_).value_or(held);
    return {evicts, loaded, length, std::max(loaded, free_at_) + length};
  }

  void take_on(const task& request, const request_times& times, const planner& waiting) {
    link_free_ = times.loaded;
    if (times.end <= due_time(request)) free_at_ = times.end;  // Or else it will be rejected.
    for (const buffer_access& each : request.accesses) note_use(each.buffer, waiting);
  }

private:
  /// Keeps track of what the evictions will have left on the device.
  void note_use(buffer_id id, const planner& waiting) {
    const auto [place, is_new] = places_.try_emplace(id);
    if (!is_new) loaded_.erase(place->second);
    place->second = loaded_.insert(loaded_.end(), id);
    held_ += is_new ? waiting.buffers()[id].size : byte_count{};
    for (; held_ > waiting.target().memory_on(id_).value_or(held_); loaded_.pop_front()) {
      held_ -= waiting.buffers()[loaded_.front()].size;
      places_.erase(loaded_.front());
    }
  }

  device_id id_;
  std::list<buffer_id> loaded_;  // The least recently used first.
  std::unordered_map<buffer_id, std::list<buffer_id>::iterator> places_;
  byte_count held_;
  duration link_free_{};
  duration free_at_{};
};

class clockwork final : public list_policy {
public:
  /// No model is evicted for a request that its loading would make late. Into free memory it is loaded
  /// anyway, or no later request for that model could be on time either.
  void plan(planner& waiting) override {
    while (forecasts_.size() < waiting.target().device_count())
      forecasts_.emplace_back(static_cast<device_id>(forecasts_.size()));
    for (const task_id id : waiting.tasks()) {
      const std::optional<device_id> best = best_device_for(id, waiting);
      const device_id on = best.value_or(0);
      device_forecast& device = forecasts_[on];
      const device_forecast::request_times times = device.times_of(waiting[id], waiting);
      if (times.evicts && waiting.can_reject(id) && times.loaded + times.length > due_time(waiting[id])) {
        waiting.reject(id);
        continue;
      }
      device.take_on(waiting[id], times, waiting);
      if (best) waiting.place_on(id, on);
    }
  }

  std::optional<buffer_id> victim(const staging& batch) override { return batch.evictable().front(); }

private:
  [[nodiscard]] duration urgency(const task& work, const machine& /*target*/) const override {
    return due_time(work);
  }

  /// The one where it would end first. There is none if there is no choice, or it fits nowhere.
  [[nodiscard]] std::optional<device_id> best_device_for(task_id id, const planner& waiting) const {
    if (forecasts_.size() == 1 || !uses_gpu(waiting[id])) return std::nullopt;
    const byte_count needed = memory_with_buffers(waiting[id], waiting.buffers());
    std::optional<device_id> best;
    duration best_end = duration::max();
    for (const device_id on : device_ids(forecasts_.size())) {
      if (!waiting.can_place_on(id, on) || !fits_on(waiting.target(), needed, on)) continue;
      if (const duration end = forecasts_[on].times_of(waiting[id], waiting).end; end < best_end)
        std::tie(best, best_end) = std::pair(on, end);
    }
    return best;
  }

  /// When each engine of the device would be free if the task went behind all that was taken on, and last
  /// when it would end.
  [[nodiscard]] std::vector<duration> forecast_with(const task& request, device_id on,
                                                    const dispatch_view& view) const {
    const machine& target = view.target();
    const host_costs& host = target.host;
    std::vector<duration> free_at = free_at_[on];
    duration end = view.now();
    for (std::optional<engine_id> last; const command& each : request.commands) {
      const engine_id id = engine_for(target, runs_on_host(each.kind) ? command_kind::kernel : each.kind);
      const engine& unit = target.engines[id];
      // An engine gets its next task only when the host has seen the end of the last.
      const duration pause = std::exchange(last, id) == id ? unit.gap
                                                           : host.reaction + host.poll + host.launch +
                                                                 host.record + unit.start + unit.handoff;
      end = free_at[id] = std::max(end, free_at[id]) + pause + time_alone(target, each, on);
    }
    free_at.back() = end + host.reaction;
    return free_at;
  }

  void take_turn(dispatch_view& view, const ready_command& next) override {
    const task& request = *next.owner;
    const bool is_promised = request.deadline.has_value();
    if (free_at_.empty())
      free_at_.resize(view.target().device_count(), std::vector<duration>(view.target().engines.size() + 1));
    if (next.ref.index == 0 && is_promised) {
      std::vector<duration> forecast = forecast_with(request, next.device, view);
      if (view.can_reject(next.ref.task) && forecast.back() > due_time(request))
        return view.reject(next.ref.task);
      free_at_[next.device] = std::move(forecast);
    }
    // The kernels of an inference follow each other without a break.
    duration busy{};
    for (std::optional more = next; more && more->engine == next.engine;
         more = view.ready_in(next.ref.task)) {
      busy += view.estimate(*more);
      view.issue(*more, view.lane(*more));
    }
    duration& free_at = free_at_[next.device][next.engine];
    free_at = is_promised ? std::max(free_at, view.now() + busy) : std::max(free_at, view.now()) + busy;
  }

  std::vector<device_forecast> forecasts_;  // While it plans.
  // While it dispatches, by device and engine: when all that it has taken on will be over.
  std::vector<std::vector<duration>> free_at_;
};

}  // namespace

policy_info clockwork_policy() {
  return {
      .name = "clockwork",
      .summary = "Clockwork: one inference at a time by deadline; rejects those that it predicts to be late",
      .make = [](const arguments&) { return std::make_unique<clockwork>(); }};
}

}  // namespace dovetail::detail
