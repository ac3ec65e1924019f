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
  /// The driver must outlive it.
  explicit stream_pool(driver& calls) : driver_(&calls) {}

  [[nodiscard]] driver& calls() const { return *driver_; }

  [[nodiscard]] stream_ref stream(stream_id number) {
    if (number == default_stream) return driver_->legacy_stream();
    // Streams take the driver's eight hardware queues in the order in which they are made, so the lowest
    // numbers are made first. Then lanes never share a queue, whatever ran before.
    constexpr std::size_t hardware_queues = 8;
    while (streams_.size() < hardware_queues) streams_.push_back(own_stream(*driver_));
    std::vector<owned_stream>& all = is_urgent(number) ? urgent_streams_ : streams_;
    const auto at = static_cast<std::size_t>(number_of_stream(number));
    if (at >= all.size()) all.resize(at + 1);
    if (!all[at])
      all[at] = {is_urgent(number) ? driver_->create_urgent_stream() : driver_->create_stream(), {driver_}};
    return all[at].get();
  }

  [[nodiscard]] owned_event take_event(bool is_timed) {
    std::vector<owned_event>& spare = events_[is_timed ? 1 : 0];
    if (spare.empty()) return own_event(*driver_, is_timed);
    owned_event event = std::move(spare.back());
    spare.pop_back();
    return event;
  }
  void give_back(owned_event event, bool is_timed) { events_[is_timed ? 1 : 0].push_back(std::move(event)); }
  [[nodiscard]] worker_pool& workers() { return workers_; }
  [[nodiscard]] worker_pool& issuers() { return issuers_; }

private:
  driver* driver_;
  std::vector<owned_stream> streams_;
  std::vector<owned_stream> urgent_streams_;
  std::array<std::vector<owned_event>, 2> events_;
  worker_pool workers_;
  worker_pool issuers_;  // For a workload whose tasks name their threads.
};

}  // namespace dovetail::detail
