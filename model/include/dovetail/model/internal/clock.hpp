#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "dovetail/model/units.hpp"

namespace dovetail::detail {

using clock_tag = std::uint64_t;

/// A position among the links of a `machine_graph`. The clocks know two: the way to the device, and back.
using link_id = std::uint8_t;

/// Bytes on their way over a link.
struct transfer {
  clock_tag name = 0;
  link_id link = 0;
  duration alone{};         ///< Above 0.
  double duplex_speed = 1;  ///< The part of its speed that it keeps while bytes move the other way.
};

/// A kernel's work on device memory. All that runs slows alike when it asks for more than there is.
struct traffic {
  clock_tag name = 0;
  duration alone{};   ///< Above 0.
  double demand = 1;  ///< The part of the memory's bandwidth that it draws at full speed.
};

/// Work that was slowed ends on the next whole picosecond. The slack keeps a round result round.
inline duration whole_ticks(double picoseconds) {
  constexpr double slack = 1e-3;
  const auto below = static_cast<std::int64_t>(picoseconds - slack);  // Much quicker than std::ceil.
  return duration{static_cast<double>(below) < picoseconds - slack ? below + 1 : below};
}

/// Time, and the resources whose users slow each other. It knows none of CUDA's rules.
class simulation_clock {
public:
  virtual ~simulation_clock() = default;

  [[nodiscard]] virtual duration now() const = 0;

  /// Not before `now()`.
  virtual void set_timer(duration when, clock_tag name) = 0;

  /// Its link must be idle.
  virtual void start_transfer(const transfer& work) = 0;
  virtual void start_traffic(const traffic& work) = 0;

  /// From now on, transfers take `factor` times as long.
  virtual void slow_link(double factor) = 0;

  /// Moves to the next moment at which something ends, and gives all that end then, in any order.
  /// If there is none up to `limit`, it returns false, and has moved no further than that.
  virtual bool advance(duration limit, std::vector<clock_tag>& ended) = 0;

protected:
  simulation_clock() = default;
  simulation_clock(const simulation_clock&) = default;
  simulation_clock(simulation_clock&&) = default;
  simulation_clock& operator=(const simulation_clock&) = default;
  simulation_clock& operator=(simulation_clock&&) = default;
};

/// Makes a clock at time 0, on which each transfer takes `copy_draw` of the memory's bandwidth.
using clock_source = std::function<std::unique_ptr<simulation_clock>(double copy_draw)>;

}  // namespace dovetail::detail
