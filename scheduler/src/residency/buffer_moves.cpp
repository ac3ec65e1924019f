// What a staging does to one buffer: fetches, write-backs and evictions, and what each must wait for.

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "dovetail/scheduler/internal/plugin_checks.hpp"
#include "residency/residency.hpp"

namespace dovetail::detail {
namespace {

void append_ids(std::vector<task_id>& to, std::span<const task_id> more) {
  to.insert(to.end(), more.begin(), more.end());
}

}  // namespace

void residency::prepare_on_device(buffer_access& access) {
  buffer_state& state = states_[access.buffer];
  if (state.stay == no_stay) open_stay(access.buffer);
  access.stay = state.stay;
  // Only in a planner's `cost` can the writer of its version be missing.
  if (access.version > state.version) state.device_begin = {};
  const bool is_later_tile = state.version > access.version && state.writers_used_gpu;
  if ((access.reads() || is_later_tile) && access.begin < state.device_begin)
    copy(command_kind::h2d, access.buffer, access.begin, state.device_begin);
  // A later version was written during this stay, by a piece that waited for the arrival.
  if (access.version <= state.arrival_version || state.writers.empty())
    append_ids(piece_after_, state.arrival);
  if (access.writes() && state.last_copy != no_task) piece_after_.push_back(state.last_copy);
}

void residency::prepare_on_host(const buffer_access& access) {
  buffer_state& state = states_[access.buffer];
  if (access.version > state.version) state.host_end = buffers_[access.buffer].size;
  if (access.reads() && state.host_end < access.end)
    copy(command_kind::d2h, access.buffer, state.host_end, access.end);
  const task_id awaited = access.writes() ? state.last_copy : state.last_write_back;
  if (awaited != no_task) piece_after_.push_back(awaited);
}

void residency::note_use(const buffer_access& access) {
  buffer_state& state = states_[access.buffer];
  const byte_count size = buffers_[access.buffer].size;
  const bool is_on_gpu = access.stay != no_stay;
  const bool begins_version = access.writes() && state.version <= access.version;
  if (is_on_gpu) {
    std::vector<task_id>& users = state.stay_users;
    if (begins_version && state.version == access.version) users.clear();  // It runs after all of them.
    while (!users.empty() && sequence_.runs_after(current_, users.back())) users.pop_back();
    users.push_back(current_);
  }
  if (access.reads()) --needs_left_[state.first_version + access.version];
  state.version = access.version + (access.writes() ? 1 : 0);
  if (!access.writes()) return;

  if (begins_version) {
    state.boundary = is_on_gpu ? access.begin : access.end;
    std::swap(state.writers, state.earlier_writers);
    if (state.boundary.count == 0 || state.boundary == size) state.earlier_writers.clear();
    state.writers.clear();
    state.writers_used_gpu = false;
  }
  state.writers.push_back(current_);
  state.writers_used_gpu |= is_on_gpu;
  state.host_end = is_on_gpu ? std::min(state.host_end, access.begin) : std::max(state.host_end, access.end);
  state.device_begin =
      is_on_gpu ? std::min(state.device_begin, access.begin) : std::max(state.device_begin, access.end);
  --needs_left_[state.first_version + state.version];
  if (--state.writes_left == 0 && buffers_[access.buffer].ends_on_host() && state.host_end < size)
    copy(command_kind::d2h, access.buffer, state.host_end, size);
}

void residency::open_stay(buffer_id id) {
  buffer_state& state = states_[id];
  state.arrival.clear();
  state.arrival_version = state.version;
  state.stay = static_cast<stay_id>(stays_.size());
  stays_.push_back({.buffer = id});
  make_room(buffers_[id].size, {.id = state.stay}, state.arrival);
}

/// The copies of one buffer follow each other.
void residency::copy(command_kind direction, buffer_id id, byte_count begin, byte_count end) {
  buffer_state& state = states_[id];
  const bool is_fetch = direction == command_kind::h2d;
  copy_after_.assign(state.earlier_writers.begin(), state.earlier_writers.end());
  if (is_fetch ? begin < state.boundary : end > state.boundary) append_ids(copy_after_, state.writers);
  if (state.last_copy != no_task) copy_after_.push_back(state.last_copy);
  if (is_fetch) append_ids(copy_after_, state.arrival);

  const command what{.kind = direction, .pageable = buffers_[id].pageable, .bytes = end - begin};
  const double end_us = std::max(sequence_.last_end_us(copy_after_), is_fetch ? link_free_us_ : 0) +
                        to_us(time_alone(*context_.target, what));
  const buffer_access part{
      .buffer = id, .version = state.version, .stay = state.stay, .begin = begin, .end = end};
  state.last_copy = sequence_.add_copy(direction, part, current_, copy_after_, end_us);
  state.stay_users.push_back(state.last_copy);
  if (is_fetch) {
    link_free_us_ = end_us;
    state.device_begin = begin;
    state.arrival.assign(1, state.last_copy);
    state.arrival_version = state.version;
  } else {
    state.host_end = end;
    state.last_write_back = state.last_copy;
  }
}

/// Adds to `after` all that must end before the room is free. It uses the latest of the rooms that it needs
/// first. What is left over is then free as soon as can be, and no sliver is taken where one room is enough.
void residency::make_room(byte_count bytes, memory_holder taker, std::vector<task_id>& after) {
  if (!context_.target->memory) return;
  for (byte_count found; found < bytes;) found += rooms_found_.emplace_back(next_room(taker)).bytes;
  for (; !rooms_found_.empty(); rooms_found_.pop_back()) {
    free_room& room = rooms_found_.back();
    const byte_count taken = std::min(bytes, room.bytes);
    if (taken.count > 0 && room.last_holder) {
      append_ids(after, room.after);
      order_matters_ |= !room.after.empty();
      handovers_.push_back({*room.last_holder, taker, taken});
    }
    bytes -= taken;
    room.bytes -= taken;
    idle_.add_room(std::move(room));
  }
}

/// Free room, or else that of a victim. Where nothing is idle by the horizon, that moves on.
free_room residency::next_room(memory_holder taker) {
  for (;; horizon_us_ = idle_.next_release_us()) {
    if (std::optional<free_room> room = idle_.take_room(horizon_us_)) return std::move(*room);
    const std::optional<buffer_id> victim = choose_victim();
    if (!victim) continue;
    planned_stay& evicted = stays_[states_[*victim].stay];
    evicted.is_evicted = true;
    evicted.evicted_for = taker.is_task ? no_buffer : stays_[taker.id].buffer;
    idle_.remove_buffer(*victim);
    return close_stay(*victim);
  }
}

std::optional<buffer_id> residency::choose_victim() {
  const std::optional<buffer_id> chosen =
      idle_.buffers().empty() ? std::nullopt : context_.rules->victim(staging(*this));
  if (!chosen) return idle_.used_furthest_ahead(horizon_us_);
  if (*chosen >= buffers_.size() || !idle_.has_buffer(*chosen))
    refuse_policy(context_.policy_name,
                  fmt::format("chose buffer {} as a victim, which is not evictable", *chosen));
  return chosen;
}

free_room residency::close_stay(buffer_id id) {
  buffer_state& state = states_[id];
  const byte_count size = buffers_[id].size;
  const byte_count dirty_from = std::max(state.host_end, state.device_begin);
  if (dirty_from < size && is_live(id)) copy(command_kind::d2h, id, dirty_from, size);
  state.host_end = state.device_begin = size;
  const memory_holder ended{.id = std::exchange(state.stay, no_stay)};
  const double free_at_us = sequence_.last_end_us(state.stay_users);
  return {size, free_at_us, std::exchange(state.stay_users, {}), ended};
}

}  // namespace dovetail::detail
