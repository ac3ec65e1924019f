// Which device a piece gets where the policy does not say, and which memory a buffer comes from.

#include <algorithm>
#include <cmath>

#include "dovetail/model/internal/buffers.hpp"
#include "dovetail/scheduler/detail/placement.hpp"
#include "dovetail/scheduler/internal/pieces.hpp"
#include "residency/residency.hpp"
#include "tiling.hpp"

namespace dovetail::detail {

bool residency::may_run_on(task_id id, device_id on) const {
  const task& piece = sequence_.pieces()[id];
  if (piece.device) return *piece.device == on;
  if (const auto tied = devices_of_tiles_.find(piece.source); tied != devices_of_tiles_.end())
    return tied->second == on;
  byte_count needed = memory_of(piece);
  for (std::size_t at = needed_from_[id]; at < needed_from_[id + 1]; ++at)
    needed += buffers_[needed_[at]].size;
  // One that fits nowhere goes where it lacks least, to be refused there.
  return fits_on(target(), needed, on) || devices_[on].memory == largest_memory(target());
}

/// It is the device that the policy has turned to, or else the one where the piece would end first. What it
/// would fetch counts twice there, since that also takes the link from other pieces.
void residency::choose_device(task_id id) {
  task& piece = sequence_.pieces()[id];
  if (!uses_gpu(piece)) return;
  if (!piece.device && turn_ && may_run_on(id, *turn_)) piece.device = turn_;
  if (!piece.device) {
    double least_us = HUGE_VAL;
    device_id best = 0;
    for (const device_id on : device_ids(devices_.size())) {
      if (!may_run_on(id, on)) continue;
      const double fetch_us = to_us(fetch_time(id, on));
      const double ready_us =
          std::max(sequence_.inputs_end_us(id), fetch_us > 0 ? devices_[on].link_free_us + fetch_us : 0);
      const double cost_us =
          std::max(ready_us, devices_[on].gpu_free_us) + to_us(time_on(target(), piece, on)) + fetch_us;
      if (cost_us < least_us) std::tie(least_us, best) = std::pair(cost_us, on);
    }
    piece.device = best;
  }
  if (stays_with_other_tiles(piece)) devices_of_tiles_.emplace(piece.source, *piece.device);
}

/// A device that has the buffer's bytes from `begin` on.
std::optional<device_id> residency::holder_of(buffer_id id, byte_count begin,
                                              std::optional<device_id> but_for) {
  for (device_id on = 0; begin < buffers_[id].size && on < devices_.size(); ++on) {
    if (on != but_for && replica_of(id, on).begin <= begin) return on;
  }
  return std::nullopt;
}

/// The device from which those bytes come fastest, unless the host has them and is nearer. Of equal ones, it
/// is the one that has them, and is done sending to others, first.
std::optional<device_id> residency::nearest_peer(buffer_id id, byte_count begin, byte_count end,
                                                 device_id to) {
  if (!target().peer || !routes_) return std::nullopt;
  std::optional<device_id> nearest;
  const auto time_on_route = [&](route_id way, duration latency) {
    return latency + bandwidth{routes_->rate_of(way)}.time_for(end - begin);
  };
  std::pair best(states_[id].host_end >= end
                     ? time_on_route(routes_->id_of({std::nullopt, to}), target().h2d.latency)
                     : duration::max(),
                 HUGE_VAL);
  for (const device_id on : device_ids(devices_.size())) {
    if (on == to || replica_of(id, on).begin > begin) continue;
    const route_id way = routes_->id_of({on, to});
    const std::pair own(time_on_route(way, target().peer->latency),
                        std::max(sequence_.last_end_us(replica_of(id, on).arrival),
                                 channel_free_us_[routes_->channels_of(way).front()]));
    if (own < best) std::tie(best, nearest) = std::pair(own, on);
  }
  return nearest;
}

duration residency::fetch_time(task_id id, device_id on) {
  duration sum{};
  if (needed_from_[id] == needed_from_[id + 1]) return sum;
  for (const task& job : jobs_in(sequence_.pieces()[id])) {
    for (const buffer_access& access : job.accesses) {
      const byte_count end = replica_of(access.buffer, on).begin;
      if (!access.reads() || access.begin >= end) continue;
      std::optional<device_id> from = nearest_peer(access.buffer, access.begin, end, on);
      if (!from && states_[access.buffer].host_end < end)
        from = holder_of(access.buffer, states_[access.buffer].host_end, on);
      sum += time_between(target(), end - access.begin, from, on);
    }
  }
  return sum;
}

/// Takes a fetch to the device in hand that would end at that time by itself. Gives its end beside all
/// others.
double residency::book_channels(const command& what, double end_us) {
  const route_table& routes = routes_.value();
  for (const channel_id id : routes.channels_of(routes.id_of({what.peer, device_}))) {
    channel_free_us_[id] = std::max(channel_free_us_[id], device().link_free_us) +
                           to_us(bandwidth{routes.channels()[id].rate}.time_for(what.bytes));
    end_us = std::max(end_us, channel_free_us_[id]);
  }
  return end_us;
}

}  // namespace dovetail::detail
