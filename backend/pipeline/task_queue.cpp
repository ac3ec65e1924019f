#include "task_queue.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "dovetail/backend/internal/worker_pool.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {
namespace {

using namespace std::chrono_literals;

/// Waking a thread takes tens of microseconds, which shows in a wait of up to about this long.
constexpr auto longest_spin = 20ms;

/// Index ranges count in 32 bits.
constexpr std::size_t most_bytes_waiting = std::size_t{1} << 30U;

}  // namespace

task_error error_of(const queued_task& failed, std::string_view cause) {
  return {failed.id, fmt::format("{} {}", quote(failed.label()), cause)};
}

void settle(const queued_task& done, const std::optional<std::string>& failure) {
  if (!done.has_future()) return;
  if (failure) {
    done.extras->completion->set_exception(std::make_exception_ptr(error_of(done, *failure)));
  } else {
    done.extras->completion->set_value();
  }
  done.extras->completion.reset();
}

std::uint64_t this_producer() {
  static std::atomic<std::uint64_t> producers{0};
  thread_local const std::uint64_t own = ++producers;
  return own;
}

void task_queue::open(const queued_task& draft) {
  const std::scoped_lock lock(mutex_);
  open_.push_back({&draft, begun_});
  ++begun_;
}

kept_memory::task_counts task_queue::counts() const {
  return {begun_, open_.empty() ? begun_ : open_.front().number, pushed_, finished_in_order_};
}

void task_queue::close_draft(const queued_task& draft) {
  std::erase_if(open_, [&](const open_task& each) { return each.draft == &draft; });
  kept_.note_ends(counts());
}

void task_queue::keep(const std::shared_ptr<void>& memory) {
  const std::scoped_lock lock(mutex_);
  kept_.add(memory, counts());
}

bool task_queue::will_release() {
  const std::scoped_lock lock(mutex_);
  return (kept_.will_expire() || releasing_ > 0) && std::this_thread::get_id() != scheduler_;
}

/// Freeing pinned memory waits for the GPU, so the lock is let go meanwhile.
void task_queue::release_memory(std::unique_lock<std::mutex>& lock, std::uint64_t finished) {
  for (auto expired = kept_.take_expired(finished); !expired.empty();
       expired = kept_.take_expired(finished)) {
    ++releasing_;
    lock.unlock();
    expired.clear();
    lock.lock();
    --releasing_;
  }
}

void task_queue::drop(const queued_task& draft) {
  std::unique_lock lock(mutex_);
  close_draft(draft);
  release_memory(lock, finished_in_order_);
}

void task_queue::push(task_list& draft) {
  std::unique_lock lock(mutex_);
  const auto has_room = [&] {
    return stop_cause_ || (unfinished() < capacity_ && waiting_.bytes.size() < most_bytes_waiting);
  };
  // The scheduler's own thread would wait for itself.
  if (!has_room() && std::this_thread::get_id() != scheduler_) {
    ++waiters_;
    was_full_ = true;
    has_room_.wait(lock, has_room);
    --waiters_;
  }
  try {
    if (!stop_cause_) waiting_.append(draft);
  } catch (const std::bad_alloc&) {
    stop_cause_ = current_cause();  // A task mostly ends in a destructor, which cannot throw.
  }
  if (stop_cause_) {
    abandon(draft.tasks.front());
    close_draft(draft.tasks.front());
    release_memory(lock, finished_in_order_);
    return;
  }
  ++pushed_;
  close_draft(draft.tasks.front());
  if (waiting_.tasks.size() == 1) has_tasks_ = true;
  if (!std::exchange(is_asleep_, false)) return;
  lock.unlock();
  has_work_.notify_one();
}

