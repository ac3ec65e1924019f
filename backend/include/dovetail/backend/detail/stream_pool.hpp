#pragma once

#include <array>
#include <vector>

#include "dovetail/backend/detail/driver.hpp"
#include "dovetail/backend/internal/worker_pool.hpp"
#include "dovetail/model/command.hpp"

namespace dovetail::detail {

/// Streams, events and threads that outlast a run, since making one takes far longer than many a command.
class stream_pool {
public:
  /// A driver for each device. They must outlive it.
  explicit stream_pool(std::span<driver* const> drivers) {
    for (driver* each : drivers) devices_.push_back({each});
  }
  explicit stream_pool(driver& calls) : stream_pool(std::array{&calls}) {}

  [[nodiscard]] std::size_t devices() const { return devices_.size(); }
  [[nodiscard]] driver& calls(device_id on = 0) const { return *devices_[on].calls; }

  [[nodiscard]] stream_ref stream(stream_id number, device_id on = 0) {
    device_pool& own = devices_[on];
    if (number == default_stream) return own.calls->legacy_stream();
    // Streams take the driver's eight hardware queues in the order in which they are made, so the lowest
    // numbers are made first. Then lanes never share a queue, whatever ran before.
    constexpr std::size_t hardware_queues = 8;
    while (own.streams.size() < hardware_queues) own.streams.push_back(own_stream(*own.calls));
    std::vector<owned_stream>& all = is_urgent(number) ? own.urgent_streams : own.streams;
    const auto at = static_cast<std::size_t>(number_of_stream(number));
    if (at >= all.size()) all.resize(at + 1);
    if (!all[at])
      all[at] = {is_urgent(number) ? own.calls->create_urgent_stream() : own.calls->create_stream(),
                 {own.calls}};
    return all[at].get();
  }

  [[nodiscard]] owned_event take_event(bool is_timed, device_id on = 0) {
    std::vector<owned_event>& spare = devices_[on].events[is_timed ? 1 : 0];
    if (spare.empty()) return own_event(calls(on), is_timed);
    owned_event event = std::move(spare.back());
    spare.pop_back();
    return event;
  }
  void give_back(owned_event event, bool is_timed, device_id on = 0) {
    devices_[on].events[is_timed ? 1 : 0].push_back(std::move(event));
  }
  [[nodiscard]] worker_pool& workers() { return workers_; }
  [[nodiscard]] worker_pool& issuers() { return issuers_; }

private:
  struct device_pool {
    driver* calls = nullptr;
    std::vector<owned_stream> streams;
    std::vector<owned_stream> urgent_streams;
    std::array<std::vector<owned_event>, 2> events;
  };

  std::vector<device_pool> devices_;
  worker_pool workers_;
  worker_pool issuers_;  // For a workload whose tasks name their threads.
};

}  // namespace dovetail::detail
