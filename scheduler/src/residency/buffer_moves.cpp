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
  const buffer_state& state = states_[access.buffer];
  replica& own = replica_of(access.buffer);
  if (own.stay == no_stay) open_stay(access.buffer);
  access.stay = own.stay;
  // Only in a planner's `cost` can the writer of its version be missing.
  if (access.version > state.version) own.begin = {};
  const bool is_later_tile = state.version > access.version && state.writers_used_gpu;
  if ((access.reads() || is_later_tile) && access.begin < own.begin)
    fetch(access.buffer, access.begin, own.begin);
  // A later version was written during this stay, by a piece that waited for the arrival.
  if (access.version <= own.arrival_version || state.writers.empty()) append_ids(piece_after_, own.arrival);
  if (!access.writes()) return;
  // The other replicas are about to be out of date, and a CPU tile of its task may yet need their first
  // bytes.
  if (state.host_end < access.begin && own.begin > state.host_end) {
    if (const auto holder = holder_of(access.buffer, state.host_end, device_))
      write_back(access.buffer, state.host_end, access.begin, *holder);
  }
  await_copies(access);
}

void residency::prepare_on_host(const buffer_access& access) {
  buffer_state& state = states_[access.buffer];
  if (access.version > state.version) state.host_end = buffers_[access.buffer].size;
  if (access.reads() && state.host_end < access.end)
    write_back(access.buffer, state.host_end, access.end,
               holder_of(access.buffer, state.host_end, {}).value_or(0));
  if (access.writes()) {
    await_copies(access);
  } else if (state.last_write_back != no_task) {
    piece_after_.push_back(state.last_write_back);
  }
}

/// A writer must not change what a copy is reading. Copies of older versions ended before an earlier writer.
void residency::await_copies(const buffer_access& access) {
  for (const device_id on : device_ids(devices_.size())) {
    const replica& each = replica_of(access.buffer, on);
    if (each.last_copy != no_task && (on == device_ || each.copied_version >= access.version))
      piece_after_.push_back(each.last_copy);
  }
}

