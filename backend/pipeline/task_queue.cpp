#include "task_queue.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "dovetail/model/detail/text.hpp"

namespace dovetail::detail {
namespace {

using namespace std::chrono_literals;

/// Waking a thread takes tens of microseconds, which shows in a wait of up to about this long.
constexpr auto longest_spin = 20ms;

/// Stretches count in 32 bits.
constexpr std::size_t most_bytes_waiting = std::size_t{1} << 30U;

}  // namespace

task_error error_of(const queued_task& failed, std::string_view cause) {
  return {failed.id, fmt::format("{} {}", quote(failed.label()), cause)};
}

void settle(const queued_task& done, const std::optional<std::string>& failure) {
  if (!done.extras || !done.extras->completion) return;
  if (failure) {
    done.extras->completion->set_exception(std::make_exception_ptr(error_of(done, *failure)));
  } else {
    done.extras->completion->set_value();
  }
}

std::uint64_t this_producer() {
  static std::atomic<std::uint64_t> producers{0};
  thread_local const std::uint64_t own = ++producers;
  return own;
}

void task_queue::open(const queued_task& draft) {
  const std::scoped_lock lock(mutex_);
  open_.push_back(&draft);
}

void task_queue::drop(const queued_task& draft) {
  const std::scoped_lock lock(mutex_);
  std::erase(open_, &draft);
}

void task_queue::push(task_list& draft) {
  std::unique_lock lock(mutex_);
  std::erase(open_, &draft.tasks.front());
  const auto has_room = [&] {
    return unfinished() < capacity_ && waiting_.bytes.size() < most_bytes_waiting;
  };
  // The scheduler's own thread would wait for itself.
  if (!has_room() && std::this_thread::get_id() != scheduler_) {
    ++waiters_;
    was_full_ = true;
    has_room_.wait(lock, has_room);
    --waiters_;
  }
  waiting_.append(draft);
  ++pushed_;
  if (waiting_.tasks.size() == 1) has_tasks_ = true;
  if (!std::exchange(is_asleep_, false)) return;
  lock.unlock();
  has_work_.notify_one();
}

void task_queue::synchronize() {
  if (std::this_thread::get_id() == scheduler_)
    throw input_error("a policy or a call cannot wait for the pipeline that runs it");
  std::unique_lock lock(mutex_);
  if (const auto own = std::ranges::find(open_, this_producer(), &queued_task::producer);
      own != open_.end()) {
    throw input_error(fmt::format("{} is still open, so it cannot be waited for; call its end() first",
                                  quote((*own)->label())));
  }
  const auto is_done = [&, wanted = pushed_] { return finished_in_order_ >= wanted; };
  lock.unlock();
  ++waiters_;
  const auto until = std::chrono::steady_clock::now() + longest_spin;
  while (!is_done() && std::chrono::steady_clock::now() < until) std::this_thread::yield();
  lock.lock();
  has_finished_.wait(lock, is_done);
  --waiters_;

  // A thread always hears of its own tasks. It also hears of others' that no one has heard of, since their
  // producers may never ask.
  unheard_failures news = unheard_by_producer_[this_producer()];
  unheard_by_producer_.erase(this_producer());
  for (const std::uint64_t producer : std::exchange(unheard_by_all_, {})) {
    if (producer != this_producer()) news.add(unheard_by_producer_.at(producer));
  }
  if (!news.first) return;
  throw task_error(news.first->id, news.first->what() +
                                       (news.count > 1 ? fmt::format(" ({} tasks failed)", news.count) : ""));
}

pipeline_statistics task_queue::statistics() const {
  const std::scoped_lock lock(mutex_);
  return totals_;
}

void task_queue::close() {
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  has_work_.notify_one();
}

bool task_queue::take(task_list& all) {
  const std::scoped_lock lock(mutex_);
  std::swap(all, waiting_);
  has_tasks_ = false;
  return std::exchange(was_full_, false);
}

void task_queue::publish(progress& done) {
  std::unique_lock lock(mutex_);
  totals_ = done.totals;
  for (const auto& [producer, failures] : std::exchange(done.failures, {})) {
    unheard_by_producer_[producer].add(failures);
    if (std::ranges::count(unheard_by_all_, producer) == 0) unheard_by_all_.push_back(producer);
  }
  finished_in_order_ = done.finished_in_order;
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
