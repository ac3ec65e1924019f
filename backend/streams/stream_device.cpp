#include "dovetail/backend/internal/stream_device.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include "dovetail/model/errors.hpp"

namespace dovetail::detail {

stream_device::stream_device(stream_pool& pool, command_runner& work) : pool_(&pool), runner_(&work) {}

stream_device::~stream_device() {
  drain_streams();
  pool_->workers().drain();
}

void stream_device::drain_streams() noexcept {
  for (const stream_queue& queue : busy_streams_) {
    try {
      pool_->calls().synchronize(pool_->stream(queue.stream));
    } catch (const std::exception&) {
      continue;  // A kernel has faulted, which stops all work and fails the commands in flight.
    }
  }
}

ticket stream_device::issue(const request& next) {
  const ticket number = operations_.past_last();
  const duration issued = operations_.push({.ref = next.ref, .issued = now(), .stream = next.stream}).issued;
  try {
    start(number, next);
    if (runs_on_host(next.what.kind)) complete(number, issued, now());
  } catch (const std::exception& error) {
    // Whoever hears of its end reuses its memory, and no longer waits for what it waited for.
    if (runs_on_gpu(next.what.kind)) drain_streams();
    complete(number, issued, now(), error.what());
  }
  return number;
}

void stream_device::enqueue(ticket number, const request& next) {
  driver& calls = pool_->calls();
  stream_ref stream = pool_->stream(next.stream);
  // It is listed first, so that the stream is drained if a call below fails with work already on it.
  const auto queue = std::ranges::find(busy_streams_, next.stream, &stream_queue::stream);
  if (queue == busy_streams_.end()) {
    busy_streams_.push_back({next.stream, number, number});
  } else {
    // An event that came later would also wait for this task, which has nothing to do with that one.
    if (operations_[queue->last].ref.task != next.ref.task) static_cast<void>(with_event(queue->last));
    operations_[std::exchange(queue->last, number)].next_in_stream = number;
  }

  for (const ticket earlier : next.after) {
    if (const operation& marked = with_event(earlier); !marked.is_over)
      calls.wait_for(marked.done.get(), stream);
  }
  operation& op = operations_[number];
  const bool is_timed = runner_->wants_times(next.ref);
  if (is_timed) calls.record((op.began = pool_->take_event(true)).get(), stream);
  if (is_timed || runner_->wants_event(next.ref)) op.done = pool_->take_event(is_timed);
  runner_->enqueue(next.ref, stream);
  if (op.done) calls.record(op.done.get(), stream);
}

/// The first command from this one on in its stream that has an event, or is over. If there is none, the last
/// gets an event.
auto stream_device::with_event(ticket number) -> operation& {
  operation* op = &operations_[number];
  while (!op->done && !op->is_over && op->next_in_stream) op = &operations_[*op->next_in_stream];
  if (op->done || op->is_over) return *op;
  owned_event event = pool_->take_event(false);
  pool_->calls().record(event.get(), pool_->stream(op->stream));
  op->done = std::move(event);
  return *op;
}

void stream_device::spend(duration time) const {
  if (time == duration{}) return;
  for (const duration until = now() + time; now() < until;) {
  }
}

void stream_device::start(ticket number, const request& next) {
  switch (next.what.kind) {
    case command_kind::h2d:
    case command_kind::kernel:
    case command_kind::d2h:
    case command_kind::memset:
    case command_kind::d2d:
      spend(next.what.call);
      return enqueue(number, next);
    case command_kind::cpu:
      return pool_->workers().submit(static_cast<std::size_t>(next.stream), number,
                                     runner_->cpu_job(next.ref));
    case command_kind::host:
      return spend(next.what.time);
    case command_kind::sync:
      if (next.what.whole_device) return pool_->calls().synchronize_device();
      return pool_->calls().synchronize(pool_->stream(next.stream));
  }
}

void stream_device::complete(ticket number, duration start, duration end,
                             std::optional<std::string> failure) {
  operation& op = operations_[number];
  op.is_over = true;
  runner_->finished(op.ref);
  if (op.done) pool_->give_back(std::move(op.done), op.began != nullptr);
  if (op.began) pool_->give_back(std::move(op.began), true);
  unreported_.push_back(
      {.number = number, .ref = op.ref, .start = start, .end = end, .failure = std::move(failure)});
}

bool stream_device::has_ended(ticket number, stream_id stream) {
  try {
    const operation& marked = with_event(number);
    return marked.is_over || pool_->calls().has_passed(marked.done.get());
  } catch (const run_error&) {
    // That a query failed does not show that the command is over. After a kernel's fault this throws too.
    pool_->calls().synchronize(pool_->stream(stream));
    return true;
  }
}

bool stream_device::try_complete(ticket number, stream_id stream) {
  operation& op = operations_[number];
  if (op.is_over) return true;  // It could not be issued.
  try {
    if (!has_ended(number, stream)) return false;
    const auto [start, end] = op.began
                                  ? event_clock_.value().span_of(op.began, op.done.get(), op.issued, now())
                                  : std::pair(op.issued, now());
    complete(number, start, end);
  } catch (const run_error& error) {
    complete(number, op.issued, now(), error.what());
  }
  return true;
}

void stream_device::poll() {
  for (stream_queue& queue : busy_streams_) {
    while (queue.first && try_complete(*queue.first, queue.stream))
      queue.first = operations_[*queue.first].next_in_stream;
  }
  std::erase_if(busy_streams_, [](const stream_queue& queue) { return !queue.first; });
  cpu_results_.clear();
  pool_->workers().collect(cpu_results_);
  for (worker_pool::result& each : cpu_results_) {
    complete(each.tag, each.start - origin_, each.end - origin_, std::move(each.failure));
  }
}

void stream_device::wait(std::optional<duration> deadline, std::vector<completion>& finished) {
  // It spins, since blocking in the driver adds tens of microseconds to every reaction. Only a long idle wait
  // sleeps.
  constexpr duration waking_time = std::chrono::milliseconds{2};
  if (operations_.empty() && deadline && *deadline - now() > waking_time) {
    std::this_thread::sleep_for(*deadline - now() - waking_time);
  }
  do {
    poll();
  } while (unreported_.empty() && (deadline ? now() < *deadline : !operations_.empty()));

  finished.insert(finished.end(), unreported_.begin(), unreported_.end());
  unreported_.clear();
  while (!operations_.empty() && operations_.front().is_over) operations_.drop_front();
}

}  // namespace dovetail::detail
