#include "dovetail/scheduler/detail/placement.hpp"

#include <algorithm>
#include <tuple>

#include <fmt/core.h>

#include "dovetail/model/internal/text.hpp"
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

std::string owner_of_memory(const machine& target, std::optional<device_id> id) {
  std::string whole = "machine " + quote(target.name);
  if (target.device_count() == 1) return whole;
  return id ? fmt::format("device {} of {}", *id, whole) : "the largest device of " + whole;
}

void device_balance::forecast_links(const task& work) {
  std::array<byte_count, 2> bytes{};
  for (const command& each : work.commands) {
    if (is_copy(each.kind) && !each.peer) bytes.at(each.kind == command_kind::h2d ? 0 : 1) += each.bytes;
  }
  for (std::size_t at = 0; link_backlog & backlog : links_) {
    const shared_link& link = machine_->links[at++];
    for (std::size_t way = 0; std::optional<bandwidth> rate : {link.h2d, link.d2h}) {
      if (!rate) rate = link.both;
      backlog.with_task.at(way) =
          rate && bytes.at(way).count > 0
              ? std::max(backlog.busy_until.at(way), work.arrival) + rate->time_for(bytes.at(way))
              : duration{};
      ++way;
    }
  }
}

std::pair<duration, duration> device_balance::ends_on(const task& work, device_id id) const {
  const duration own = std::max(busy_until_[id], work.arrival) + time_on(*machine_, work, id);
  duration last = own;
  for (std::size_t at = 0; at < links_.size(); ++at) {
    if (machine_->links[at].serves(id)) last = std::max(last, std::ranges::max(links_[at].with_task));
  }
  return {last, own};
}

device_id device_balance::add(const task& work) {
  if (!uses_gpu(work)) return work.device.value_or(0);
  forecast_links(work);
  device_id best = work.device.value_or(0);
  std::pair best_ends = ends_on(work, best);
  const byte_count needed = memory_of(work);
  bool fits = fits_on(*machine_, needed, best);
  for (device_id id = 1; !work.device && !(work.stream && fits) && id < busy_until_.size(); ++id) {
    if (!fits_on(*machine_, needed, id) || (fits && busy_until_[id] >= best_ends.first)) continue;
    if (const std::pair ends = ends_on(work, id); ends < best_ends || !fits)
      std::tie(best, best_ends, fits) = std::tuple(id, ends, true);
  }
  busy_until_[best] = best_ends.second;
  for (std::size_t at = 0; link_backlog & backlog : links_) {
    if (!machine_->links[at++].serves(best)) continue;
    std::ranges::transform(backlog.busy_until, backlog.with_task, backlog.busy_until.begin(),
                           std::ranges::max);
  }
  return best;
}

}  // namespace dovetail::detail
