#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "dovetail/model/internal/clock.hpp"

namespace dovetail::detail {

/// Counts the transfers on a machine's channels, and gives the limits that follow. Each clock shares those
/// out in its own way.
class channel_use {
public:
  /// They must have routes.
  explicit channel_use(clock_resources given)
      : given_(std::move(given)), on_channel_(routes().channels().size()), on_device_(routes().devices()) {}

  [[nodiscard]] const route_table& routes() const { return *given_.routes; }

  /// `change` is 1 as a transfer starts, and -1 as it ends.
  void change_count(route_id way, int change) {
    for (const channel_id id : routes().channels_of(way)) on_channel_[id] += change;
    const route ends = routes().ends_of(way);
    if (ends.from) on_device_[routes().card_of(*ends.from)] += change;
    if (ends.to) on_device_[routes().card_of(*ends.to)] += change;
  }

  void slow_link(double factor) { host_speed_ = 1 / factor; }

  [[nodiscard]] int transfers_on(channel_id id) const { return on_channel_[id]; }

  /// In bytes a second, as are the next two.
  [[nodiscard]] double capacity_of(channel_id id) const {
    const channel& own = routes().channels()[id];
    if (!own.duplex_rate) return own.rate;
    return host_speed_ * (on_channel_[opposite_of(id)] > 0 ? *own.duplex_rate : own.rate);
  }

  /// At which it takes its time `alone`.
  [[nodiscard]] double full_rate_of(const transfer& work) const {
    return work.weight * routes().rate_of(work.way);
  }

  /// However much room its channels have.
  [[nodiscard]] double most_rate_of(const transfer& work) const {
    const route ends = routes().ends_of(work.way);
    return full_rate_of(work) * (ends.from && ends.to ? 1 : host_speed_);
  }

  /// The part of a device's memory bandwidth that transfers leave to its kernels.
  [[nodiscard]] double memory_supply(device_id id) const {
    constexpr double least = 0.05;  // Dozens of peers may read from one device.
    return std::max(least, 1 - on_device_[id] * given_.copy_draw);
  }

private:
  clock_resources given_;
  std::vector<int> on_channel_;
  std::vector<int> on_device_;
  double host_speed_ = 1;
};

}  // namespace dovetail::detail
