#include "dovetail/model/machine.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/routes.hpp"
#include "dovetail/model/internal/text.hpp"
#include "files/machine_parameters.hpp"

namespace dovetail {

byte_count link_direction::load_of(const command& copy) const {
  if (copy.rows == 0 || row_overheads.empty())
    return copy.bytes + byte_count{copy.pieces * piece_overhead.count};
  const byte_count width{copy.bytes.count / copy.rows};
  const auto wider = row_overheads.lower_bound(width);
  if (wider == row_overheads.begin()) return copy.bytes + byte_count{copy.rows * wider->second.count};
  const auto& [narrow, overhead] = *std::prev(wider);
  if (wider == row_overheads.end()) return copy.bytes + byte_count{copy.rows * overhead.count};
  const double between =
      static_cast<double>((width - narrow).count) / static_cast<double>((wider->first - narrow).count);
  const double each =
      std::lerp(static_cast<double>(overhead.count), static_cast<double>(wider->second.count), between);
  return copy.bytes + byte_count{static_cast<std::uint64_t>(each * copy.rows)};
}

duration link_direction::staging_time(const command& copy) const {
  return pageable_call + (holds_host(copy) ? duration{} : pageable.value_or(alone).time_for(copy.bytes));
}

host_costs host_costs::scaled(double factor) const {
  host_costs result = *this;
  detail::for_each_parameter(result, [&]<typename Value>(std::string_view /*key*/, Value& value,
                                                         detail::parameter_rules rules = {}) {
    if constexpr (std::is_same_v<Value, duration>) {
      if (rules.is_call_time) value = detail::scaled_time(value, factor);
    }
  });
  if (graph) result.graph = detail::scaled_time(*graph, factor);
  return result;
}

engine_id engine_for(const machine& target, command_kind kind) {
  if (kind == command_kind::wait) kind = command_kind::kernel;
  const auto found = std::ranges::find_if(target.engines, [&](const engine& each) {
    return std::ranges::find(each.runs, kind) != each.runs.end();
  });
  if (found == target.engines.end() && !runs_on_host(kind)) {
    throw input_error(
        fmt::format("machine {}: no engine runs {}", detail::quote(target.name), name_of(kind)));
  }
  return static_cast<engine_id>(found - target.engines.begin());
}

std::uint32_t cpu_threads(const machine& target) {
  return target.engines[engine_for(target, command_kind::cpu)].slots;
}

const link_direction& link_for(const machine& target, command_kind copy) {
  return copy == command_kind::h2d ? target.h2d : target.d2h;
}

bandwidth traffic_rate(const machine& target, double share) {
  const double whole = target.memory_bandwidth ? target.memory_bandwidth->bytes_per_second
                                               : 2 * target.device_bandwidth.bytes_per_second;
  return {whole * std::min(1.0, effective_share(target, share) / target.saturating_share)};
}

double effective_share(const machine& target, double share) {
  return target.multiprocessors == 0 ? share : std::max(share, 1.0 / target.multiprocessors);
}

double memory_demand(const machine& target, const command& what) {
  if (what.kind != command_kind::kernel) return 1;
  const bandwidth whole = traffic_rate(target, 1);
  if (what.memory_bound) return traffic_rate(target, what.share).bytes_per_second / whole.bytes_per_second;
  if (what.bytes.count == 0) return 0;
  return to_us(whole.time_for(what.bytes)) / to_us(std::max(time_alone(target, what), duration{1}));
}

duration time_alone(const machine& target, const command& what) {
  if (what.kind == command_kind::kernel) {
    const duration time = std::max(what.time, target.shortest_kernel);
    return what.bytes.count == 0 ? time
                                 : std::max(time, traffic_rate(target, what.share).time_for(what.bytes));
  }
  if (!moves_bytes(what.kind)) return what.time;
  if (!is_copy(what.kind)) return target.device_bandwidth.time_for(what.bytes);
  const link_direction& link = link_for(target, what.kind);
  return link.latency_of(what) + link.rate_alone(what).time_for(link.load_of(what));
}

duration time_alone(const machine& target, const command& what, device_id on) {
  if (target.is_plain()) return time_alone(target, what);
  const std::optional<detail::route> way = detail::route_of(target, what, on);
  const bandwidth rate = way ? detail::rate_of(target, *way) : bandwidth{};
  if (is_copy(what.kind)) {
    if (what.peer) return target.peer.value().latency + rate.time_for(what.bytes);
    const link_direction& link = link_for(target, what.kind);
    const bandwidth own = link.holds_host(what) ? std::min(rate, link.pageable.value_or(rate)) : rate;
    return link.latency_of(what) + own.time_for(link.load_of(what));
  }
  duration time = time_alone(target, what);
  if (runs_on_gpu(what.kind) && !target.devices.empty() && target.devices[on].speed != 1)
    time = from_us(to_us(time) / target.devices[on].speed);
  return way ? std::max(time, rate.time_for(what.sends)) : time;
}

machine with_devices(machine target, std::size_t count) {
  if (count == 0 || count > max_devices)
    throw input_error(fmt::format("a machine has from 1 to {} devices, not {}", max_devices, count));
  target.devices.resize(count, target.devices.empty() ? device_variant{} : target.devices.back());
  const auto is_gone = [&](std::uint32_t id) { return id >= count; };
  std::erase_if(target.links, [&](const shared_link& link) {
    return !link.devices.empty() && std::ranges::all_of(link.devices, is_gone);
  });
  for (shared_link& link : target.links) std::erase_if(link.devices, is_gone);
  if (count == 1 && target.devices.front() == device_variant{}) target.devices.clear();
  return target;
}

machine in_parts(machine card, std::size_t count) {
  card = with_devices(std::move(card), count);
  if (count == 1) return card;
  card.is_one_card = true;
  const auto parts = static_cast<std::uint32_t>(count);
  if (card.multiprocessors > 0) card.multiprocessors = std::max(1U, card.multiprocessors / parts);
  if (card.memory) card.memory->count /= parts;
  card.saturating_share = std::min(1.0, card.saturating_share * parts);
  card.peer = {card.device_bandwidth, card.shortest_kernel};
  for (auto& [name, cost] : card.kernels) cost.gpu_per_second /= parts;
  return card;
}

std::optional<byte_count> largest_memory(const machine& target) {
  byte_count most;
  for (const device_id id : device_ids(target.device_count())) {
    const std::optional<byte_count> own = target.memory_on(id);
    if (!own) return std::nullopt;
    most = std::max(most, *own);
  }
  return most;
}

machine without_memory_limit(machine target) {
  target.memory.reset();
  for (device_variant& each : target.devices) each.memory.reset();
  return target;
}

std::optional<byte_count> total_memory(const machine& target) {
  if (!largest_memory(target)) return std::nullopt;
  byte_count sum;
  for (const device_id id : device_ids(target.device_count())) sum += target.memory_on(id).value();
  return sum;
}

}  // namespace dovetail
