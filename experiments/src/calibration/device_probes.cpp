// How a testbed's devices differ, which of them share a link, and how fast they copy to each other.

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/experiments/measurement.hpp"
#include "dovetail/model/costs.hpp"
#include "experiments/src/calibration/probe.hpp"

namespace dovetail::experiments {
namespace {

using device_group = std::vector<std::uint32_t>;

constexpr std::size_t device_repeats = 7;
constexpr double alike = 0.9;  // Rates drift by less than this factor.

bandwidth in_round_figures(double rate) { return {std::stod(fmt::format("{:.4g}", rate))}; }

duration median_makespan(testbed& gpu, const machine& target, schedule planned) {
  return detail::median(
      collect(time_runs(*gpu.load(std::move(planned), target), device_repeats), &timeline::makespan));
}

/// Bytes a second in all, when these devices copy in these directions at once: as measured, and as the
/// machine has it.
struct joint_rates {
  double measured = 0;
  double predicted = 0;

  [[nodiscard]] bool is_limited() const { return measured < alike * predicted; }
};

joint_rates copy_together(testbed& gpu, const machine& target, const device_group& devices,
                          std::initializer_list<command_kind> directions) {
  constexpr byte_count size = mebibytes(64);
  std::vector<task> tasks;
  for (const std::uint32_t id : devices) {
    for (const command_kind kind : directions)
      tasks.push_back({.commands = {{.kind = kind, .bytes = size}}, .device = static_cast<device_id>(id)});
  }
  const auto bytes = static_cast<double>(tasks.size() * size.count);
  const schedule planned = on_lanes(std::move(tasks));
  return {1e6 * bytes / to_us(median_makespan(gpu, target, planned)),
          1e6 * bytes / to_us(predict(planned, target).makespan)};
}

void fit_variants(testbed& gpu, machine& target) {
  const auto kernel_us = [&](device_id id) {
    const command kernel{.time = std::chrono::milliseconds{3}};
    return to_us(median_makespan(gpu, target, on_lanes({{.commands = {kernel}, .device = id}})));
  };
  const double first_us = kernel_us(0);
  for (const device_id id : device_ids(target.device_count()).subspan(1)) {
    const double speed = std::round(100 * first_us / kernel_us(id)) / 100;
    if (std::abs(speed - 1) > 0.03) target.devices[id].speed = speed;
    for (const auto& [kind, link] : directions_of(target)) {
      const double ratio = copy_together(gpu, target, {id}, {kind}).measured /
                           copy_together(gpu, target, {0}, {kind}).measured;
      if (std::min(ratio, 1 / ratio) >= alike) continue;
      (kind == command_kind::h2d ? target.devices[id].h2d : target.devices[id].d2h) =
          in_round_figures(ratio * link->alone.bytes_per_second);
    }
  }
}

/// A device joins the first group with whose first member it cannot copy at the full rate.
std::vector<device_group> groups_that_share(testbed& gpu, const machine& target) {
  std::vector<device_group> groups;
  for (std::uint32_t id = 0; id < target.device_count(); ++id) {
    const auto shared = std::ranges::find_if(groups, [&](const device_group& each) {
      const joint_rates pair = copy_together(gpu, target, {each.front(), id}, {command_kind::h2d});
      return pair.measured < 0.8 * pair.predicted;
    });
    (shared == groups.end() ? groups.emplace_back() : *shared).push_back(id);
  }
  return groups;
}

/// Adds a link with each limit that the machine's links so far do not explain, when those of its devices that
/// are `probed` copy at once.
void add_link(testbed& gpu, machine& target, std::string name, const device_group& devices,
              const device_group& probed) {
  target.links.push_back({.name = std::move(name), .devices = devices});
  const auto limit_on = [&](std::initializer_list<command_kind> directions) {
    const joint_rates rates = copy_together(gpu, target, probed, directions);
    return rates.is_limited() ? std::optional(in_round_figures(rates.measured)) : std::nullopt;
  };
  shared_link& link = target.links.back();
  link.h2d = limit_on({command_kind::h2d});
  link.d2h = limit_on({command_kind::d2h});
  link.both = limit_on({command_kind::h2d, command_kind::d2h});
  if (!link.h2d && !link.d2h && !link.both) target.links.pop_back();
}

/// The second device fetches buffers that the first has written. The writing takes so long that the host has
/// issued every copy by its end.
schedule peer_copies(const machine& target, buffer_id count, byte_count size) {
  workload work{
      .origin = "the calibration probe",
      .tasks = {{.name = "writer", .commands = {{.time = std::chrono::milliseconds{1}}}, .device = 0}}};
  task reader{.name = "reader", .commands = {{}}, .device = 1};
  for (buffer_id id = 0; id < count; ++id) {
    work.buffers.push_back({.name = fmt::format("b{}", id), .size = size, .is_scratch = true});
    work.tasks.front().accesses.push_back({id, access_mode::write});
    reader.accesses.push_back({id});
  }
  work.tasks.push_back(std::move(reader));
  return plan_under("reorder:method=none", resolve(std::move(work), target), target);
}

/// The rate is from how much longer large copies take than small ones, and the latency from what further
/// small copies take beyond that.
void fit_peer_link(testbed& gpu, machine& target) {
  constexpr buffer_id few = 4;
  constexpr buffer_id many = 16;
  constexpr byte_count small = mebibytes(4);
  constexpr byte_count large = mebibytes(256);
  peer_link& peer = target.peer.emplace(target.h2d.alone);
  const auto measured_us = [&](buffer_id count, byte_count size) {
    return to_us(median_makespan(gpu, target, peer_copies(target, count, size)));
  };
  const double few_us = measured_us(few, small);
  peer.rate = in_round_figures(
      fitted_rate((measured_us(few, large) - few_us) / static_cast<double>(few * (large - small).count)));
  const auto predicted_us = [&](buffer_id count) {
    return to_us(predict(peer_copies(target, count, small), target).makespan);
  };
  const double unexplained_us = measured_us(many, small) - few_us - (predicted_us(many) - predicted_us(few));
  peer.latency = fitted_time(unexplained_us / (many - few));
}

}  // namespace

void fit_devices(testbed& gpu, machine& target) {
  const gpu_identity card = gpu.identity();
  target = with_devices(std::move(target), card.devices);
  if (!card.is_in_parts) fit_variants(gpu, target);
  const std::vector<device_group> groups = groups_that_share(gpu, target);
  target.is_one_card = card.is_in_parts && groups.size() == 1;
  if (!target.is_one_card) {
    for (const device_group& each : groups) {
      if (each.size() > 1)
        add_link(gpu, target, fmt::format("switch {}", target.links.size() + 1), each, each);
    }
    // One device of each group fills that group's link, and all of those end together.
    const device_group firsts = collect(groups, [](const device_group& each) { return each.front(); });
    if (groups.size() > 1) add_link(gpu, target, "host", {}, firsts);
  }
  if (card.has_peer_access) fit_peer_link(gpu, target);
}

}  // namespace dovetail::experiments
