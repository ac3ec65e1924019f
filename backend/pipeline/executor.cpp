#include "executor.hpp"

#include <thread>
#include <utility>

#include <fmt/core.h>

#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {
namespace {

using namespace std::chrono_literals;

/// Spinning reacts soonest. But once a wait is long, a pause of under 1% of it is lost in the rest.
void pause_after(duration waited) {
  if (waited > 20ms) {
    std::this_thread::sleep_for(std::min<duration>(waited / 128, 1ms));
  } else if (waited > 100us) {
    std::this_thread::yield();
  }
}

bool is_exclusive_call(const work_item& item, std::uint32_t index) {
  return item.role_of(index).what == command_role::kind::call &&
         !item.members().front()->has_independent_calls;
}

}  // namespace

executor::executor(stream_pool& pool, item_sequence& items, failure_spread& failures, estimates& known,
                   const policy_choice& chosen, bool times_all, hooks owner)
    : items_(&items),
      first_item_(items.first()),
      estimates_(&known),
      chosen_(&chosen),
      times_all_(times_all),
      owner_(std::move(owner)),
      policy_(chosen.make()),
      dispatcher_(known.target(), chosen.name),
      runner_(pool, items, failures),
      streams_(pool, runner_) {
  streams_.prepare_timing();
}

void executor::describe(work_item& next) const {
  task& work = next.work;
  work.commands = next.bound ? next.bound->commands() : std::vector<command>(1);
  work.memory = byte_count{next.bound ? next.bound->device_bytes() : 0};
  std::optional<std::uint32_t> first_use;
  next.last_use = static_cast<std::uint32_t>(work.commands.size() - 1);
  for (std::uint32_t index = 0; index < work.commands.size(); ++index) {
    const command_role role = next.role_of(index);
    if (work.commands[index].kind == command_kind::kernel)
      work.commands[index].time = estimates_->kernel_time(role.load);
    if (!role.uses_data) continue;
    first_use = first_use.value_or(index);
    next.last_use = index;
  }
  next.first_use = first_use.value_or(0);
  // Such calls run one at a time, and follow each other soonest in one stream.
  if (work.commands.size() == 1 && is_exclusive_call(next, 0) && !work.placed)
    work.placed = engine_for(estimates_->target(), command_kind::kernel);
}

void executor::submit(work_item& next) {
  describe(next);
  task& work = next.work;
  for (const std::uint64_t earlier : next.inputs) {
    if (items_->is_unfinished(earlier)) work.after.push_back(earlier - first_item_);
  }
  for (const std::uint64_t earlier : next.data_inputs) {
    if (items_->is_unfinished(earlier))
      work.waits.push_back({next.first_use, {earlier - first_item_, (*items_)[earlier].last_use}});
  }
  next.entries.resize(work.commands.size());
  next.is_sample.resize(work.commands.size());
  const task* one = &work;
  dispatcher_.submit({&one, 1});
}

void executor::step() {
  try {
    dispatcher_.step(*policy_, *this, std::nullopt);
  } catch (const std::bad_alloc&) {
    throw;  // The dispatcher may have lost count of what is running.
  } catch (...) {
    give_up(fmt::format("failed as policy {} dispatched it: {}", quote(chosen_->name), current_cause()));
  }
  items_->drop_retired();
}

/// The items still go through the streams, where the failed ones do nothing. So no handle loses its data.
void executor::give_up(const std::string& cause) {
  for (std::uint64_t number = items_->first(); number < first_item_ + dispatcher_.submitted(); ++number) {
    const work_item& each = (*items_)[number];
    if (!each.copied && each.issued < each.entries.size()) each.fail(cause);
  }
  for (policy plain; !dispatcher_.is_idle();) dispatcher_.step(plain, *this, std::nullopt);
  policy_ = chosen_->make();
}

ticket executor::issue(const request& next) {
  work_item& owner = runner_.item_of(next.ref);
  const std::uint32_t index = next.ref.index;
  owner.entries[index] = {.ref = next.ref,
                          .kind = next.what.kind,
                          .stream = next.stream,
                          .bytes = next.what.bytes,
                          .issued = now(),
                          .device = next.on_device};
  const bool is_sample = (times_all_ && runs_on_gpu(next.what.kind)) ||
                         estimates_->wants_sample(next.what, owner.role_of(index).load);
  owner.is_sample[index] = is_sample;
  exclusion_fence::fenced_command own{next.on_device, next.stream, next.what.kind, is_sample,
                                      is_exclusive_call(owner, index)};
  waits_.assign(next.after.begin(), next.after.end());
  fence_.add_waits(own, waits_);
  runner_.before_issue(owner, index);
  own.number = streams_.issue({.ref = next.ref,
                               .what = next.what,
                               .stream = next.stream,
                               .after = waits_,
                               .on_device = next.on_device});
  runner_.after_issue(owner, index);
  fence_.note_issue(own);
  ++owner.issued;
  ++in_flight_;
  return own.number;
}

void executor::wait(std::optional<duration> /*deadline*/, std::vector<completion>& finished) {
  const std::size_t before = finished.size();
  for (const duration start = now(); in_flight_ > 0; pause_after(now() - start)) {
    streams_.wait(duration{}, finished);
    if (finished.size() > before || owner_.has_new_work()) break;
  }
  for (completion& done : std::span(finished).subspan(before)) note(done);
}

void executor::note(completion& done) {
  --in_flight_;
  fence_.note_end(done.number);
  work_item& owner = runner_.item_of(done.ref);
  timeline_entry& entry = owner.entries[done.ref.index];
  entry.start = done.start;
  entry.end = done.end;
  if (const auto failure = std::exchange(done.failure, std::nullopt))
    owner.fail(failure_in(owner, done.ref.index, *failure));
  if (owner.is_sample[done.ref.index] && !owner.is_skipped && owner.failures() == 0)
    estimates_->learn(owner.work.commands[done.ref.index], owner.role_of(done.ref.index).load,
                      entry.length());
  if (++owner.finished < owner.entries.size()) return;
  owner.is_retired = true;
  owner_.retired(owner);
}

}  // namespace dovetail::detail
