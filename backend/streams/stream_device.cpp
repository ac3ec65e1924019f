#include "dovetail/backend/internal/stream_device.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include "dovetail/model/errors.hpp"

namespace dovetail::detail {
namespace {

void spend(duration time) {
  if (time == duration{}) return;
  for (const auto from = std::chrono::steady_clock::now(); std::chrono::steady_clock::now() - from < time;) {
  }
}

}  // namespace

stream_device::stream_device(stream_pool& pool, command_runner& work) : pool_(&pool), runner_(&work) {}

stream_device::~stream_device() {
  threads_.reset();
  drain_streams();
  pool_->workers().drain();
}

void stream_device::prepare_timing() {
  for (const device_id on : device_ids(pool_->devices()))
    event_clocks_.emplace_back(pool_->calls(on), pool_->stream(0, on), origin_);
}

void stream_device::drain(const stream_queue& queue) const {
  pool_->calls(queue.on).synchronize(pool_->stream(queue.stream, queue.on));
}

void stream_device::drain_streams() noexcept {
  for (const stream_queue& queue : busy_streams_) {
    try {
      drain(queue);
    } catch (const std::exception&) {
      continue;  // A kernel has faulted, which stops all work and fails the commands in flight.
    }
  }
}

ticket stream_device::issue(const request& next) {
  const ticket number = operations_.past_last();
  if (!next.thread) release_threads();
  const duration issued = now();
  operations_.push({.ref = next.ref,
                    .issued = issued,
                    .stream = next.stream,
                    .on = next.on_device,
                    .is_watched = next.is_watched});
  try {
    if (next.thread) {
      hand_to_thread(number, next);
    } else {
      start(number, next);
    }
  } catch (const std::exception& error) {
    // Whoever hears of its end reuses its memory, and no longer waits for what it waited for.
    if (runs_on_gpu(next.what.kind)) drain_streams();
    complete(number, issued, now(), error.what());
  }
  return number;
}

void stream_device::start(ticket number, const request& next) {
  if (runs_on_gpu(next.what.kind)) {
    const gpu_call call = prepare(number, next);
    make(call, awaited_);
  } else if (runs_on_host(next.what.kind)) {
    run_on_host(next.what,
                next.what.kind == command_kind::sync ? pool_->stream(next.stream, next.on_device) : nullptr,
                next.on_device);
    complete(number, operations_[number].issued, now());
  } else {
    pool_->workers().submit(static_cast<std::size_t>(next.stream), number, runner_->cpu_job(next.ref));
  }
}

void stream_device::hand_to_thread(ticket number, const request& next) {
  if (!threads_) {
    const bool has_begun = number > 0 || has_waited_;
    threads_ = std::make_unique<issuing_threads>(*pool_);
    if (has_begun) threads_->release();
  }
  std::function<void()> job;
  if (runs_on_gpu(next.what.kind)) {
    const gpu_call call = prepare(number, next);
    job = [this, call, awaited = awaited_] { make(call, awaited); };
  } else {
    job = [this, what = next.what, stream = pool_->stream(next.stream, next.on_device), on = next.on_device] {
      run_on_host(what, stream, on);
    };
  }
  threads_->submit(number, next, std::move(job));
  operation& op = operations_[number];
  op.is_with_thread = true;
  op.is_called = false;
  op.is_on_host = runs_on_host(next.what.kind);
}

void stream_device::release_threads() {
  if (!threads_ || threads_->is_released()) return;
  origin_ = std::chrono::steady_clock::now();
  threads_->release();
}

/// Leaves the events that it waits for in `awaited_`.
auto stream_device::prepare(ticket number, const request& next) -> gpu_call {
  stream_ref stream = pool_->stream(next.stream, next.on_device);
  awaited_.clear();
  for (const ticket earlier : next.after) {
    if (const operation& marked = with_event(earlier); !marked.is_over) awaited_.push_back(marked.done.get());
  }
  // It is listed before its call, so that the stream is drained if that fails with work already on it.
  const auto queue = std::ranges::find_if(busy_streams_, [&](const stream_queue& each) {
    return each.stream == next.stream && each.on == next.on_device;
  });
  if (queue == busy_streams_.end()) {
    busy_streams_.push_back({next.stream, next.on_device, number, number});
  } else {
    // An event that came later would also wait for this task, which has nothing to do with that one.
    const operation& last = operations_[queue->last];
    if (last.is_watched && last.ref.task != next.ref.task) static_cast<void>(with_event(queue->last));
    operations_[std::exchange(queue->last, number)].next_in_stream = number;
  }
  operation& op = operations_[number];
  const bool is_timed = runner_->wants_times(next.ref);
  if (is_timed) op.began = pool_->take_event(true, op.on);
  if (is_timed || (next.is_watched && runner_->wants_event(next.ref)))
    op.done = pool_->take_event(is_timed, op.on);
  return {next.ref, next.what.call, stream, op.began.get(), op.done.get(), op.on};
}

void stream_device::make(const gpu_call& call, std::span<const event_ref> awaited) const {
  driver& calls = pool_->calls(call.on);
  spend(call.extra);
  for (event_ref event : awaited) calls.wait_for(event, call.stream);
  if (call.began != nullptr) calls.record(call.began, call.stream);
  runner_->enqueue(call.ref, call.stream, call.on);
  if (call.done != nullptr) calls.record(call.done, call.stream);
}

void stream_device::run_on_host(const command& what, stream_ref stream, device_id on) const {
  if (what.kind == command_kind::host) return spend(what.time);
  what.whole_device ? pool_->calls(on).synchronize_device() : pool_->calls(on).synchronize(stream);
}

/// The first command from this one on in its stream that has an event or is over, or else the last.
ticket stream_device::first_marked_from(ticket number) const {
  for (const operation* op = &operations_[number]; !op->done && !op->is_over && op->next_in_stream;
       op = &operations_[number])
    number = *op->next_in_stream;
  return number;
}

/// That command, which gets an event if it is the last and has none.
auto stream_device::with_event(ticket number) -> operation& {
  operation& op = operations_[first_marked_from(number)];
  for (; !op.done && !op.is_called; collect_calls()) release_threads();
  if (op.done || op.is_over) return op;
  owned_event event = pool_->take_event(false, op.on);
  pool_->calls(op.on).record(event.get(), pool_->stream(op.stream, op.on));
  op.done = std::move(event);
  return op;
}

void stream_device::complete(ticket number, duration start, duration end,
                             std::optional<std::string> failure) {
  operation& op = operations_[number];
  op.is_over = true;
  runner_->finished(op.ref);
  if (op.done && op.is_with_thread) threads_->retire(std::move(op.done), op.on);
  if (op.done) pool_->give_back(std::move(op.done), op.began != nullptr, op.on);
  if (op.began) pool_->give_back(std::move(op.began), true, op.on);
  unreported_.push_back({.number = number,
                         .ref = op.ref,
                         .start = start,
                         .end = end,
                         .failure = std::move(failure),
                         .issued = op.is_with_thread ? std::optional(op.issued) : std::nullopt});
}

bool stream_device::has_ended(ticket number, stream_queue& queue) {
  try {
    queue.unmarked_below = first_marked_from(std::max(number, queue.unmarked_below));
    if (!operations_[queue.unmarked_below].is_called) return false;
    operation& marked = with_event(queue.unmarked_below);
    return marked.is_over || marked.has_passed ||
           (marked.has_passed = pool_->calls(marked.on).has_passed(marked.done.get()));
  } catch (const run_error&) {
    // That a query failed does not show that the command is over. After a kernel's fault this throws too.
    drain(queue);
    return true;
  }
}

bool stream_device::try_complete(ticket number, stream_queue& queue) {
  operation& op = operations_[number];
  if (op.is_over) return true;  // It could not be issued.
  try {
    if (!op.is_called || !has_ended(number, queue)) return false;
    const auto [start, end] = op.began
                                  ? event_clocks_.at(op.on).span_of(op.began, op.done.get(), op.issued, now())
                                  : std::pair(op.issued, now());
    complete(number, start, end);
  } catch (const run_error& error) {
    complete(number, op.issued, now(), error.what());
  }
  return true;
}

void stream_device::collect_calls() {
  results_.clear();
  threads_->collect(results_);
  for (worker_pool::result& each : results_) {
    operation& op = operations_[each.tag];
    op.is_called = true;
    op.issued = each.start - origin_;
    if (each.failure && !op.is_on_host) drain_streams();
    if (each.failure || op.is_on_host)
      complete(each.tag, op.issued, each.end - origin_, std::move(each.failure));
  }
}

void stream_device::poll() {
  if (threads_) collect_calls();
  for (stream_queue& queue : busy_streams_) {
    while (queue.first && try_complete(*queue.first, queue))
      queue.first = operations_[*queue.first].next_in_stream;
  }
  std::erase_if(busy_streams_, [](const stream_queue& queue) { return !queue.first; });
  results_.clear();
  pool_->workers().collect(results_);
  for (worker_pool::result& each : results_) {
    complete(each.tag, each.start - origin_, each.end - origin_, std::move(each.failure));
  }
}

void stream_device::wait(std::optional<duration> deadline, std::vector<completion>& finished) {
  has_waited_ = true;
  release_threads();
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
