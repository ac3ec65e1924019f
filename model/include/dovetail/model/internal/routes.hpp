#pragma once

// The ways that bytes take between a machine's memories, and the channels that they share on those ways. A
// channel is anything with a rate: one direction of a link, or the sum of both.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dovetail/model/machine.hpp"

namespace dovetail::detail {

/// An end that is unset is the host.
struct route {
  std::optional<device_id> from;
  std::optional<device_id> to;
};

/// The way that a command's bytes take if it runs on that device. There is none if it moves nothing over a
/// link.
[[nodiscard]] std::optional<route> route_of(const machine& target, const command& what, device_id on);

/// The rate of a flow that has its route to itself.
[[nodiscard]] bandwidth rate_of(const machine& target, route way);

/// A position among a `route_table`'s routes. The way to device 0 is 0, and the way back is 1.
using route_id = std::uint16_t;
using channel_id = std::uint16_t;

inline constexpr std::size_t max_shared_links = 128;
inline constexpr std::size_t max_channels = 4 * max_devices + 3 * max_shared_links;

struct channel {
  double rate = 0;  ///< In bytes a second, or 0 if the machine has no such limit.
  /// Only for a direction of a device's own link: its rate while bytes move the other way.
  std::optional<double> duplex_rate;
};

/// The other direction of a device's own link.
[[nodiscard]] inline channel_id opposite_of(channel_id id) { return id ^ 1U; }

/// Such as `switch, h2d` or `the link of device 2, d2h`.
[[nodiscard]] std::string name_of_channel(const machine& target, channel_id id);

/// All routes of a machine, looked up once.
class route_table {
public:
  explicit route_table(const machine& target);

  [[nodiscard]] std::size_t devices() const { return devices_; }
  [[nodiscard]] device_id card_of(device_id id) const { return is_one_card_ ? 0 : id; }
  [[nodiscard]] std::span<const channel> channels() const { return channels_; }

  [[nodiscard]] route_id id_of(route way) const {
    if (way.from && way.to) return static_cast<route_id>((2 + *way.from) * devices_ + *way.to);
    return static_cast<route_id>(way.to ? 2 * *way.to : 2 * way.from.value_or(0) + 1);
  }
  [[nodiscard]] route ends_of(route_id id) const { return routes_[id].ends; }
  [[nodiscard]] double rate_of(route_id id) const { return routes_[id].rate; }

  /// A route that crosses a channel twice lists it twice.
  [[nodiscard]] std::span<const channel_id> channels_of(route_id id) const {
    return std::span(crossed_).subspan(routes_[id].first, routes_[id].count);
  }

private:
  struct listed_route {
    route ends;
    double rate = 0;
    std::size_t first = 0;  ///< Its channels among `crossed_`.
    std::size_t count = 0;
  };

  std::size_t devices_;
  bool is_one_card_;
  std::vector<channel> channels_;
  std::vector<listed_route> routes_;
  std::vector<channel_id> crossed_;
};

}  // namespace dovetail::detail
