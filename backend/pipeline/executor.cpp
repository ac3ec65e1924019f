#include "executor.hpp"

#include <thread>
#include <utility>

#include <fmt/core.h>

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

void fail_in(work_item& owner, std::uint32_t index, std::string_view cause) {
  const bool is_launch = owner.entries[index].kind == command_kind::kernel;
  const std::string_view step = owner.is_call(index) ? "call" : is_launch ? "launch" : "copy";
  owner.fail(fmt::format("failed in a {}: {}", step, cause));
}

}  // namespace

executor::executor(stream_pool& pool, estimates& known, const policy_choice& chosen, bool times_all,
                   hooks owner)
    : pool_(&pool),
      estimates_(&known),
      times_all_(times_all),
      owner_(std::move(owner)),
      policy_(chosen.make()),
      dispatcher_(known.target(), chosen.name),
      streams_(pool, *this) {
  streams_.prepare_timing();
}

void executor::submit(std::unique_ptr<work_item> next) {
  next->entries.resize(next->work.commands.size());
  next->is_sample.resize(next->work.commands.size());
  const task* work = &items_.emplace_back(std::move(next))->work;
  dispatcher_.submit({&work, 1});
}

void executor::step() {
  dispatcher_.step(*policy_, *this, std::nullopt);
  for (; !items_.empty() && items_.front()->is_retired; ++first_item_) items_.pop_front();
}

void executor::give_up(const std::string& cause) {
  owner_.has_new_work = [] { return false; };
  for (std::vector<completion> finished; in_flight_ > 0; finished.clear()) wait(std::nullopt, finished);
  for (const std::unique_ptr<work_item>& each : items_) {
    if (each->is_retired) continue;
    each->fail(cause);
    retire(*each);
  }
}

ticket executor::issue(const request& next) {
  work_item& owner = item_of(next.ref);
  owner.entries[next.ref.index] = {.ref = next.ref,
                                   .kind = next.what.kind,
                                   .stream = next.stream,
                                   .bytes = next.what.bytes,
                                   .issued = now()};
  const bool is_sample = (times_all_ && runs_on_gpu(next.what.kind)) ||
                         estimates_->wants_sample(next.what, owner.bound->load_of(next.ref.index));
  owner.is_sample[next.ref.index] = is_sample;
  exclusion_fence::fenced_command own{
      next.stream, next.what.kind, is_sample,
      owner.is_call(next.ref.index) && !owner.members.front()->has_independent_calls};
  waits_.assign(next.after.begin(), next.after.end());
  fence_.add_waits(own, waits_);
  own.number = streams_.issue({next.ref, next.what, next.stream, waits_});
  fence_.note_issue(own);
  ++in_flight_;
  return own.number;
}

void executor::enqueue(command_ref ref, stream_ref stream) {
  work_item& owner = item_of(ref);
  if (owner.failure) return;
  driver& calls = pool_->calls();
  calls.push_range(owner.work.name.c_str());
  try {
    (is_copy(owner.entries[ref.index].kind) ? owner.copies : owner.launches) +=
        detail::enqueue(owner.bound->operations()[ref.index], calls, stream);
  } catch (...) {
    fail_in(owner, ref.index, current_cause());
  }
  calls.pop_range();
}

std::function<void()> executor::cpu_job(command_ref ref) {
  const work_item& owner = item_of(ref);
  if (owner.failure) return [] {};
  return owner.bound->operations().cpu_job(ref.index);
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
  work_item& owner = item_of(done.ref);
  timeline_entry& entry = owner.entries[done.ref.index];
  entry.start = done.start;
  entry.end = done.end;
  if (const auto failure = std::exchange(done.failure, std::nullopt))
    fail_in(owner, done.ref.index, *failure);
  if (owner.is_sample[done.ref.index] && !owner.failure)
    estimates_->learn(owner.work.commands[done.ref.index], owner.bound->load_of(done.ref.index),
                      entry.length());
  if (++owner.finished == owner.entries.size()) retire(owner);
}

void executor::retire(work_item& done) const {
  done.is_retired = true;
  owner_.retired(done);
}

}  // namespace dovetail::detail
