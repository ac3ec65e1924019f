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
  [[nodiscard]] stream_ref stream(stream_id number);
  [[nodiscard]] owned_event take_event(bool is_timed);
  void give_back(owned_event event, bool is_timed) { events_[is_timed ? 1 : 0].push_back(std::move(event)); }
  [[nodiscard]] worker_pool& workers() { return workers_; }

private:
  driver* driver_;
  std::vector<owned_stream> streams_;
  std::array<std::vector<owned_event>, 2> events_;
  worker_pool workers_;
};

}  // namespace dovetail::detail
