#include <algorithm>
#include <string>

#include <fmt/core.h>

#include "dovetail/experiments/calibration.hpp"
#include "experiments/src/calibration/pace_probes.hpp"
#include "experiments/src/calibration/probe.hpp"
#include "experiments/src/gpu/link_probe.hpp"

namespace dovetail::experiments {
namespace {

/// The card's engines, with no costs yet.
machine outline_of(const gpu_identity& card) {
  using enum command_kind;
  constexpr bandwidth placeholder{1e10};
  machine outline{
      .name = card.name,
      .description = fmt::format(
          "Calibrated on {}{} (driver {})",
          card.devices == 1 ? "" : fmt::format("{} {} ", card.devices, card.is_in_parts ? "parts of" : "x"),
          card.name, card.driver),
      .h2d = {placeholder},
      .d2h = {placeholder},
      .device_bandwidth = placeholder,
      .multiprocessors = card.multiprocessors};
  const engine compute{.name = "compute", .runs = {kernel, memset, d2d}};
  const engine workers{.name = "cpu", .runs = {cpu}, .slots = card.cpu_threads};
  if (card.copies_both_ways) {
    outline.engines = {{.name = "h2d", .runs = {h2d}}, compute, {.name = "d2h", .runs = {d2h}}, workers};
  } else {
    outline.engines = {{.name = "copy", .runs = {h2d, d2h}}, compute, workers};
  }
  return outline;
}

void fit_link(testbed& gpu, machine& target) {
  const link_probe probe(gpu, target);
  std::vector<link_reading> readings(301);
  std::ranges::generate(readings, [&] { return probe.read(1); });
  const machine current = refreshed(target, median_reading(readings));
  std::tie(target.h2d, target.d2h) = std::tie(current.h2d, current.d2h);
  target.noise.link = noise_in(collect(readings, &link_reading::h2d_together));
}

/// No probe is good for more than four digits, and the file is for people too.
void round_rates(machine& target) {
  const auto round = [](double& rate) { rate = std::stod(fmt::format("{:.4g}", rate)); };
  for (link_direction* link : {&target.h2d, &target.d2h}) {
    round(link->alone.bytes_per_second);
    if (link->duplex) round(link->duplex->bytes_per_second);
    if (link->pageable) round(link->pageable->bytes_per_second);
  }
  round(target.device_bandwidth.bytes_per_second);
  round(target.memory_bandwidth.value().bytes_per_second);
  round(target.saturating_share);
  if (target.memory_contention) round(*target.memory_contention);
  for (double* level : {&target.noise.link, &target.noise.host, &target.noise.kernel, &target.noise.cpu})
    round(*level);
  for (auto& [name, cost] : target.kernels) {
    for (double* rate : {&cost.gpu_per_second, &cost.cpu_per_second, &cost.all_cpu_per_second,
                         &cost.cpu_slowdown, &cost.all_cpu_slowdown, &cost.copy_slowdown})
      round(*rate);
  }
}

}  // namespace

machine calibrate(testbed& gpu, const step_callback& on_step) {
  const step_callback announce = on_step ? on_step : [](std::string_view) {};
  const gpu_identity card = gpu.identity();
  machine target = outline_of(card);
  announce("the pace of short commands");
  const pace_timings pace = time_pace(gpu, target);
  announce("copies");
  fit_copies(gpu, target);
  fit_pageable_copies(gpu, target);
  announce("kernels");
  fit_compute(gpu, target, pace);
  fit_memory_traffic(gpu, target);
  announce("host calls and events");
  fit_calls_and_handoffs(gpu, target);
  fit_reaction(gpu, target);
  announce("queues, small copies and memory contention");
  fit_small_copies(gpu, target);
  fit_queues(gpu, target);
  fit_memory_contention(gpu, target);
  fit_pace(pace, target);
  announce("threads and batched copies");
  fit_threads(gpu, target);
  fit_cpu_call(gpu, target);
  fit_batched_copies(gpu, target);
  fit_real_kernels(gpu, target, announce);
  announce("both directions at once");
  fit_link(gpu, target);
  fit_kernels_at_once(gpu, target);  // Last, since its many streams would slow each later sync.
  if (card.devices > 1) {
    announce("the other devices, and the links that they share");
    fit_devices(gpu, target);
  }
  target.memory = card.memory;
  round_rates(target);
  return target;
}

}  // namespace dovetail::experiments
