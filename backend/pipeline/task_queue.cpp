#include "task_queue.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "dovetail/backend/internal/worker_pool.hpp"
#include "dovetail/model/internal/text.hpp"
#include "handle_state.hpp"

namespace dovetail::detail {
namespace {

using namespace std::chrono_literals;

/// Waking a thread takes tens of microseconds, which shows in a wait of up to about this long.
constexpr auto longest_spin = 20ms;

/// Index ranges count in 32 bits.
constexpr std::size_t most_bytes_waiting = std::size_t{1} << 30U;

}  // namespace

std::uint64_t this_producer() {
  static std::atomic<std::uint64_t> producers{0};
  thread_local const std::uint64_t own = ++producers;
  return own;
}

void task_queue::open(const task_list& draft) {
  const std::scoped_lock lock(mutex_);
  open_.push_back({&draft, &draft.tasks.front()});
}

/// It allocates nothing.
void task_queue::close_draft(const queued_task& draft) {
  const auto own = std::ranges::find(open_, &draft, &open_task::draft);
  for (kept_buffer& each : own->kept) each.tasks = pushed_;
  kept_.splice(kept_.end(), own->kept);
  open_.erase(own);
}

void task_queue::keep(const std::shared_ptr<void>& memory) {
  const std::scoped_lock lock(mutex_);
  if (finished_in_order_ < pushed_) kept_.push_back({memory, pushed_});
  for (open_task& each : open_) each.kept.push_back({memory});
}

bool task_queue::will_release() {
  const std::scoped_lock lock(mutex_);
  return (!kept_.empty() || releasing_ > 0) && std::this_thread::get_id() != scheduler_;
}

/// Freeing pinned memory waits for the GPU, so the lock is let go meanwhile.
void task_queue::release_memory(std::unique_lock<std::mutex>& lock, std::uint64_t finished) {
  while (!kept_.empty() && kept_.front().tasks <= finished) {
    std::shared_ptr<void> memory = std::move(kept_.front().memory);
    kept_.pop_front();
    ++releasing_;
    lock.unlock();
    memory.reset();
    lock.lock();
    --releasing_;
  }
}

void task_queue::drop(const queued_task& draft) {
  std::unique_lock lock(mutex_);
  close_draft(draft);
  release_memory(lock, finished_in_order_);
}

std::uint64_t task_queue::push(task_list& draft) {
  std::unique_lock lock(mutex_);
  const auto has_room = [&] {
    return failures_.has_stopped() ||
           (unfinished() < capacity_ && waiting_.bytes.size() < most_bytes_waiting);
  };
  // The scheduler's own thread would wait for itself.
  if (!has_room() && std::this_thread::get_id() != scheduler_) {
    ++waiters_;
    was_full_ = true;
    has_room_.wait(lock, has_room);
    --waiters_;
  }
  return append(lock, draft);
}

std::uint64_t task_queue::append(std::unique_lock<std::mutex>& lock, task_list& draft) {
  queued_task& added = draft.tasks.front();
  const entry_kind kind = added.kind;
  const std::uint64_t position = added.position = pushed_;
  handle_bytes_.store(handle_bytes() + added.handle_bytes, std::memory_order_relaxed);
  try {
    if (!failures_.has_stopped()) waiting_.append(draft);
  } catch (const std::bad_alloc&) {
    failures_.stop(current_cause());  // A task mostly ends in a destructor, which cannot throw.
  }
  if (failures_.has_stopped()) {
    failures_.abandon(added);
    if (kind == entry_kind::task) close_draft(added);
    release_memory(lock, finished_in_order_);
    return position;
  }
  ++pushed_;
  if (kind == entry_kind::hand_back) last_hand_back_ = position;
  if (kind == entry_kind::task) {
    ++tasks_pushed_;
    last_hand_back_.reset();
    close_draft(added);
  }
  if (waiting_.tasks.size() == 1) has_tasks_ = true;
  if (std::exchange(is_asleep_, false)) has_work_.notify_one();
  return position;
}

void task_queue::request(entry_kind kind, std::shared_ptr<handle_state> subject, bool waits) {
  task_list draft;
  queued_task& asked = draft.tasks.emplace_back();
  asked.kind = kind;
  asked.producer = this_producer();
  asked.name = subject ? subject->name : "synchronize";
  asked.with_extras().subject = std::move(subject);
  std::future<void> answer;
  if (waits && std::this_thread::get_id() != scheduler_)
    answer = asked.extras->completion.emplace().get_future();
  {
    std::unique_lock lock(mutex_);
    if (is_closed_) return;
    append(lock, draft);
  }
  if (answer.valid()) await(std::move(answer));
}

void task_queue::await(std::future<void> answer) {
  ++waiters_;
  const auto until = std::chrono::steady_clock::now() + longest_spin;
  while (answer.wait_for(0s) != std::future_status::ready && std::chrono::steady_clock::now() < until)
    std::this_thread::yield();
  answer.wait();
  --waiters_;
  answer.get();
}

void task_queue::check_caller() const {
  if (std::this_thread::get_id() == scheduler_)
    throw input_error("a policy or a call cannot wait for the pipeline that runs it");
}

bool task_queue::has_handed_back() const {
  const std::scoped_lock lock(mutex_);
  return last_hand_back_ && *last_hand_back_ < finished_in_order_;
}

void task_queue::check_none_open(const handle_state* used) const {
  const std::scoped_lock lock(mutex_);
  for (const open_task& each : open_) {
    if (each.draft->producer != this_producer()) continue;
    if (used != nullptr && std::ranges::count(each.steps->buffers, used, &queued_buffer::handle) == 0)
      continue;
    throw input_error(fmt::format("{} is still open, so it cannot be waited for; call its end() first",
                                  quote(each.draft->label())));
  }
}

void task_queue::synchronize() {
  check_caller();
  check_none_open(nullptr);
  std::unique_lock lock(mutex_);
  const auto is_done = [&, wanted = pushed_] { return finished_in_order_ >= wanted; };
  lock.unlock();
  ++waiters_;
  const auto until = std::chrono::steady_clock::now() + longest_spin;
  while (!is_done() && std::chrono::steady_clock::now() < until) std::this_thread::yield();
  lock.lock();
  has_finished_.wait(lock, is_done);
  --waiters_;
  failures_.report_to(this_producer(), pushed_);
}

pipeline_statistics task_queue::statistics() const {
  const std::scoped_lock lock(mutex_);
  return totals_;
}

bool task_queue::has_unreported_failure() const {
  const std::scoped_lock lock(mutex_);
  return failures_.has_unreported();
}

void task_queue::close() {
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  has_work_.notify_one();
}

heard_position task_queue::add_failure(const queued_task& failed) {
  const std::scoped_lock lock(mutex_);
  return failures_.add(failed, pushed_);
}

bool task_queue::take(task_list& all) {
  const std::scoped_lock lock(mutex_);
  std::swap(all, waiting_);
  has_tasks_ = false;
  return std::exchange(was_full_, false);
}

void task_queue::publish(const pipeline_statistics& totals, std::uint64_t finished,
                         std::uint64_t finished_in_order) {
  std::unique_lock lock(mutex_);
  release_memory(lock, finished_in_order);
  totals_ = totals;
  finished_ = finished;
  finished_in_order_ = finished_in_order;
  lock.unlock();
  has_room_.notify_all();
  has_finished_.notify_all();
}

void task_queue::stop(std::string cause, const std::list<batch>& taken) noexcept {
  std::unique_lock lock(mutex_);
  failures_.stop(std::move(cause));
  for (const batch& each : taken) {
    for (const queued_task& lost : each.list.tasks) failures_.abandon(lost);
  }
  for (const queued_task& lost : waiting_.tasks) failures_.abandon(lost);
  release_memory(lock, pushed_);
  totals_.failed += tasks_pushed_ - totals_.finished;
  totals_.finished = tasks_pushed_;
  finished_ = pushed_;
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
