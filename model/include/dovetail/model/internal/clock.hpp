#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "dovetail/model/internal/routes.hpp"

namespace dovetail::detail {

using clock_tag = std::uint64_t;

/// Bytes on their way over a route.
struct transfer {
  clock_tag name = 0;
  route_id way = 0;
  duration alone{};  ///< Above 0.
  /// On a plain machine, the part of its speed that it keeps while bytes move the other way. On any other,
  /// the part of its route's rate that it takes when it is alone.
  double weight = 1;
};

/// A kernel's work on device memory. All that runs slows alike when it asks for more than there is.
struct traffic {
  clock_tag name = 0;
  duration alone{};   ///< Above 0.
  double demand = 1;  ///< The part of the memory's bandwidth that it draws at full speed.
  device_id device = 0;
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

  /// On a plain machine, its route must be idle.
  virtual void start_transfer(const transfer& work) = 0;
  virtual void start_traffic(const traffic& work) = 0;

  /// From now on, transfers to and from the host take `factor` times as long.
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

/// What a clock must know of a machine.
struct clock_resources {
  double copy_draw = 0;  ///< The part of a device's memory bandwidth that each transfer to or from it takes.
  /// Null for a plain machine, whose two routes carry one transfer each. Otherwise all transfers share the
  /// channels on their routes, max-min fairly.
  std::shared_ptr<const route_table> routes;
};

/// Makes a clock at time 0.
using clock_source = std::function<std::unique_ptr<simulation_clock>(const clock_resources&)>;

}  // namespace dovetail::detail
