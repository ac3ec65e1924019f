#include "dovetail/model/costs.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/core.h>

#include "dovetail/model/internal/buffers.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/real_kernels.hpp"
#include "dovetail/model/internal/routes.hpp"
#include "dovetail/model/internal/task_graph.hpp"
#include "dovetail/model/internal/text.hpp"
#include "files/machine_parameters.hpp"

namespace dovetail {
namespace {

using detail::value_error;

/// The size at which a copy takes its time alone, or comes nearest to that.
double bytes_for(const command& what, const machine& target) {
  const auto bytes_after = [&](duration latency, bandwidth rate) {
    return to_us(what.time - latency) / 1e6 * rate.bytes_per_second;
  };
  if (!is_copy(what.kind)) return bytes_after(duration{}, target.device_bandwidth);
  const link_direction& link = link_for(target, what.kind);
  if (what.pageable) {
    const bandwidth pageable = link.pageable.value_or(link.alone);
    const double held = bytes_after(link.latency, pageable);
    if (held > static_cast<double>(link.staged_up_to.count)) return held;
    // It is buffered first, and copied afterwards.
    return bytes_after(link.latency, {1 / (1 / pageable.bytes_per_second + 1 / link.alone.bytes_per_second)});
  }
  const double small = bytes_after(link.latency_of({.bytes = {1}}), link.alone);
  return std::max(bytes_after(link.latency, link.alone),
                  std::min(small, static_cast<double>(link.small_up_to.count)));
}

void give_size(command& what, const machine& target) {
  if (what.bytes.count == 0) {
    const double bytes = bytes_for(what, target);
    if (bytes > static_cast<double>(detail::max_size.count)) {
      throw value_error(fmt::format("a copy of {} is larger than 1 PB", detail::pretty(what.time)));
    }
    what.bytes.count = static_cast<std::uint64_t>(std::llround(std::max(1.0, bytes)));  // CUDA skips 0 bytes.
  }
  what.time = {};
  if (what.pieces > what.bytes.count) throw value_error("a copy has more pieces than bytes");
  if (what.pieces > 0 && what.pageable) throw value_error("a batched copy cannot be pageable");
}

/// All of a machine's fixed costs together, which is more than any one command pays.
duration all_fixed_costs(machine target) {
  duration sum{};
  const auto add = [&]<typename Value>(std::string_view /*key*/, const Value& value,
                                       detail::parameter_rules /*rules*/ = {}) {
    if constexpr (std::is_convertible_v<Value, std::optional<duration>>)
      sum += std::optional<duration>(value).value_or(duration{});
  };
  detail::for_each_parameter(target, add);
  detail::for_each_parameter(target.host, add);
  for (link_direction* link : {&target.h2d, &target.d2h}) detail::for_each_parameter(*link, add);
  for (engine& unit : target.engines) detail::for_each_parameter(unit, add);
  return sum;
}

bandwidth slowest_rate(const command& what, const machine& target) {
  if (what.kind == command_kind::kernel) return traffic_rate(target, what.share);
  if (!is_copy(what.kind)) return target.device_bandwidth;
  const link_direction& link = link_for(target, what.kind);
  return std::min(link.rate_duplex(what), what.pageable ? link.pageable.value_or(link.alone) : link.alone);
}

/// No schedule spends more time on the command, which is how overflow is ruled out before any simulation.
double worst_seconds(const command& what, const machine& target, duration fixed) {
  const auto overhead =
      static_cast<double>(what.pieces == 0 ? 0 : link_for(target, what.kind).piece_overhead.count);
  const double sending = static_cast<double>(what.sends.count) / target.d2h.alone.bytes_per_second;
  const double bytes = static_cast<double>(what.bytes.count) + what.pieces * overhead;
  const double moving = bytes == 0 ? 0 : bytes / slowest_rate(what, target).bytes_per_second;
  return (to_us(what.time + what.call) + to_us(fixed) * (1 + what.pieces)) / 1e6 + moving + sending;
}

/// By buffer: the longest that a fetch and a write-back take, which is the most that one access brings about.
std::vector<double> round_trip_seconds(const std::vector<buffer>& buffers, const machine& target,
                                       duration fixed) {
  std::vector<double> times(buffers.size());
  for (std::size_t at = 0; at < buffers.size(); ++at) {
    for (const command_kind way : {command_kind::h2d, command_kind::d2h})
      times[at] += worst_seconds({.kind = way, .pageable = buffers[at].pageable, .bytes = buffers[at].size},
                                 target, fixed);
  }
  return times;
}

/// Leaves one edge for each pair of tasks, sorted by their receivers, each of which runs after its sender.
void order_by_data(workload& work) {
  std::ranges::sort(work.data, {}, [](const data_edge& edge) { return std::pair(edge.to, edge.from); });
  std::vector<data_edge> edges;
  for (const data_edge& edge : work.data) {
    if (std::max(edge.from, edge.to) >= work.tasks.size())
      throw input_error(
          fmt::format("{}: data comes from or goes to a task that does not exist", work.origin));
    if (!edges.empty() && edges.back().to == edge.to && edges.back().from == edge.from) {
      edges.back().bytes += edge.bytes;
      continue;
    }
    edges.push_back(edge);
    work.tasks[edge.to].after.push_back(edge.from);
  }
  for (std::size_t at = 0; at < edges.size(); ++at) {
    if (at > 0 && edges[at - 1].to == edges[at].to) continue;
    std::vector<task_id>& after = work.tasks[edges[at].to].after;
    std::ranges::sort(after);
    after.erase(std::unique(after.begin(), after.end()), after.end());
  }
  work.data = std::move(edges);
}

void check_graph(const task& work) {
  for (const command& what : work.commands) {
    if (!runs_on_gpu(what.kind) || what.kind == command_kind::wait)
      throw value_error(
          fmt::format("a graph holds only copies, kernels and memsets, and no {}", name_of(what.kind)));
    if (what.pageable || what.pieces > 0)
      throw value_error("a graph cannot hold a pageable or a batched copy");
  }
}

void check_device(std::optional<device_id> id, const machine& target, std::string_view how) {
  if (!id || *id < target.device_count()) return;
  throw value_error(fmt::format(
      "it {} device {}, but machine {} has {}", how, *id, detail::quote(target.name),
      target.device_count() == 1 ? "only device 0"
                                 : fmt::format("the devices 0 to {}", target.device_count() - 1)));
}

void check_receiver(const command& what, const task& sender, const machine& target) {
  check_device(what.peer, target, "sends to");
  if (what.kind == command_kind::kernel && what.peer && sender.device.value_or(*what.peer) == what.peer)
    throw value_error(
        fmt::format(R"(it sends to device {}, so it needs a "device" other than that)", *what.peer));
}

/// Gives the most by which a device's speed or a shared link can stretch a time.
double worst_slowdown(const machine& target) {
  if (target.is_plain()) return 1;
  const detail::route_table routes(target);
  const double usual = std::max(target.h2d.alone, target.d2h.alone).bytes_per_second;
  double most = 1;
  for (const detail::channel& each : routes.channels())
    most = std::max(most, each.rate > 0 ? 2 * usual / each.rate : 1);
  for (const device_variant& each : target.devices) most = std::max(most, 1 / each.speed);
  return most;
}

/// A priority belongs to a stream, and so to all tasks that name it. Where one task names its thread, those
/// that do not have thread 0.
void settle_streams_and_threads(workload& work) {
  std::set<stream_id> urgent_streams;
  bool has_threads = false;
  for (const task& each : work.tasks) {
    if (each.urgent && each.stream == default_stream)
      throw input_error(place_of(work, each) +
                        ": the default stream cannot be urgent; give the task another");
    if (each.urgent && each.stream) urgent_streams.insert(*each.stream);
    has_threads |= each.thread.has_value();
  }
  if (urgent_streams.empty() && !has_threads) return;
  for (task& each : work.tasks) {
    each.urgent |= each.stream && urgent_streams.contains(*each.stream);
    if (has_threads) each.thread = each.thread.value_or(0);
  }
}

}  // namespace

workload resolve(workload work, const machine& target) {
  const duration fixed = all_fixed_costs(target);
  double seconds = 0;
  double bytes = 0;
  for (const data_edge& edge : work.data) {
    seconds += std::max(worst_seconds({.kind = command_kind::h2d, .bytes = edge.bytes}, target, fixed),
                        worst_seconds({.kind = command_kind::d2h, .bytes = edge.bytes}, target, fixed));
    bytes += static_cast<double>(edge.bytes.count);
  }
  const double slowdown = worst_slowdown(target);
  for (const buffer& each : work.buffers) {
    try {
      check_device(each.device, target, "starts on");
    } catch (const value_error& error) {
      throw input_error(fmt::format("{}: buffer {}: {}", detail::printable(work.origin),
                                    detail::quote(each.name), error.what()));
    }
  }
  settle_streams_and_threads(work);
  order_by_data(work);
  detail::order_by_buffers(work);
  const std::vector<double> round_trips = round_trip_seconds(work.buffers, target, fixed);
  for (task& each : work.tasks) {
    try {
      if (each.use) {
        each.commands = detail::commands_for(*each.use, target);
        each.cpu_time = detail::cpu_command_for(*each.use, target, 1, false).time;
      }
      if (each.is_graph) check_graph(each);
      check_device(each.device, target, "is pinned to");
      for (command& what : each.commands) {
        check_receiver(what, each, target);
        if (moves_bytes(what.kind)) give_size(what, target);
        seconds += worst_seconds(what, target, fixed);
        bytes += static_cast<double>(what.bytes.count);
      }
      for (const buffer_access& access : each.accesses) {
        seconds += round_trips[access.buffer];
        bytes += static_cast<double>(work.buffers[access.buffer].size.count);
      }
      seconds += to_us(each.cpu_time.value_or(duration{})) / 1e6;
      bytes += static_cast<double>(each.memory.value_or(byte_count{}).count);
      static_cast<void>(detail::from_seconds(seconds * slowdown));
      if (bytes > 1e18) throw value_error("the workload holds more than 1000 PB, which is the limit");
      if (each.waits.size() > 1) std::ranges::sort(each.waits);
    } catch (const value_error& error) {
      throw input_error(fmt::format("{}: {}", place_of(work, each), error.what()));
    }
  }
  detail::check_task_graph(work);
  return work;
}

}  // namespace dovetail
