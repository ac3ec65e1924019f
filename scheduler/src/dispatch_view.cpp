#include "dovetail/scheduler/dispatch_view.hpp"

#include <algorithm>

#include "dovetail/scheduler/internal/dispatcher.hpp"

namespace dovetail {

const machine& dispatch_view::target() const { return *dispatcher_->machine_; }
duration dispatch_view::now() const { return device_->now(); }
std::span<const task_id> dispatch_view::arrived() const { return dispatcher_->arrived_; }
dispatch_view::ready_range dispatch_view::ready() const { return ready_range(*this); }
duration dispatch_view::estimate(const ready_command& next) const { return time_alone(target(), *next.what); }
std::size_t dispatch_view::in_flight() const { return dispatcher_->in_flight_; }

std::optional<byte_count> dispatch_view::free_memory() const {
  const auto& limit = target().memory;
  return limit ? std::optional(*limit - dispatcher_->memory_->held()) : std::nullopt;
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

std::size_t dispatch_view::in_flight_on_engine(engine_id id) const {
  return dispatcher_->in_flight_on_engine_.at(id);
}

std::size_t dispatch_view::in_flight_on_stream(stream_id stream) const {
  const std::size_t slot = detail::exists(stream) ? detail::slot_of(stream) : SIZE_MAX;
  return slot < dispatcher_->in_flight_on_stream_.size() ? dispatcher_->in_flight_on_stream_[slot] : 0;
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
