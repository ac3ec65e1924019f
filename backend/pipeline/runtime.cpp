#include "runtime.hpp"

#include <cstdio>
#include <utility>

#include <fmt/core.h>

#include "dovetail/model/internal/text.hpp"
#include "dovetail/scheduler/plugin.hpp"

namespace dovetail::detail {
namespace {

using namespace std::chrono_literals;

/// A producer's loop hands over dozens of tasks in this time, so waiting for it gives the policy a choice.
constexpr auto gathering_time = 10us;
/// Waking the scheduler adds tens of microseconds, which shows where work comes back sooner than this.
constexpr auto idle_spin = 50ms;

constexpr byte_count most_pinned = mebibytes(1024);

/// Times count picoseconds, which last for 106 days.
constexpr auto oldest_executor = 24h * 30;

policy_choice policy_for(const pipeline_options& options) {
  policy_registry known = options.policies;
  for (const std::string& path : options.plugins) load_plugin(known, path);
  return known.choose(options.policy);
}

byte_count budget_for(const pipeline_options& options, driver& calls) {
  return options.memory ? *options.memory : byte_count{calls.free_memory().count / 2};
}

/// The arenas decide what fits, since only they know of holes.
machine machine_for(const pipeline_options& options, const driver& calls) {
  machine target = options.target ? *options.target : assumed_machine(calls.properties());
  target.memory.reset();
  return target;
}

}  // namespace

runtime::runtime(const std::shared_ptr<gpu_state>& card, const pipeline_options& options)
    : driver_(card->calls()),
      policy_(policy_for(options)),
      slots_(options.slots),
      records_(options.record),
      queue_(options.queue, budget_for(options, *driver_)),
      estimates_(machine_for(options, *driver_), !options.target),
      device_memory_(*driver_, memory_space::device, queue_.budget()),
      pinned_memory_(*driver_, memory_space::pinned, std::min(most_pinned, queue_.budget())),
      pool_(*driver_),
      handle_(card),
      executor_(make_executor()),
      thread_([this] { run(); }) {}

runtime::~runtime() {
  queue_.close();
  thread_.join();
  const bool must_end = queue_.has_unreported_failure() && std::uncaught_exceptions() <= exceptions_before_;
  try {
    queue_.set_scheduler({});
    queue_.synchronize();
  } catch (const std::exception& error) {
    report_lost(error.what());
  }
  if (!must_end) return;
  // A destructor cannot throw, and the program must not go on with results that were never made.
  report_lost("the program ends, since it did not call the pipeline's synchronize() to catch that");
  static_cast<void>(std::fflush(nullptr));
  std::abort();
}

std::unique_ptr<executor> runtime::make_executor() {
  return std::make_unique<executor>(pool_, estimates_, policy_, records_,
                                    executor::hooks{[this] { return can_take_batch() || can_plan(); },
                                                    [this](work_item& done) { retire(done); }});
}

void runtime::run() noexcept {
  queue_.set_scheduler(std::this_thread::get_id());
  try {
    schedule();
  } catch (...) {
    executor_.reset();  // It waits for what is running.
    queue_.stop(current_cause(), batches_);
  }
}

void runtime::schedule() {
  driver_->make_current();
  for (;;) {
    if (can_take_batch()) take_batch();
    if (can_plan()) plan_some();
    admit();
    if (executor_ && !executor_->is_idle()) {
      execute();
    } else if (!handle_.is_open()) {
      std::this_thread::yield();
    }
    publish();
    if (!batches_.empty()) continue;
    if (queue_.is_closed() && !queue_.has_tasks()) return;
    wait_for_tasks();
  }
}

void runtime::wait_for_tasks() {
  const auto until = clock::now() + idle_spin;
  while (!queue_.has_tasks() && !queue_.is_closed()) {
    if (clock::now() > until) queue_.sleep();
    std::this_thread::yield();
  }
}

bool runtime::has_ungrouped() const {
  return !batches_.empty() && batches_.back().grouped < batches_.back().list.tasks.size();
}

/// While there is other work for the free slots, the queue may as well go on filling.
bool runtime::can_take_batch() {
  if (!queue_.has_tasks()) return false;
  if (admitted_ == slots_ || !planned_.empty() || has_ungrouped()) {
    has_backlog_ = true;
    return false;
  }
  if (!first_seen_) first_seen_ = clock::now();
  return queue_.is_awaited() || clock::now() - *first_seen_ >= gathering_time;
}

void runtime::take_batch() {
  if (spare_batches_.empty()) spare_batches_.emplace_back();
  batches_.splice(batches_.end(), spare_batches_, spare_batches_.begin());
  batch& next = batches_.back();
  const bool was_full = queue_.take(next.list);
  // Tasks that the pipeline itself kept waiting would have come sooner under a better policy.
  if (!std::exchange(has_backlog_, false) && !was_full && records_) last_arrival_ = clock::now() - origin_;
  next.arrival = last_arrival_;
  next.first_position = std::exchange(tasks_taken_, tasks_taken_ + next.list.tasks.size());
  next.grouped = 0;
  next.unfinished = next.list.tasks.size();
  first_seen_.reset();
  handle_.close();
  missing_.forget_before(batches_.front().first_position);
}

void runtime::admit() {
  for (; !planned_.empty() && admitted_ < slots_; planned_.pop_front()) {
    work_item& next = *planned_.front();
    try {
      if (!try_to_admit(next)) return;
    } catch (...) {
      next.fail("could not begin: " + current_cause());
      retire(next);
      continue;
    }
    ++admitted_;
    next.is_admitted = true;
    executor_->submit(std::move(planned_.front()));
  }
}

bool runtime::try_to_admit(work_item& next) {
  if (executor_ && executor_->now() > oldest_executor) {
    if (!executor_->is_idle()) return false;
    executor_.reset();
  }
  if (!executor_) executor_ = make_executor();
  const auto take = [](slot_arena& arena, std::size_t bytes, std::span<std::byte>& slot) {
    if (slot.size() < bytes) slot = arena.take(bytes);
    return slot.size() >= bytes;
  };
  if (!take(device_memory_, next.bound->device_bytes(), next.device_slot) ||
      !take(pinned_memory_, next.bound->pinned_bytes(), next.pinned_slot))
    return false;
  next.bound->move_to(next.device_slot.data(), next.pinned_slot.data());
  return true;
}

void runtime::execute() {
  try {
    executor_->step();
  } catch (const std::bad_alloc&) {
    throw;  // The executor may have lost count of what is running.
  } catch (...) {
    executor_->give_up(
        fmt::format("failed as policy {} dispatched it: {}", quote(policy_.name), current_cause()));
    executor_.reset();  // The next tasks get a fresh policy.
  }
}

void runtime::retire(work_item& done) {
  device_memory_.give_back(done.device_slot);
  pinned_memory_.give_back(done.pinned_slot);
  if (done.is_admitted) --admitted_;
  if (done.is_admitted && records_ && !done.failure) record(done);
  order_.remove(done);
  if (done.failure) {
    missing_.note_failure(done, queue_.add_failure(done.members, *done.failure));
    totals_.failed += done.members.size();
  } else {
    missing_.note_success(done);
  }
  for (const queued_task* member : done.members) settle(*member, done.failure);
  totals_.finished += done.members.size();
  totals_.copies += done.copies;
  totals_.launches += done.launches;
  done.source->unfinished -= done.members.size();
  has_progress_ = true;
}

void runtime::record(const work_item& done) {
  std::vector<timeline_entry> entries = done.entries;
  for (timeline_entry& each : entries) {
    for (duration* time : {&each.issued, &each.start, &each.end}) *time += executor_->origin() - origin_;
  }
  task work = done.work;
  work.arrival = done.source->arrival;
  work.after = done.recorded_inputs;
  for (work_item* later : done.dependents) later->recorded_inputs.push_back(done.work.source);
  const std::scoped_lock lock(recording_mutex_);
  recorder_.add(done.work.source, std::move(work), std::move(entries));
  recorded_machine_.h2d.alone = estimates_.target().h2d.alone;
  recorded_machine_.d2h.alone = estimates_.target().d2h.alone;
}

recording runtime::recorded() const {
  if (!records_) throw input_error("this pipeline does not record; its option \"record\" turns that on");
  const std::scoped_lock lock(recording_mutex_);
  return recorder_.finish(recorded_machine_, policy_.name);
}

void runtime::publish() {
  constexpr std::size_t most_spare = 4;
  if (!std::exchange(has_progress_, false)) return;
  for (auto next = batches_.begin(); next != batches_.end();) {
    const auto each = next++;
    if (each->unfinished > 0) continue;
    each->list.clear();
    spare_batches_.splice(spare_batches_.begin(), batches_, each);
  }
  if (spare_batches_.size() > most_spare) spare_batches_.resize(most_spare);
  totals_.device_memory = device_memory_.peak();
  totals_.pinned_memory = pinned_memory_.peak();
  queue_.publish(totals_, batches_.empty() ? tasks_taken_ : batches_.front().first_position);
}

}  // namespace dovetail::detail