void residency::note_use(const buffer_access& access) {
  buffer_state& state = states_[access.buffer];
  const byte_count size = buffers_[access.buffer].size;
  const bool is_on_gpu = access.stay != no_stay;
  const bool begins_version = access.writes() && state.version <= access.version;
  if (is_on_gpu) {
    std::vector<task_id>& users = replica_of(access.buffer).stay_users;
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
  for (const device_id on : device_ids(devices_.size())) {
    byte_count& begin = replica_of(access.buffer, on).begin;
    begin = is_on_gpu && on == device_ ? std::min(begin, access.begin) : std::max(begin, access.end);
  }
  --needs_left_[state.first_version + state.version];
  if (--state.writes_left == 0 && buffers_[access.buffer].ends_on_host() && state.host_end < size)
    write_back(access.buffer, state.host_end, size,
               holder_of(access.buffer, state.host_end, {}).value_or(device_));
}

void residency::open_stay(buffer_id id) {
  replica& own = replica_of(id);
  own.arrival.clear();
  own.arrival_version = states_[id].version;
  own.stay = static_cast<stay_id>(stays_.size());
  stays_.push_back({.buffer = id, .device = device_});
  make_room(buffers_[id].size, {.id = own.stay}, own.arrival);
}

/// To the device in hand, from the nearest memory that has those bytes.
void residency::fetch(buffer_id id, byte_count begin, byte_count end) {
  buffer_state& state = states_[id];
  const std::optional<device_id> peer = nearest_peer(id, begin, end, device_);
  if (!peer && state.host_end < end) {
    if (const auto holder = holder_of(id, state.host_end, device_))
      write_back(id, state.host_end, end, *holder);
  }
  replica& own = replica_of(id);
  copy_after_.assign(state.earlier_writers.begin(), state.earlier_writers.end());
  if (peer || begin < state.boundary) append_ids(copy_after_, state.writers);
  append_ids(copy_after_, own.arrival);
  if (own.last_copy != no_task) copy_after_.push_back(own.last_copy);
  if (peer) {
    append_ids(copy_after_, replica_of(id, *peer).arrival);
  } else if (state.last_write_back != no_task && state.written_back_from != device_) {
    copy_after_.push_back(state.last_write_back);
  }
  const command what{.kind = command_kind::h2d,
                     .pageable = buffers_[id].pageable && !peer,
                     .bytes = end - begin,
                     .peer = peer};
  const double end_us = std::max(sequence_.last_end_us(copy_after_), device().link_free_us) +
                        to_us(time_alone(target(), what, device_));
  device().link_free_us = routes_ ? book_channels(what, end_us) : end_us;
  copy(what,
       {.buffer = id, .begin = begin, .end = end, .source = peer ? replica_of(id, *peer).stay : no_stay},
       device_, device().link_free_us);
  if (peer) replica_of(id, *peer).stay_users.push_back(own.last_copy);
  own.begin = begin;
  own.arrival.assign(1, own.last_copy);
  own.arrival_version = state.version;
}

void residency::write_back(buffer_id id, byte_count begin, byte_count end, device_id from) {
  buffer_state& state = states_[id];
  const replica& own = replica_of(id, from);
  copy_after_.assign(state.earlier_writers.begin(), state.earlier_writers.end());
  if (end > state.boundary) append_ids(copy_after_, state.writers);
  if (own.last_copy != no_task) copy_after_.push_back(own.last_copy);
  if (state.last_write_back != no_task && state.written_back_from != from)
    copy_after_.push_back(state.last_write_back);
  const command what{.kind = command_kind::d2h, .pageable = buffers_[id].pageable, .bytes = end - begin};
  copy(what, {.buffer = id, .begin = begin, .end = end}, from,
       sequence_.last_end_us(copy_after_) + to_us(time_alone(target(), what, from)));
  state.host_end = end;
  state.last_write_back = own.last_copy;
  state.written_back_from = from;
}

/// It runs after `copy_after_`.
void residency::copy(const command& what, buffer_access part, device_id on, double end_us) {
  replica& own = replica_of(part.buffer, on);
  own.copied_version = part.version = states_[part.buffer].version;
  part.stay = own.stay;
  own.last_copy = sequence_.add_copy(
      {what.kind, devices_.size() > 1 ? std::optional(on) : std::nullopt, what.peer, part, current_},
      copy_after_, end_us);
  own.stay_users.push_back(own.last_copy);
}

/// Adds to `after` all that must end before the room is free. It uses the latest of the rooms that it needs
/// first. What is left over is then free as soon as can be, and no sliver is taken where one room is enough.
void residency::make_room(byte_count bytes, memory_holder taker, std::vector<task_id>& after) {
  if (!device().memory) return;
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
    device().idle.add_room(std::move(room));
  }
}

/// Free room, or else that of a victim. Where nothing is idle by the horizon, that moves on.
free_room residency::next_room(memory_holder taker) {
  for (;; device().horizon_us = device().idle.next_release_us()) {
    if (std::optional<free_room> room = device().idle.take_room(device().horizon_us)) return std::move(*room);
    const std::optional<buffer_id> victim = choose_victim();
    if (!victim) continue;
    planned_stay& evicted = stays_[replica_of(*victim).stay];
    evicted.is_evicted = true;
    evicted.evicted_for = taker.is_task ? no_buffer : stays_[taker.id].buffer;
    device().idle.remove_buffer(*victim);
    return close_stay(*victim, device_);
  }
}

std::optional<buffer_id> residency::choose_victim() {
  const std::optional<buffer_id> chosen =
      device().idle.buffers().empty() ? std::nullopt : context_.rules->victim(staging(*this));
  if (!chosen) return device().idle.used_furthest_ahead(device().horizon_us);
  if (*chosen >= buffers_.size() || !device().idle.has_buffer(*chosen))
    refuse_policy(context_.policy_name,
                  fmt::format("chose buffer {} as a victim, which is not evictable", *chosen));
  return chosen;
}

/// What only this device has is written back first, if it will be needed.
free_room residency::close_stay(buffer_id id, device_id on) {
  buffer_state& state = states_[id];
  replica& own = replica_of(id, on);
  const byte_count size = buffers_[id].size;
  if (!holder_of(id, state.host_end, on)) {
    const byte_count dirty_from = std::max(state.host_end, own.begin);
    if (dirty_from < size && is_live(id)) write_back(id, dirty_from, size, on);
    state.host_end = size;
  }
  own.begin = size;
  const memory_holder ended{.id = std::exchange(own.stay, no_stay)};
  const double free_at_us = sequence_.last_end_us(own.stay_users);
  return {size, free_at_us, std::exchange(own.stay_users, {}), ended};
}

}  // namespace dovetail::detail
