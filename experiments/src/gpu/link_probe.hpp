#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "dovetail/experiments/testbed.hpp"

namespace dovetail::experiments {

/// The schedule of a probe: these tasks in this order, issued ahead on lanes.
[[nodiscard]] schedule on_lanes(std::vector<task> tasks);

/// The machine that probes run on. It has no limit on memory.
[[nodiscard]] machine first_device_of(const machine& target);

/// Short tasks, whose calls show the host's speed.
[[nodiscard]] std::vector<task> call_probe_tasks();

/// Takes a run whose last tasks were those. Gives `host.probe_call`, times how much longer their calls took
/// than these costs say.
[[nodiscard]] duration call_time_in(const timeline& run, const host_costs& host);

/// How long each direction took for the probe's copies, alone and with the other running too.
struct link_reading {
  duration h2d_alone{};
  duration d2h_alone{};
  duration h2d_together{};
  duration d2h_together{};
  duration call{};  ///< The host's time for a call, as `call_time_in` gives it.
};

/// A short, fixed set of copies. A link that is shared with other machines drifts from moment to moment, so
/// its rates are read afresh around every measurement.
class link_probe {
public:
  link_probe(testbed& gpu, const machine& target);

  /// Medians over this many rounds.
  [[nodiscard]] link_reading read(std::size_t rounds) const;

private:
  std::unique_ptr<program> up_;
  std::unique_ptr<program> down_;
  std::unique_ptr<program> both_;
  std::unique_ptr<program> calls_;
  host_costs host_;
};

[[nodiscard]] link_reading median_reading(std::span<const link_reading> readings);

/// The host on which a call of the probe takes that long; unchanged if either that or `host.probe_call` is 0.
[[nodiscard]] host_costs refreshed(const host_costs& host, duration call);

/// The machine with the four rates, and the speed of host, at which it would give that reading.
[[nodiscard]] machine refreshed(machine target, const link_reading& reading);

/// The machine with these orders of queues, on the engines that they fit. An empty one makes it unknown.
[[nodiscard]] machine with_queue_orders(machine target, const queue_orders& orders);

/// The largest change among the link's times.
[[nodiscard]] double drift_percent(const link_reading& before, const link_reading& after);

}  // namespace dovetail::experiments
