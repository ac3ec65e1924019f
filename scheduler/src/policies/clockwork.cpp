// After Clockwork, of Gujarati and others: each engine does one thing at a time, so that times can be
// predicted, and a request that would be late is rejected before its first command. Works under overload,
// where it keeps the deadlines of all that it takes on. Fails for an urgent request behind a long kernel,
// which it waits for.

#include <algorithm>
#include <deque>
#include <unordered_map>
#include <utility>

#include "dovetail/model/internal/buffers.hpp"
#include "dovetail/scheduler/detail/placement.hpp"
#include "dovetail/scheduler/internal/pieces.hpp"
#include "policies/built_in.hpp"
#include "policies/list_policy.hpp"
#include "policies/resident_buffers.hpp"

namespace dovetail::detail {
namespace {

using use_number = resident_buffers::use_number;

/// Weights make room for a late request's model once they have lain unused through this many rejected
/// requests for it. Of two models that are wanted equally often, that happens once in 256 times.
constexpr std::size_t rejections_before_eviction = 8;

/// What a plan expects of one device: which weights it holds, and when it is free.
class device_forecast {
public:
  struct request_times {
    std::optional<buffer_id> lacking;  ///< One of the buffers that must be loaded for it.
    std::optional<use_number> last_use_of_victims;
    duration loaded{};
    duration length{};
    duration end{};  ///< Behind all that was taken on.
  };

  device_forecast(device_id id, const planner& waiting)
      : id_(id), resident_(id, waiting.target().memory_on(id), waiting.buffers()) {}

  [[nodiscard]] request_times times_of(const task& request, const planner& waiting) const {
    request_times times{.last_use_of_victims = resident_.last_use_of_victims(request, waiting.buffers()),
                        .loaded = std::max(link_free_, request.arrival),
                        .length = time_on(waiting.target(), request, id_)};
    for (const buffer_access& each : request.accesses) {
      if (!each.reads() || resident_.contains(each.buffer)) continue;
      times.lacking = each.buffer;
      times.loaded += time_between(waiting.target(), waiting.buffers()[each.buffer].size, std::nullopt, id_);
    }
    times.end = std::max(times.loaded, free_at_) + times.length;
    return times;
  }

  void take_on(const task& request, use_number number, const request_times& times, const planner& waiting) {
    link_free_ = times.loaded;
    if (times.end <= due_time(request)) free_at_ = times.end;  // Or else it will be rejected.
    resident_.note_use(request, number, waiting.buffers());
  }

private:
  device_id id_;
  resident_buffers resident_;
  duration link_free_{};
  duration free_at_{};
};

class clockwork final : public list_policy {
public:
  void plan(planner& waiting) override {
    while (forecasts_.size() < waiting.target().device_count())
      forecasts_.emplace_back(static_cast<device_id>(forecasts_.size()), waiting);
    for (const task_id id : waiting.tasks()) {
      ++planned_;
      const std::optional<device_id> best = best_device_for(id, waiting);
      const device_id on = best.value_or(0);
      device_forecast& device = forecasts_[on];
      const device_forecast::request_times times = device.times_of(waiting[id], waiting);
      if (evicts_in_vain(id, times, waiting)) {
        waiting.reject(id);
        if (times.lacking) note_rejection(*times.lacking);
        continue;
      }
      device.take_on(waiting[id], planned_, times, waiting);
      if (best) waiting.place_on(id, on);
    }
  }

  std::optional<buffer_id> victim(const staging& batch) override { return batch.evictable().front(); }

private:
  [[nodiscard]] duration urgency(const task& work, const machine& /*target*/) const override {
    return due_time(work);
  }

  /// Whether weights that are still wanted would be evicted for a request that is late anyway. In all other
  /// cases its model is loaded even so, or no later request for that model could be on time either.
  [[nodiscard]] bool evicts_in_vain(task_id id, const device_forecast::request_times& times,
                                    const planner& waiting) const {
    const bool is_late = times.loaded + times.length > due_time(waiting[id]);
    if (!is_late || !times.last_use_of_victims || !waiting.can_reject(id)) return false;
    const auto rejected = rejections_.find(times.lacking.value_or(no_buffer));
    return rejected == rejections_.end() || rejected->second.size() < rejections_before_eviction ||
           rejected->second.front() < *times.last_use_of_victims;
  }

  void note_rejection(buffer_id lacking) {
    std::deque<use_number>& latest = rejections_[lacking];
    latest.push_back(planned_);
    if (latest.size() > rejections_before_eviction) latest.pop_front();
  }

  /// The one where it would end first, of those that would take it on. There is none if there is no choice,
  /// or it fits nowhere.
  [[nodiscard]] std::optional<device_id> best_device_for(task_id id, const planner& waiting) const {
    if (forecasts_.size() == 1 || !uses_gpu(waiting[id])) return std::nullopt;
    const byte_count needed = memory_with_buffers(waiting[id], waiting.buffers());
    std::optional<device_id> best;
    std::pair least_cost(true, duration::max());
    for (const device_id on : device_ids(forecasts_.size())) {
      if (!waiting.can_place_on(id, on) || !fits_on(waiting.target(), needed, on)) continue;
      const device_forecast::request_times times = forecasts_[on].times_of(waiting[id], waiting);
      if (const std::pair cost(evicts_in_vain(id, times, waiting), times.end); cost < least_cost)
        std::tie(best, least_cost) = std::pair(on, cost);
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

  // While it plans.
  std::vector<device_forecast> forecasts_;
  use_number planned_ = 0;
  std::unordered_map<buffer_id, std::deque<use_number>>
      rejections_;  // The latest, by the weights they lacked.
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
