#include "dovetail/scheduler/detail/placement.hpp"

#include <algorithm>
#include <tuple>

#include "dovetail/scheduler/internal/pieces.hpp"

namespace dovetail::detail {

duration time_on(const machine& target, const task& work, device_id id) {
  duration sum{};
  for (const command& each : work.commands) sum += time_alone(target, each, id);
  return sum;
}

duration time_between(const machine& target, byte_count bytes, std::optional<device_id> from,
                      std::optional<device_id> to) {
  if (from == to) return {};
  if (from && to && target.peer)
    return time_alone(target, {.kind = command_kind::h2d, .bytes = bytes, .peer = from}, *to);
  return (from ? time_alone(target, {.kind = command_kind::d2h, .bytes = bytes}, *from) : duration{}) +
         (to ? time_alone(target, {.kind = command_kind::h2d, .bytes = bytes}, *to) : duration{});
}

device_id device_balance::add(const task& work) {
  if (!uses_gpu(work)) return work.device.value_or(0);
  const auto end_on = [&](device_id id) {
    return std::max(busy_until_[id], work.arrival) + time_on(*machine_, work, id);
  };
  device_id best = work.device.value_or(0);
  duration best_end = end_on(best);
  const byte_count needed = memory_of(work);
  bool fits = fits_on(*machine_, needed, best);
  for (device_id id = 1; !work.device && !(work.stream && fits) && id < busy_until_.size(); ++id) {
    if (!fits_on(*machine_, needed, id) || (fits && busy_until_[id] >= best_end)) continue;
    if (const duration end = end_on(id); end < best_end || !fits)
      std::tie(best, best_end, fits) = std::tuple(id, end, true);
  }
  busy_until_[best] = best_end;
  return best;
}

}  // namespace dovetail::detail
