#include "device_pool.hpp"

#include <algorithm>
#include <cmath>

#include "dovetail/model/internal/routes.hpp"

namespace dovetail::detail {
namespace {

route host_route(command_kind direction, device_id id) {
  return direction == command_kind::h2d ? route{std::nullopt, id} : route{id, std::nullopt};
}

double limit_of(const shared_link& link, std::optional<command_kind> direction) {
  const auto rate = [](std::optional<bandwidth> given) { return given ? given->bytes_per_second : HUGE_VAL; };
  const double down = direction != command_kind::d2h ? rate(link.h2d) : 0;
  const double up = direction != command_kind::h2d ? rate(link.d2h) : 0;
  return std::min(rate(link.both), down + up);
}

}  // namespace

double top_speed(const machine& target) {
  double most = 1;
  for (const device_variant& each : target.devices) most = std::max(most, each.speed);
  return most;
}

machine best_device(const machine& target) {
  machine best = target;
  best.devices.clear();
  best.links.clear();
  best.memory = total_memory(target);
  for (const auto& [direction, link] :
       {std::pair{command_kind::h2d, &best.h2d}, {command_kind::d2h, &best.d2h}}) {
    bandwidth fastest;
    for (const device_id id : device_ids(target.device_count()))
      fastest = std::max(fastest, rate_of(target, host_route(direction, id)));
    link->alone = fastest;
    link->duplex.reset();
    if (link->pageable) link->pageable = std::min(*link->pageable, fastest);
  }
  const double speed = top_speed(target);
  best.memory_bandwidth = {traffic_rate(target, 1).bytes_per_second * speed};
  best.device_bandwidth.bytes_per_second *= speed;
  best.shortest_kernel = from_us(to_us(best.shortest_kernel) / speed);
  for (auto& [name, cost] : best.kernels) cost.gpu_per_second *= speed;
  return best;
}

workload at_speed(workload work, double speed) {
  for (task& each : work.tasks) {
    for (command& what : each.commands) {
      if (what.kind == command_kind::kernel) what.time = from_us(to_us(what.time) / speed);
    }
  }
  return work;
}

/// Devices begin in groups of one. From the narrowest link to the widest, the groups that lie behind a link
/// join, if that is their limit.
bandwidth joint_rate(const machine& target, std::optional<command_kind> direction) {
  struct group {
    std::vector<device_id> devices;
    double rate = 0;
  };
  std::vector<group> groups;
  for (const device_id id : device_ids(target.device_count())) {
    groups.push_back({{id}});
    for (const command_kind way : {command_kind::h2d, command_kind::d2h})
      groups.back().rate +=
          direction.value_or(way) == way ? rate_of(target, host_route(way, id)).bytes_per_second : 0;
  }
  std::vector<shared_link> links = target.links;
  std::ranges::stable_sort(links, {}, [](const shared_link& link) {
    return link.devices.empty() ? max_devices : link.devices.size();
  });
  for (const shared_link& link : links) {
    const auto behind = std::ranges::partition(groups, [&](const group& each) {
      return !std::ranges::all_of(each.devices, [&](device_id id) { return link.serves(id); });
    });
    group joined;
    for (const group& each : behind) {
      joined.devices.insert(joined.devices.end(), each.devices.begin(), each.devices.end());
      joined.rate += each.rate;
    }
    if (joined.rate <= limit_of(link, direction)) continue;
    groups.erase(behind.begin(), behind.end());
    groups.push_back({std::move(joined.devices), limit_of(link, direction)});
  }
  bandwidth sum;
  for (const group& each : groups) sum.bytes_per_second += each.rate;
  if (!target.is_one_card) return sum;
  return std::min(sum, {(direction != command_kind::d2h ? target.h2d.alone.bytes_per_second : 0) +
                        (direction != command_kind::h2d ? target.d2h.alone.bytes_per_second : 0)});
}

double least_moving_us(const machine& target, bytes_each_way all, std::span<const routed_bytes> fixed) {
  double seconds = std::max({all[0] / joint_rate(target, command_kind::h2d).bytes_per_second,
                             all[1] / joint_rate(target, command_kind::d2h).bytes_per_second,
                             (all[0] + all[1]) / joint_rate(target, std::nullopt).bytes_per_second});
  const route_table routes(target);
  std::vector<double> crossing(routes.channels().size());
  for (const auto& [way, bytes] : fixed) {
    for (const channel_id each : routes.channels_of(routes.id_of(way))) {
      crossing[each] += static_cast<double>(bytes.count);
      seconds = std::max(seconds, crossing[each] / routes.channels()[each].rate);
    }
  }
  return 1e6 * seconds;
}

}  // namespace dovetail::detail
