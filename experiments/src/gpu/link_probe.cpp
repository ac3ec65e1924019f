#include "experiments/src/gpu/link_probe.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "dovetail/analysis/comparison.hpp"
#include "dovetail/analysis/internal/statistics.hpp"

namespace dovetail::experiments {
namespace {

// Long enough to reach the sustained rates, and short beside the tens of milliseconds in which those drift.
constexpr int copies = 6;
constexpr byte_count copy_size = mebibytes(16);
constexpr std::size_t probe_tasks = 12;
constexpr std::array times_read{&link_reading::h2d_alone, &link_reading::d2h_alone,
                                &link_reading::h2d_together, &link_reading::d2h_together};

std::unique_ptr<program> load_probe(testbed& gpu, const machine& target, std::vector<task> tasks) {
  return gpu.load(on_lanes(std::move(tasks)), first_device_of(target));
}

std::vector<task> copies_in_turn(std::initializer_list<command_kind> directions) {
  std::vector<task> tasks;
  for (int count = 0; count < copies; ++count) {
    for (const command_kind kind : directions)
      tasks.push_back({.commands = {{.kind = kind, .bytes = copy_size}}});
  }
  return tasks;
}

/// The time that all copies of one direction took. The first, which the host's stalls fall on, counts as the
/// quicker of the next two.
duration span_of(const timeline& run, command_kind kind) {
  std::vector<duration> ends;
  for (const timeline_entry& entry : run.entries) {
    if (entry.kind == kind) ends.push_back(entry.end);
  }
  return ends.back() - ends[0] + std::min(ends[1] - ends[0], ends[2] - ends[1]);
}

bandwidth in_whole_megabytes(double bytes_per_second) {
  return {1e6 * std::max(1.0, std::round(bytes_per_second / 1e6))};
}

/// The part of a span in which bytes were moving.
double moving_seconds(const machine& target, command_kind kind, duration span, bool is_together) {
  const engine& unit = target.engines[engine_for(target, kind)];
  const duration fixed =
      copies * (link_for(target, kind).latency + unit.gap + (is_together ? unit.busy_gap : duration{}));
  return to_us(std::max(span - fixed, span / 2)) / 1e6;
}

}  // namespace

schedule on_lanes(std::vector<task> tasks) {
  for (task_id id = 0; id < tasks.size(); ++id) {
    tasks[id].name = fmt::format("probe{}", id);
    tasks[id].source = id;
  }
  return {{"the calibration probe", std::move(tasks)}, {"lanes", [] { return std::make_unique<policy>(); }}};
}

machine first_device_of(const machine& target) { return with_devices(without_memory_limit(target), 1); }

std::vector<task> call_probe_tasks() {
  constexpr byte_count size = kibibytes(64);
  const task each{.commands = {{.kind = command_kind::h2d, .bytes = size},
                               {},
                               {.kind = command_kind::d2h, .bytes = size}}};
  return {probe_tasks, each};
}

duration call_time_in(const timeline& run, const host_costs& host) {
  const duration expected = 2 * (host.copy + host.wait) + host.launch + 3 * host.record;
  if (expected == duration{}) return {};
  std::vector<duration> starts;
  for (const timeline_entry& entry : run.entries) {
    if (entry.ref.index == 0 && entry.ref.task + probe_tasks >= run.tasks.size())
      starts.push_back(entry.issued);
  }
  std::vector<duration> lengths;
  for (std::size_t at = 1; at < starts.size(); ++at) lengths.push_back(starts[at] - starts[at - 1]);
  return from_us(to_us(host.probe_call) * to_us(detail::median(lengths)) / to_us(expected));
}

link_probe::link_probe(testbed& gpu, const machine& target)
    : up_(load_probe(gpu, target, copies_in_turn({command_kind::h2d}))),
      down_(load_probe(gpu, target, copies_in_turn({command_kind::d2h}))),
      both_(load_probe(gpu, target, copies_in_turn({command_kind::h2d, command_kind::d2h}))),
      calls_(load_probe(gpu, target, call_probe_tasks())),
      host_(target.host) {
  both_->time();  // A warm-up.
}

link_reading link_probe::read(std::size_t rounds) const {
  std::vector<link_reading> readings(rounds);
  for (link_reading& each : readings) {
    each.h2d_alone = span_of(up_->time(), command_kind::h2d);
    each.d2h_alone = span_of(down_->time(), command_kind::d2h);
    const timeline together = both_->time();
    each.h2d_together = span_of(together, command_kind::h2d);
    each.d2h_together = span_of(together, command_kind::d2h);
    each.call = call_time_in(calls_->time(), host_);
  }
  return median_reading(readings);
}

link_reading median_reading(std::span<const link_reading> readings) {
  link_reading typical;
  std::vector<duration> values(readings.size());
  const auto take_median = [&](duration link_reading::* time) {
    std::ranges::transform(readings, values.begin(), time);
    typical.*time = detail::median(values);
  };
  std::ranges::for_each(times_read, take_median);
  take_median(&link_reading::call);
  return typical;
}

host_costs refreshed(const host_costs& host, duration call) {
  if (host.probe_call == duration{} || call <= duration{}) return host;
  return host.scaled(to_us(call) / to_us(host.probe_call));
}

machine refreshed(machine target, const link_reading& reading) {
  const auto bytes = static_cast<double>(copies * copy_size.count);
  const double up = moving_seconds(target, command_kind::h2d, reading.h2d_together, true);
  const double down = moving_seconds(target, command_kind::d2h, reading.d2h_together, true);
  const bool has_duplex = engine_for(target, command_kind::h2d) != engine_for(target, command_kind::d2h);
  const auto set_rates = [&](link_direction& link, double alone, double together) {
    link.alone = in_whole_megabytes(bytes / alone);
    // The direction that ends last has the link to itself once the other is done.
    const double shared = std::min(up, down);
    const double rate = (bytes - (together - shared) * link.alone.bytes_per_second) / shared;
    const bandwidth duplex =
        std::min(link.alone, in_whole_megabytes(std::max(rate, link.alone.bytes_per_second / 100)));
    link.duplex = has_duplex ? std::optional(duplex) : std::nullopt;
  };
  set_rates(target.h2d, moving_seconds(target, command_kind::h2d, reading.h2d_alone, false), up);
  set_rates(target.d2h, moving_seconds(target, command_kind::d2h, reading.d2h_alone, false), down);
  target.host = refreshed(target.host, reading.call);
  return target;
}

machine with_queue_orders(machine target, const queue_orders& orders) {
  for (const auto& [kind, order] :
       {std::pair{command_kind::h2d, &orders.h2d}, {command_kind::d2h, &orders.d2h}}) {
    engine& unit = target.engines[engine_for(target, kind)];
    const bool fits = unit.takes_turns && unit.runs.size() == 1 && unit.queues == order->size();
    unit.queue_order = fits ? *order : std::vector<std::uint32_t>{};
  }
  return target;
}

double drift_percent(const link_reading& before, const link_reading& after) {
  double most = 0;
  for (const auto time : times_read) {
    most = std::max(most, std::abs(error_percent(after.*time, before.*time)));
  }
  return most;
}

}  // namespace dovetail::experiments
