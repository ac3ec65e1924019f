#include "dovetail/model/internal/routes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include <fmt/core.h>

namespace dovetail::detail {
namespace {

// Each device has four channels, and behind all of those each shared link has three.
enum device_channel : std::uint8_t { own_h2d, own_d2h, peer_in, peer_out, channels_of_a_device };
enum link_channel : std::uint8_t { shared_h2d, shared_d2h, shared_both, channels_of_a_link };

channel own_channel(const machine& target, device_id id, device_channel way) {
  const link_direction& usual = way == own_h2d ? target.h2d : target.d2h;
  const device_variant own = target.devices.empty() ? device_variant{} : target.devices[id];
  const double rate = (way == own_h2d ? own.h2d : own.d2h).value_or(usual.alone).bytes_per_second;
  return {rate, rate * usual.rate_duplex({}).bytes_per_second / usual.alone.bytes_per_second};
}

/// Calls `visit` with the number of each channel of a shared link on the route, and with that channel.
void for_each_shared_channel(const machine& target, route way, bool is_peer_copy, const auto& visit) {
  std::size_t first = channels_of_a_device * target.device_count();
  for (const shared_link& link : target.links) {
    const bool leaves = way.from && link.serves(*way.from);
    const bool enters = way.to && link.serves(*way.to);
    const bool is_crossed = !is_peer_copy || (link.carries_peer_copies && leaves != enters);
    const int up = is_crossed && leaves ? 1 : 0;
    const int down = is_crossed && enters ? 1 : 0;
    const auto cross = [&](link_channel part, std::optional<bandwidth> rate, int times) {
      for (; rate && times > 0; --times) visit(first + part, channel{rate->bytes_per_second});
    };
    cross(shared_h2d, link.h2d, down);
    cross(shared_d2h, link.d2h, up);
    cross(shared_both, link.both, up + down);
    first += channels_of_a_link;
  }
}

/// The same for all channels on the route, beginning with those of its ends.
void for_each_channel(const machine& target, route way, const auto& visit) {
  const bool is_peer_copy = way.from && way.to && target.peer;
  const auto on_device = [&](device_id id, device_channel part) {
    visit(channels_of_a_device * (is_peer_copy ? id : target.card_of(id)) + part,
          is_peer_copy ? channel{target.peer->rate.bytes_per_second} : own_channel(target, id, part));
  };
  if (way.from) on_device(*way.from, is_peer_copy ? peer_out : own_d2h);
  if (way.to) on_device(*way.to, is_peer_copy ? peer_in : own_h2d);
  for_each_shared_channel(target, way, is_peer_copy, visit);
}

}  // namespace

std::optional<route> route_of(const machine& target, const command& what, device_id on) {
  if (what.kind == command_kind::h2d) return route{what.peer, on};
  if (what.kind == command_kind::d2h) return route{on, std::nullopt};
  const auto receiver = what.peer.value_or(static_cast<device_id>((on + 1U) % target.device_count()));
  return what.sends.count > 0 && receiver != on ? std::optional(route{on, receiver}) : std::nullopt;
}

bandwidth rate_of(const machine& target, route way) {
  double least = HUGE_VAL;
  std::size_t last = SIZE_MAX;
  for_each_channel(target, way, [&](std::size_t id, const channel& each) {
    least = std::min(least, std::exchange(last, id) == id ? each.rate / 2 : each.rate);
  });
  return {least};
}

std::string name_of_channel(const machine& target, channel_id id) {
  constexpr std::array directions{"h2d", "d2h", "in", "out"};
  const std::size_t of_devices = channels_of_a_device * target.device_count();
  if (id < of_devices) {
    const std::size_t part = id % channels_of_a_device;
    if (target.is_one_card && part < peer_in) return fmt::format("the card's link, {}", directions.at(part));
    return fmt::format("the {}link of device {}, {}", part < peer_in ? "" : "peer ",
                       id / channels_of_a_device, directions.at(part));
  }
  const std::size_t part = (id - of_devices) % channels_of_a_link;
  return fmt::format("{}, {}", target.links.at((id - of_devices) / channels_of_a_link).name,
                     part == shared_both ? "both directions" : directions.at(part));
}

route_table::route_table(const machine& target)
    : devices_(target.device_count()),
      is_one_card_(target.is_one_card),
      channels_(channels_of_a_device * devices_ + channels_of_a_link * target.links.size()),
      routes_((2 + devices_) * devices_) {
  const auto add = [&](route way) {
    const std::size_t first = crossed_.size();
    for_each_channel(target, way, [&](std::size_t id, const channel& each) {
      crossed_.push_back(static_cast<channel_id>(id));
      channels_[id] = each;
    });
    routes_[id_of(way)] = {way, detail::rate_of(target, way).bytes_per_second, first,
                           crossed_.size() - first};
  };
  for (const device_id id : device_ids(devices_)) {
    add({std::nullopt, id});
    add({id, std::nullopt});
    for (const device_id other : device_ids(devices_)) {
      if (other != id) add({id, other});
    }
  }
}

}  // namespace dovetail::detail
