#include "dovetail/model/machine.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "dovetail/model/errors.hpp"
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
  const auto scale = [&](duration time) {
    return std::chrono::round<std::chrono::nanoseconds>(from_us(to_us(time) * factor));
  };
  detail::for_each_parameter(result, [&]<typename Value>(std::string_view /*key*/, Value& value,
                                                         detail::parameter_rules rules = {}) {
    if constexpr (std::is_same_v<Value, duration>) {
      if (rules.is_call_time) value = scale(value);
    }
  });
  if (graph) result.graph = scale(*graph);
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

}  // namespace dovetail
