#pragma once

// Every parameter of a machine, with its key in a file, in the order in which it is saved. The reader, the
// writer, `resolve` and `host_costs::scaled` all work from these lists. A new parameter needs its member in
// machine.hpp, a line here, and the code that uses it. A member's type decides how it is read and written.

#include <string_view>

#include "dovetail/model/machine.hpp"

namespace dovetail::detail {

struct parameter_rules {
  double least = 0;  ///< The range of a plain number.
  double most = 0;
  bool is_required = false;
  bool is_saved = true;       ///< An optional member is also left out while it is unset.
  bool is_call_time = false;  ///< It changes with the speed of the host.
};

/// Saves a parameter only where it is not zero, false or empty.
template <typename Value>
parameter_rules saved_if_set(const Value& value) {
  return {.is_saved = value != Value{}};
}

// Each of these calls `visit(key, member, rules)`, or `visit(key, member)` where the usual rules hold.

void for_each_parameter(link_direction& link, auto&& visit) {
  visit("bandwidth", link.alone);
  visit("duplex_bandwidth", link.duplex);
  visit("pageable_bandwidth", link.pageable);
  visit("latency", link.latency);
  visit("small_up_to", link.small_up_to, saved_if_set(link.small_up_to));
  visit("small_latency", link.small_latency, saved_if_set(link.small_up_to));
  visit("staged_up_to", link.staged_up_to, saved_if_set(link.staged_up_to));
  visit("pageable_call", link.pageable_call, saved_if_set(link.pageable_call));
  visit("row_overheads", link.row_overheads, saved_if_set(link.row_overheads));
  visit("piece_call", link.piece_call, saved_if_set(link.piece_call));
  visit("small_piece_call", link.small_piece_call, saved_if_set(link.small_piece_call));
  visit("piece_overhead", link.piece_overhead, saved_if_set(link.piece_overhead));
}

void for_each_parameter(engine& unit, auto&& visit) {
  visit("name", unit.name, {.is_required = true});
  visit("runs", unit.runs, {.is_required = true});
  visit("slots", unit.slots, {.least = 1, .most = 4'096, .is_saved = unit.slots != 1});
  visit("most_at_once", unit.most_at_once, {.least = 1, .most = 1e6});
  visit("queues", unit.queues, {.most = 64, .is_saved = unit.queues != 0});
  visit("takes_turns", unit.takes_turns, saved_if_set(unit.takes_turns));
  visit("queue_order", unit.queue_order, {.most = 63, .is_saved = !unit.queue_order.empty()});
  visit("runs_waves", unit.runs_waves, saved_if_set(unit.runs_waves));
  visit("gap", unit.gap);
  visit("wait_gap", unit.wait_gap);
  visit("switch_gap", unit.switch_gap);
  visit("handoff", unit.handoff);
  visit("stream_handoff", unit.stream_handoff);
  visit("peer_handoff", unit.peer_handoff, saved_if_set(unit.peer_handoff));
  visit("busy_gap", unit.busy_gap, saved_if_set(unit.busy_gap));
  visit("busy_handoff", unit.busy_handoff, saved_if_set(unit.busy_handoff));
  visit("start", unit.start);
  visit("busy_start", unit.busy_start, saved_if_set(unit.busy_start));
  visit("bare_gap", unit.bare_gap);
  visit("graph_gap", unit.graph_gap, saved_if_set(unit.graph_gap));
  visit("graph_handoff", unit.graph_handoff);
  visit("graph_entry", unit.graph_entry, saved_if_set(unit.graph_entry));
}

void for_each_parameter(host_costs& host, auto&& visit) {
  constexpr parameter_rules call{.is_call_time = true};
  const auto call_if_set = [](duration time) {
    return parameter_rules{.is_saved = time != duration{}, .is_call_time = true};
  };
  visit("launch", host.launch, call);
  visit("copy", host.copy, call);
  visit("wait", host.wait, call);
  visit("engine_change", host.engine_change, call);
  visit("default_stream", host.default_stream, call);
  visit("first_call", host.first_call, call);
  visit("sync", host.sync, call);
  visit("reaction", host.reaction);
  visit("poll", host.poll, call);
  visit("probe_call", host.probe_call, call);
  visit("record", host.record, call_if_set(host.record));
  visit("graph", host.graph);
  visit("thread_contention", host.thread_contention, {.most = 8, .is_saved = host.thread_contention != 0});
  visit("thread_resume", host.thread_resume, call_if_set(host.thread_resume));
  visit("cpu_call", host.cpu_call, call_if_set(host.cpu_call));
}

void for_each_parameter(noise_levels& noise, auto&& visit) {
  constexpr parameter_rules deviation{.most = 0.5};
  visit("link", noise.link, deviation);
  visit("host", noise.host, deviation);
  visit("kernel", noise.kernel, deviation);
  visit("cpu", noise.cpu, deviation);
}

void for_each_parameter(kernel_cost& cost, auto&& visit) {
  const auto rate = [](double inherited) {
    return parameter_rules{.least = 1, .most = 1e18, .is_required = inherited == 0};
  };
  constexpr parameter_rules slowdown{.least = 1, .most = 8};
  visit("gpu_fixed", cost.gpu_fixed);
  visit("gpu_per_second", cost.gpu_per_second, rate(cost.gpu_per_second));
  visit("cpu_fixed", cost.cpu_fixed);
  visit("cpu_per_second", cost.cpu_per_second, rate(cost.cpu_per_second));
  visit("all_cpu_per_second", cost.all_cpu_per_second, rate(cost.all_cpu_per_second));
  visit("cpu_slowdown", cost.cpu_slowdown, slowdown);
  visit("all_cpu_slowdown", cost.all_cpu_slowdown, slowdown);
  visit("copy_slowdown", cost.copy_slowdown, slowdown);
  visit("ragged_slowdown", cost.ragged_slowdown,
        {.least = 1, .most = 8, .is_saved = cost.ragged_slowdown != 1});
  visit("ragged_rows", cost.ragged_rows, {.least = 0, .most = 10'000, .is_saved = cost.ragged_rows != 0});
}

void for_each_parameter(device_variant& own, auto&& visit) {
  visit("speed", own.speed, {.least = 1e-3, .most = 1e3, .is_saved = own.speed != 1});
  visit("memory", own.memory, saved_if_set(own.memory));
  visit("h2d", own.h2d);
  visit("d2h", own.d2h);
}

void for_each_parameter(shared_link& link, auto&& visit) {
  visit("name", link.name);
  visit("devices", link.devices, {.most = 1e6, .is_saved = !link.devices.empty()});
  visit("h2d", link.h2d);
  visit("d2h", link.d2h);
  visit("both", link.both);
  visit("peer_copies", link.carries_peer_copies, saved_if_set(link.carries_peer_copies));
}

void for_each_parameter(peer_link& link, auto&& visit) {
  visit("bandwidth", link.rate, {.is_required = link.rate == bandwidth{}});
  visit("latency", link.latency, saved_if_set(link.latency));
}

void for_each_parameter(machine& target, auto&& visit) {
  visit("name", target.name);
  visit("description", target.description);
  visit("h2d", target.h2d);
  visit("d2h", target.d2h);
  visit("device_bandwidth", target.device_bandwidth);
  visit("memory_bandwidth", target.memory_bandwidth);
  visit("saturating_share", target.saturating_share, {.least = 1e-6, .most = 1});
  visit("memory_contention", target.memory_contention, {.most = 0.25});
  visit("shortest_kernel", target.shortest_kernel);
  visit("multiprocessors", target.multiprocessors, {.most = 100'000});
  visit("memory", target.memory);
  visit("host", target.host);
  visit("noise", target.noise);
  visit("engines", target.engines);
  visit("kernels", target.kernels);
  visit("devices", target.devices, {.is_saved = !target.devices.empty()});
  visit("links", target.links, {.is_saved = !target.links.empty()});
  visit("peer", target.peer);
  visit("one_card", target.is_one_card, saved_if_set(target.is_one_card));
}

}  // namespace dovetail::detail