void task_queue::synchronize() {
  if (std::this_thread::get_id() == scheduler_)
    throw input_error("a policy or a call cannot wait for the pipeline that runs it");
  std::unique_lock lock(mutex_);
  for (const open_task& each : open_) {
    if (each.draft->producer != this_producer()) continue;
    throw input_error(fmt::format("{} is still open, so it cannot be waited for; call its end() first",
                                  quote(each.draft->label())));
  }
  const auto is_done = [&, wanted = pushed_] { return finished_in_order_ >= wanted; };
  lock.unlock();
  ++waiters_;
  const auto until = std::chrono::steady_clock::now() + longest_spin;
  while (!is_done() && std::chrono::steady_clock::now() < until) std::this_thread::yield();
  lock.lock();
  has_finished_.wait(lock, is_done);
  --waiters_;

  has_unreported_failure_ = false;
  if (std::exchange(failed_at_synchronize_, totals_.failed) < totals_.failed)
    pushed_at_synchronize_ = pushed_;
  if (stop_cause_) {
    const std::string lost = first_lost_ ? fmt::format(", from the one with id {} on,", *first_lost_) : "";
    throw task_error(
        first_lost_.value_or(0),
        fmt::format("the pipeline has stopped, and its tasks{} may not have run: {}", lost, *stop_cause_));
  }
  // A thread always hears of its own tasks. It also hears of others' that no one has heard of, since their
  // producers may never ask.
  unreported_failures failures = unreported_to_producer_[this_producer()];
  unreported_to_producer_.erase(this_producer());
  for (const std::uint64_t producer : std::exchange(unreported_to_any_, {})) {
    if (producer != this_producer()) failures.add(unreported_to_producer_.at(producer));
  }
  if (!failures.first) return;
  throw task_error(
      failures.first->id,
      failures.first->what() + (failures.count > 1 ? fmt::format(" ({} tasks failed)", failures.count) : ""));
}

pipeline_statistics task_queue::statistics() const {
  const std::scoped_lock lock(mutex_);
  return totals_;
}

bool task_queue::has_unreported_failure() const {
  const std::scoped_lock lock(mutex_);
  return has_unreported_failure_;
}

void task_queue::close() {
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  has_work_.notify_one();
}

task_queue::positions task_queue::current_positions() const {
  const std::scoped_lock lock(mutex_);
  return {pushed_, pushed_at_synchronize_, failed_at_synchronize_};
}

bool task_queue::take(task_list& all) {
  const std::scoped_lock lock(mutex_);
  std::swap(all, waiting_);
  has_tasks_ = false;
  return std::exchange(was_full_, false);
}

void task_queue::publish(progress& done) {
  std::unique_lock lock(mutex_);
  release_memory(lock, done.finished_in_order);
  totals_ = done.totals;
  has_unreported_failure_ |= std::exchange(done.has_failure_without_future, false);
  for (const auto& [producer, failures] : std::exchange(done.failures, {})) {
    unreported_to_producer_[producer].add(failures);
    if (std::ranges::count(unreported_to_any_, producer) == 0) unreported_to_any_.push_back(producer);
  }
  finished_in_order_ = done.finished_in_order;
  lock.unlock();
  has_room_.notify_all();
  has_finished_.notify_all();
}

void task_queue::abandon(const queued_task& lost) noexcept {
  if (!first_lost_) first_lost_ = lost.id;
  has_unreported_failure_ |= !lost.has_future();
  try {
    settle(lost, "did not finish: " + *stop_cause_);
  } catch (const std::bad_alloc&) {
    if (lost.has_future()) lost.extras->completion->set_exception(unnamed_error_);
  }
}

void task_queue::stop(std::string cause, const std::list<batch>& taken) noexcept {
  std::unique_lock lock(mutex_);
  stop_cause_ = std::move(cause);
  const std::optional<std::uint64_t> lost_by_a_producer = std::exchange(first_lost_, std::nullopt);
  for (const batch& each : taken) {
    for (const queued_task& lost : each.list.tasks) abandon(lost);
  }
  for (const queued_task& lost : waiting_.tasks) abandon(lost);
  if (!first_lost_) first_lost_ = lost_by_a_producer;
  release_memory(lock, pushed_);
  totals_.failed += unfinished();
  totals_.finished = pushed_;
  finished_in_order_ = pushed_;
  lock.unlock();
  has_room_.notify_all();
  has_finished_.notify_all();
}

void task_queue::sleep() {
  std::unique_lock lock(mutex_);
  is_asleep_ = true;
  has_work_.wait(lock, [&] { return has_tasks_ || is_closed_; });
  is_asleep_ = false;
}

}  // namespace dovetail::detail
