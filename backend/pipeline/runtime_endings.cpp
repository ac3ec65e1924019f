// What the scheduler does when work ends: it frees memory, tells the program, and records.

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "dovetail/model/internal/text.hpp"
#include "runtime.hpp"

namespace dovetail::detail {

void runtime::retire(work_item& done) {
  memory_.give_back(done);
  --running_;
  --running_on_[done.device()];
  slots_held_ -= done.holds_slot ? 1 : 0;
  if (done.own_task != nullptr && done.own_task->failure) done.fail(std::string(*done.own_task->failure));
  if (done.copied && done.own_task->failure) {
    failures_.mark_missing(*done.copied, *done.own_task);
    static_cast<void>(queue_.add_failure(*done.own_task));
  }
  if (records_ && done.bound && !done.is_skipped && done.failures() < done.members().size()) record(done);
  done.bound.reset();
  for (queued_task* each : done.tasks) {
    if (--each->items_left == 0) finish(*done.source, *each);
  }
  totals_.copies += done.copies;
  totals_.launches += done.launches;
  totals_.graph_launches += done.graph_launches;
  has_progress_ = true;
}

void runtime::finish(batch& source, queued_task& done) {
  if (done.failure) {
    failures_.note_reported(done, queue_.add_failure(done));
    ++totals_.failed;
  }
  settle(done, done.failure.get());
  ++totals_.finished;
  ++entries_finished_;
  --source.unfinished;
}

void runtime::answer(const open_request& done) {
  queued_task& asked = *done.entry;
  handle_state* subject = asked.extras->subject.get();
  if (subject != nullptr && subject->is_new && subject->is_tracked && asked.kind == entry_kind::read)
    failures_.inherit_missing(*subject, asked.position);
  if (subject == nullptr) {
    failures_.clear_handed_back(asked);
  } else if (asked.kind != entry_kind::read) {
    failures_.clear_missing(*subject, asked.position);
  } else if (subject->is_missing_for(asked.producer) && subject->missing.value().position < asked.position) {
    asked.id = subject->missing->id;
    asked.fail(fmt::format("cannot be read, since it is the output of {}, which failed",
                           quote(subject->missing->label)));
  }
  settle(asked, asked.failure.get());
  ++entries_finished_;
  --done.source->unfinished;
}

void runtime::record(const work_item& done) {
  std::vector<timeline_entry> entries = done.entries;
  for (timeline_entry& each : entries) {
    for (duration* time : {&each.issued, &each.start, &each.end}) *time += executor_->origin() - origin_;
  }
  task work = done.work;
  work.arrival = done.arrival;
  work.placed.reset();
  work.after = done.inputs;
  work.after.insert(work.after.end(), done.room_inputs.begin(), done.room_inputs.end());
  work.waits.clear();
  for (const std::uint64_t earlier : done.data_inputs)
    work.waits.push_back({done.first_use, {earlier, last_uses_[earlier]}});
  const std::scoped_lock lock(recording_mutex_);
  recorder_.add(done.number, std::move(work), std::move(entries));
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
  std::erase_if(requests_, [&](open_request& each) {
    while (!each.items.empty() && !items_.is_unfinished(each.items.back())) each.items.pop_back();
    if (!each.items.empty() || items_.first() < each.all_before) return false;
    answer(each);
    return true;
  });
  for (auto next = batches_.begin(); next != batches_.end();) {
    const auto each = next++;
    if (each->unfinished > 0) continue;
    each->list.clear();
    each->fence.reset();
    spare_batches_.splice(spare_batches_.begin(), batches_, each);
  }
  if (spare_batches_.size() > most_spare) spare_batches_.resize(most_spare);
  totals_.device_memory = memory_.device_peak();
  totals_.pinned_memory = memory_.pinned_peak();
  totals_.fetched = data_.fetched;
  totals_.written_back = data_.written_back;
  totals_.moved_between_gpus = data_.moved_between_devices;
  totals_.plans = planner_.plans_made();
  queue_.publish(totals_, entries_finished_,
                 batches_.empty() ? entries_taken_ : batches_.front().first_position());
}

}  // namespace dovetail::detail
