#include "runtime.hpp"

#include <algorithm>
#include <cstdio>
#include <utility>

#include <fmt/core.h>

#include "dovetail/scheduler/plugin.hpp"

namespace dovetail::detail {
namespace {

using namespace std::chrono_literals;

/// Waking the scheduler adds tens of microseconds, which shows where work comes back sooner than this.
constexpr auto idle_spin = 50ms;

/// The most work items under way. The driver would soon block the issue of more.
constexpr std::size_t most_running = 256;

/// Times count picoseconds, which last for 106 days.
constexpr auto oldest_executor = 24h * 30;

policy_choice policy_for(const pipeline_options& options) {
  policy_registry known = options.policies;
  for (const std::string& path : options.plugins) load_plugin(known, path);
  return known.choose(options.policy);
}

byte_count budget_for(const pipeline_options& options, std::span<const gpu> cards) {
  std::size_t least = options.memory ? options.memory->count : SIZE_MAX;
  for (const gpu& each : cards.first(options.memory ? 0 : cards.size())) {
    const auto sharers = std::ranges::count(cards, each.properties().index,
                                            [](const gpu& other) { return other.properties().index; });
    least =
        std::min(least, state_of(each).calls()->free_memory().count / 2 / static_cast<std::size_t>(sharers));
  }
  return {least / buffer_alignment * buffer_alignment};
}

/// It has no limit on memory: admission decides what fits, since only the arenas know of holes.
machine machine_for(const pipeline_options& options, const pipeline_core& core, bool has_peer_access) {
  machine target =
      without_memory_limit(options.target ? *options.target : assumed_machine(core.calls().properties()));
  const std::size_t count = core.cards.size();
  if (target.device_count() == count) return target;
  if (target.device_count() > 1) {
    throw input_error(fmt::format("the pipeline's option \"target\" has {} devices, but it was given {} GPUs",
                                  target.device_count(), count));
  }
  if (core.is_one_card) {
    target = in_parts(std::move(target), count);
    target.multiprocessors = core.calls().properties().multiprocessors;
    return target;
  }
  if (has_peer_access) target.peer = {target.h2d.alone, target.h2d.latency};
  return with_devices(std::move(target), count);
}

std::vector<driver*> drivers_of(std::span<const gpu> cards) {
  std::vector<driver*> all;
  for (const gpu& each : cards) all.push_back(state_of(each).calls().get());
  return all;
}

}  // namespace

runtime::runtime(std::span<const gpu> cards, const pipeline_options& options)
    : core_(std::make_shared<pipeline_core>(cards, options.queue, budget_for(options, cards))),
      queue_(core_->queue),
      policy_(policy_for(options)),
      slots_(options.slots * cards.size()),
      records_(options.record),
      estimates_(machine_for(options, *core_, enable_peer_access(drivers_of(cards))), !options.target),
      pool_(drivers_of(cards)),
      memory_(pool_, queue_.budget()),
      handle_(core_->cards),
      failures_(core_->calls()),
      data_(state_of(cards.front()).calls(), memory_, items_, cards.size()),
      executor_(make_executor()),
      thread_([this] { run(); }) {}

void runtime::hand_back() const {
  if (!core_->tracked.empty()) queue_.request(entry_kind::hand_back, nullptr, false);
}

runtime::~runtime() {
  try {
    hand_back();
  } catch (const std::exception& error) {
    report_lost(error.what());
  }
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
  return std::make_unique<executor>(
      pool_, items_, failures_, estimates_, policy_, records_,
      executor::hooks{[this] { return can_admit_more_ || can_take_batch() || can_plan(); },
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
  core_->calls().make_current();
  for (;;) {
    if (can_take_batch()) take_batch();
    if (can_plan()) plan_window();
    admit();
    if (running_ > 0) executor_->step();
    publish();
    if (!batches_.empty() || items_.first() < items_.size()) continue;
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

bool runtime::has_room() const {
  return admitted_ == items_.size() && slots_held_ < slots_ && running_ < most_running;
}

bool runtime::has_unplanned() const {
  return !batches_.empty() && batches_.back().planned < batches_.back().list.tasks.size();
}

/// While there is other work for the free slots, the queue may as well go on filling.
bool runtime::can_take_batch() {
  if (!queue_.has_tasks()) return false;
  if (!has_room() || has_unplanned()) {
    has_backlog_ = true;
    return false;
  }
  return gathering_.is_over(*core_, estimates_.target().h2d.alone);
}

void runtime::take_batch() {
  if (spare_batches_.empty()) spare_batches_.emplace_back();
  batches_.splice(batches_.end(), spare_batches_, spare_batches_.begin());
  batch& next = batches_.back();
  gathering_.restart(*core_);
  const bool was_full = queue_.take(next.list);
  // Tasks that the pipeline itself kept waiting would have come sooner under a better policy.
  if (!std::exchange(has_backlog_, false) && !was_full && records_) last_arrival_ = clock::now() - origin_;
  next.arrival = last_arrival_;
  next.planned = 0;
  next.unfinished = next.list.tasks.size();
  entries_taken_ += next.unfinished;
  next.fence = handle_.current();
  failures_.forget_before(batches_.front().first_position());
}

void runtime::plan_window() {
  batch& source = batches_.back();
  const task_window next = cut_window(
      source,
      {++windows_, slots_, queue_.budget().count, planner_.policy_merges(), core_->is_short_of_memory(),
       [this](address_range memory) { return builder_.is_in_use(memory); },
       [this](handle_state& data, std::uint64_t position) { failures_.inherit_missing(data, position); }},
      core_->calls());
  const std::uint64_t first = items_.size();
  if (!next.tasks.empty()) {
    const byte_count memory = data_.make_room_for(next, windows_, queue_.budget());
    const window_plan& plan = planner_.plan(next, resident_data::buffers_of(next, windows_), memory);
    starts_alone_ = plan.is_for_alike_tasks;
    builder_.add_items(next, plan, memory);
  }
  for (queued_task* each : next.requests) {
    data_.serve(*each);
    open_request& added = requests_.emplace_back(&source, each);
    const handle_state* subject = each->extras->subject.get();
    // Before its first use, a handle's memory may be that of any task's copy.
    if (subject == nullptr || (subject->is_new && subject->is_tracked && each->has_future())) {
      added.all_before = items_.size();
    } else {
      added.items = items_using(*subject, each->has_future());
    }
    has_progress_ = true;
  }
  for (std::uint64_t number = first; number < items_.size(); ++number) {
    items_[number].arrival = source.arrival;
    items_[number].fence = source.fence;
  }
}

/// Its last writer and its readers since then, and with `all`, every other unfinished task that uses it.
std::vector<std::uint64_t> runtime::items_using(const handle_state& data, bool all) {
  std::vector<std::uint64_t> found = data.users.readers;
  if (data.users.writer) found.push_back(*data.users.writer);
  for (std::uint64_t number = items_.first(); all && number < items_.size(); ++number) {
    const work_item& item = items_[number];
    const auto uses_it = [&](const queued_task* each) {
      return std::ranges::count(each->buffers.in(item.source->list.buffers), &data, &queued_buffer::handle) >
             0;
    };
    if (!item.is_retired && std::ranges::any_of(item.tasks, uses_it)) found.push_back(number);
  }
  return found;
}

/// In turns, so that the GPU has work while a long plan is bound.
void runtime::admit() {
  const std::size_t most = running_ == 0 && starts_alone_ ? 1 : slots_;
  std::size_t count = 0;
  for (; count < most && admitted_ < items_.size() && running_ < most_running &&
         try_to_admit(items_[admitted_]);
       ++count) {
    work_item& next = items_[admitted_++];
    ++running_;
    ++running_on_[next.device()];
    slots_held_ += next.holds_slot ? 1 : 0;
    for (std::vector<std::uint64_t>* numbers : {&next.inputs, &next.data_inputs}) {
      std::ranges::sort(*numbers);
      numbers->erase(std::unique(numbers->begin(), numbers->end()), numbers->end());
    }
    executor_->submit(next);
    if (records_) last_uses_.push_back(next.last_use);
  }
  can_admit_more_ = count == most && admitted_ < items_.size();
}

bool runtime::try_to_admit(work_item& next) {
  if (executor_->now() > oldest_executor) {
    if (running_ > 0) return false;
    executor_ = make_executor();
  }
  if (!next.work.device && running_on_.size() > 1)
    next.work.device = static_cast<device_id>(std::ranges::min_element(running_on_) - running_on_.begin());
  if (!next.tasks.empty() &&
      std::ranges::all_of(next.tasks, [](const queued_task* each) { return each->failure != nullptr; })) {
    next.bound.reset();
    return true;
  }
  const auto try_to_place = [&]() -> std::optional<bool> {
    try {
      if (!next.bound)
        next.bound.emplace(next.steps(), next.members(), next.form, next.fence.get(), core_->calls());
      next.holds_slot = next.bound->device_bytes() + next.bound->pinned_bytes() > 0;
      return (!next.holds_slot || slots_held_ < slots_) && memory_.try_to_place(next);
    } catch (const run_error& error) {
      next.fail(std::string("could not begin: ") + error.what());
      return std::nullopt;
    }
  };
  std::optional<bool> is_placed = try_to_place();
  if (is_placed == false && running_ > 0) return false;
  if (is_placed == false) {
    memory_.gather_for(next);
    is_placed = try_to_place();
  }
  if (is_placed == true) return true;
  next.fail("could not begin: it needs more device memory than is free beside the data of handles");
  next.bound.reset();
  return true;
}

}  // namespace dovetail::detail
