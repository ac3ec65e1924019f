#include "dovetail/backend/detail/gpu_state.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include "dovetail/backend/detail/deferred_release.hpp"
#include "dovetail/backend/detail/recorder.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {
namespace {

auto copier(driver& calls, void* to, const void* from, std::size_t bytes) {
  return [=, &calls](stream_ref on) {
    calls.copy({static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes}, {}, on);
  };
}

}  // namespace

std::size_t bytes_of(std::size_t count, std::size_t each) {
  if (count > max_size.count / each)
    throw run_error(fmt::format("{} elements of {} bytes are more than any memory holds", count, each));
  return count * each;
}

gpu_state::gpu_state(std::shared_ptr<driver> calls) : driver_(std::move(calls)) {}

std::byte* gpu_state::find_room(memory_space space, std::size_t bytes) {
  const auto attempt = [&] {
    return space == memory_space::device ? driver_->allocate_on(stream(), bytes)
                                         : driver_->allocate(space, bytes);
  };
  try {
    return attempt();
  } catch (const run_error&) {
    await_deferred_releases();
    driver_->synchronize(stream());
    return attempt();
  }
}

memory_block gpu_state::allocate(std::size_t bytes) {
  if (bytes == 0) return {};
  return with_deferred_release(
      find_room(memory_space::device, bytes),
      [self = shared_from_this()](std::byte* memory) { self->driver_->release_on(self->stream(), memory); });
}

memory_block gpu_state::allocate_pinned(std::size_t bytes) {
  if (bytes == 0) return {};
  return with_deferred_release(find_room(memory_space::pinned, bytes), [calls = driver_](std::byte* memory) {
    calls->release(memory_space::pinned, memory);
  });
}

template <typename Enqueue>
void gpu_state::issue(std::string_view name, const command& what, bool is_aside, Enqueue enqueue) {
  stream_ref on = is_aside ? aside_.get() : stream();
  if (!clock_) {
    enqueue(on);
    ++issued_;
    return;
  }
  timed_command timed{fmt::format("{}#{}", name, recorded_.size()),
                      what,
                      is_aside,
                      std::chrono::steady_clock::now() - origin_,
                      own_event(*driver_, true),
                      own_event(*driver_, true)};
  driver_->record(timed.began.get(), on);
  enqueue(on);
  ++issued_;
  driver_->record(timed.ended.get(), on);
  recorded_.push_back(std::move(timed));
}

void gpu_state::wait_for_stream() {
  driver_->synchronize(stream());
  seen_to_end_ = issued_.load();
  // Read now, the times can be held against the host's clock.
  for (; read_ < recorded_.size() && driver_->has_passed(recorded_[read_].ended.get()); ++read_) {
    timed_command& each = recorded_[read_];
    each.span = clock_->span_of(each.began, each.ended.get(), each.issued,
                                std::chrono::steady_clock::now() - origin_);
    each.began.reset();
    each.ended.reset();
  }
}

bool gpu_state::is_recorded_as_pageable(const void* on_host) {
  return clock_ && driver_->locate(static_cast<const std::byte*>(on_host)).space == memory_space::pageable;
}

void gpu_state::upload(void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  issue("upload", {.kind = command_kind::h2d, .pageable = is_recorded_as_pageable(from), .bytes = {bytes}},
        false, copier(*driver_, to, from, bytes));
  ++counts_.uploads;
  counts_.uploaded.count += bytes;
}

void gpu_state::copy_within(void* to, const void* from, std::size_t bytes) {
  if (bytes > 0)
    issue("copy", {.kind = command_kind::d2d, .bytes = {bytes}}, false, copier(*driver_, to, from, bytes));
}

void gpu_state::copy_back(void* to, const void* from, std::size_t bytes, bool is_aside) {
  if (bytes == 0) return;
  issue("download", {.kind = command_kind::d2h, .pageable = is_recorded_as_pageable(to), .bytes = {bytes}},
        is_aside, copier(*driver_, to, from, bytes));
  ++counts_.downloads;
  counts_.downloaded.count += bytes;
}

void gpu_state::download(void* to, const void* from, std::size_t bytes) {
  copy_back(to, from, bytes, false);
  wait_for_stream();
}

void gpu_state::download_aside(void* to, const void* from, std::size_t bytes, event_ref arrived) {
  driver_->record(fork_.get(), stream());
  driver_->wait_for(fork_.get(), aside_.get());
  copy_back(to, from, bytes, true);
  driver_->record(arrived, aside_.get());
}

void gpu_state::zero(void* memory, std::size_t bytes) {
  if (bytes == 0) return;
  issue("zero", {.kind = command_kind::memset, .bytes = {bytes}}, false,
        [&](stream_ref on) { driver_->zero(static_cast<std::byte*>(memory), bytes, on); });
}

void gpu_state::launch(const void* entry, const launch_shape& shape, void** arguments,
                       const std::string& name) {
  if (shape.blocks.count() == 0) return;
  try {
    issue(name, {.kind = command_kind::kernel}, false,
          [&](stream_ref on) { driver_->launch(entry, shape, arguments, on); });
  } catch (const run_error& error) {
    throw run_error(fmt::format("launching {} failed: {}", quote(name), error.what()));
  }
  ++counts_.launches;
}

void gpu_state::synchronize() {
  driver_->synchronize(aside_.get());
  wait_for_stream();
}

void gpu_state::start_recording() {
  recorded_.clear();
  read_ = 0;
  origin_ = std::chrono::steady_clock::now();
  clock_.emplace(*driver_, stream(), origin_);
}

recording gpu_state::stop_recording() {
  if (!clock_) throw input_error("stop_recording needs start_recording before it");
  synchronize();
  recorder tasks;
  std::array<std::optional<task_id>, 2> last_on;
  for (task_id id = 0; id < recorded_.size(); ++id) {
    const timed_command& each = recorded_[id];
    const stream_id on = each.is_aside ? 1 : 0;
    task work{.name = each.name, .commands = {each.what}, .arrival = each.issued, .stream = on};
    for (const auto& earlier : std::span(last_on).first(each.is_aside ? 2 : 1)) {
      if (earlier) work.after.push_back(*earlier);
    }
    last_on.at(on) = id;
    const auto [start, end] = each.span;
    tasks.add(id, std::move(work),
              {{.kind = each.what.kind,
                .stream = on,
                .bytes = each.what.bytes,
                .issued = each.issued,
                .start = start,
                .end = end}});
  }
  clock_.reset();
  recorded_.clear();
  read_ = 0;
  return tasks.finish(assumed_machine(driver_->properties()), "in-order");
}

}  // namespace dovetail::detail
