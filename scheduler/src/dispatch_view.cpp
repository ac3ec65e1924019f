#include "dovetail/scheduler/dispatch_view.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "dovetail/model/internal/text.hpp"
#include "dovetail/scheduler/internal/dispatcher.hpp"
#include "dovetail/scheduler/internal/plugin_checks.hpp"

namespace dovetail {

const machine& dispatch_view::target() const { return *dispatcher_->machine_; }
duration dispatch_view::now() const { return device_->now(); }
std::span<const task_id> dispatch_view::arrived() const { return dispatcher_->arrived_; }
dispatch_view::ready_range dispatch_view::ready() const { return ready_range(*this); }
duration dispatch_view::estimate(const ready_command& next) const {
  return time_alone(target(), *next.what, next.device);
}
std::size_t dispatch_view::in_flight() const { return dispatcher_->in_flight_; }

std::optional<byte_count> dispatch_view::free_memory(device_id on) const {
  if (on >= target().device_count()) return byte_count{};
  const std::optional<byte_count> limit = target().memory_on(on);
  return limit ? std::optional(*limit - dispatcher_->memory_->held(on)) : std::nullopt;
}

const task* dispatch_view::pending(task_id id) const {
  const task* work = dispatcher_->find(id);
  return work != nullptr && dispatcher_->tasks_[id].is_pending() ? work : nullptr;
}

std::uint32_t dispatch_view::issued(task_id id) const {
  return dispatcher_->tasks_.holds(id) ? dispatcher_->tasks_[id].issued : 0;
}

std::optional<ready_command> dispatch_view::first_ready(task_id from) const {
  const task_id id = dispatcher_->first_ready(from);
  if (id == detail::id_set::none) return std::nullopt;
  return dispatcher_->next_of(id);
}

std::optional<ready_command> dispatch_view::ready_in(task_id id) const {
  detail::dispatcher& work = *dispatcher_;
  if (!work.tasks_.holds(id) || !work.is_unblocked(id) || !work.fits(id)) return std::nullopt;
  return work.next_of(id);
}

bool dispatch_view::inputs_finished(const ready_command& next) const {
  return !dispatcher_->tasks_.holds(next.ref.task) ||
         (dispatcher_->state_of(next.ref).unfinished_inputs == 0 &&
          dispatcher_->chained_input(next.ref) == nullptr);
}

std::size_t dispatch_view::in_flight_on_engine(engine_id id, std::optional<device_id> on) const {
  const std::vector<engine>& engines = target().engines;
  const command_kind kind = id == engines.size() ? command_kind::host : engines.at(id).runs.front();
  if (!runs_on_gpu(kind)) on = 0;
  std::size_t count = 0;
  for (device_id each = on.value_or(0); each < dispatcher_->devices_ && each <= on.value_or(each); ++each)
    count += dispatcher_->in_flight_on_engine_[dispatcher_->engine_of_.on(each, kind)];
  return count;
}

std::size_t dispatch_view::in_flight_on_stream(stream_id stream, std::optional<device_id> on) const {
  const std::vector<std::size_t>& counts = dispatcher_->in_flight_on_stream_;
  std::size_t count = 0;
  for (device_id each = on.value_or(0); each < dispatcher_->devices_ && each <= on.value_or(each); ++each) {
    const std::size_t slot = detail::exists(stream) ? dispatcher_->slot_on(each, stream) : SIZE_MAX;
    count += slot < counts.size() ? counts[slot] : 0;
  }
  return count;
}

device_id dispatch_view::device_of(task_id id) const {
  return dispatcher_->tasks_.holds(id) ? dispatcher_->tasks_[id].device : device_id{0};
}

bool dispatch_view::can_place_on(task_id id, device_id to) const {
  const task* work = pending(id);
  if (work == nullptr || work->device || issued(id) > 0 || to >= dispatcher_->devices_) return false;
  // Another task that waits for it in mid-chain may have taken its memory for it.
  const bool is_reserved = dispatcher_->memory_ && dispatcher_->tasks_[id].holds_memory;
  return !is_reserved && detail::fits_on(target(), memory_of(*work), to);
}

void dispatch_view::place_on(task_id id, device_id to) {
  if (!can_place_on(id, to)) {
    const task* work = dispatcher_->find(id);
    detail::refuse_policy(
        dispatcher_->policy_name_,
        fmt::format(
            "placed {} on device {}, which does not exist, is too small, or is no longer its to choose",
            work != nullptr ? detail::quote(work->name) : fmt::format("task {}", id), to));
  }
  if (dispatcher_->devices_ > 1) dispatcher_->set_device(id, to);
}

stream_id dispatch_view::lane(const ready_command& next) const {
  if (next.owner->placed) return *next.owner->placed;
  if (next.owner->is_graph && std::ranges::any_of(next.owner->commands, is_copy, &command::kind))
    return static_cast<stream_id>(target().engines.size() + next.ref.task % 4);
  if (runs_on_gpu(next.what->kind)) return next.engine;
  if (next.what->kind == command_kind::cpu)
    return static_cast<stream_id>(next.ref.task % cpu_threads(target()));
  return dispatcher_->tasks_.holds(next.ref.task) ? dispatcher_->tasks_[next.ref.task].last_stream : 0;
}

void dispatch_view::issue(const ready_command& next, stream_id stream) {
  dispatcher_->issue(next.ref, stream, *device_, true);
}

void dispatch_view::issue_unwatched(const ready_command& next, stream_id stream) {
  dispatcher_->issue(next.ref, stream, *device_, false);
}

bool dispatch_view::can_reject(task_id id) const {
  const task* work = pending(id);
  return work != nullptr && work->may_be_rejected && issued(id) == 0;
}

void dispatch_view::reject(task_id id) {
  if (!can_reject(id)) dispatcher_->refuse_rejection(id);
  dispatcher_->reject(id);
}

void dispatch_view::announce_pending() { dispatcher_->announce_again(); }

}  // namespace dovetail
