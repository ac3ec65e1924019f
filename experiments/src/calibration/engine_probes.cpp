// Tracing stretches what it watches, so totals come from untraced runs: from when the host, which is polling,
// sees each command end. Traces only say how a total divides between a command and the pause before it.

#include <algorithm>
#include <array>
#include <map>

#include "dovetail/analysis/internal/robust_fit.hpp"
#include "dovetail/analysis/internal/statistics.hpp"
#include "experiments/src/calibration/pace_probes.hpp"
#include "experiments/src/calibration/probe.hpp"

namespace dovetail::experiments {
namespace {

using detail::median;
using detail::robust_fit;
using detail::sample;
using namespace std::chrono_literals;

constexpr std::size_t repeats = 31;
constexpr command short_kernel{.kind = command_kind::kernel, .time = 20us};
constexpr command short_h2d{.kind = command_kind::h2d, .bytes = kibibytes(128)};
constexpr command short_d2h{.kind = command_kind::d2h, .bytes = kibibytes(128)};

/// A chain that starts behind a long kernel, so that the host has issued all of it before any of it runs.
/// Its first two entries, the kernel and what waits for that, are no samples.
std::unique_ptr<program> load_queued(testbed& gpu, const machine& target, const std::vector<command>& pattern,
                                     int rounds) {
  task chain{.commands = {{.kind = command_kind::kernel, .time = 2ms}}};
  for (int round = 0; round < rounds; ++round)
    chain.commands.insert(chain.commands.end(), pattern.begin(), pattern.end());
  return gpu.load(on_lanes({chain}), target);
}

template <typename Visit>
void for_each_step(const std::vector<timeline>& runs, Visit visit) {
  for (const timeline& run : runs) {
    for (std::size_t at = 2; at < run.entries.size(); ++at) visit(run.entries[at - 1], run.entries[at]);
  }
}

double traced_gap_us(program& probe) {
  std::vector<double> gaps;
  for_each_step(probe.trace(3),
                [&](const auto& last, const auto& next) { gaps.push_back(to_us(next.start - last.end)); });
  return median(gaps);
}

engine& engine_of(machine& target, command_kind kind) { return target.engines[engine_for(target, kind)]; }

/// Fixed time and time per byte, from one end to the next. The sizes take turns in one queue, so that drift
/// in the link cannot pass for an effect of size.
std::vector<double> fit_periods(testbed& gpu, const machine& target, command_kind kind,
                                std::initializer_list<byte_count> sizes) {
  const auto pattern = collect(sizes, [&](byte_count size) { return command{.kind = kind, .bytes = size}; });
  std::vector<sample> samples;
  for_each_step(time_runs(*load_queued(gpu, target, pattern, 12), repeats),
                [&](const auto& last, const auto& next) {
                  const auto bytes = static_cast<double>(next.bytes.count);
                  samples.push_back({{1, bytes}, to_us(next.end - last.end), bytes + 2e5});
                });
  return robust_fit(samples);
}

/// A long `host` command lets many kernels end unseen, and then the host takes note of them all.
double poll_us(testbed& gpu, const machine& target) {
  constexpr std::size_t count = 48;
  const task kernels{.commands = std::vector(count, command{.kind = command_kind::kernel})};
  const task pause{.commands = {{.kind = command_kind::host, .time = 500us}}};
  return median(
      collect(time_runs(*gpu.load(on_lanes({kernels, pause}), target), repeats),
              [](const timeline& run) { return to_us(run.makespan - run.entries.back().end) / count; }));
}

}  // namespace

void fit_copies(testbed& gpu, machine& target) {
  for (const auto& [kind, link] : directions_of(target)) {
    const auto line = fit_periods(
        gpu, target, kind, {kibibytes(128), kibibytes(256), kibibytes(512), mebibytes(1), mebibytes(2)});
    const command copy{.kind = kind, .bytes = short_h2d.bytes};
    const duration gap = fitted_time(std::min(line[0], traced_gap_us(*load_queued(gpu, target, {copy}, 24))));
    engine_of(target, kind).gap = gap;
    link->latency = fitted_time(line[0] - to_us(gap));
    link->alone = {fitted_rate(line[1])};
  }
}

void fit_compute(testbed& gpu, machine& target, const pace_timings& pace) {
  engine& compute = engine_of(target, command_kind::kernel);
  // An empty kernel has no work that could be sized to make up for a wrong gap.
  std::vector<double> lengths;
  for_each_step(load_queued(gpu, target, {{.kind = command_kind::kernel}}, 24)->trace(3),
                [&](const auto& /*last*/, const auto& next) { lengths.push_back(to_us(next.length())); });
  compute.bare_gap = fitted_time(to_us(pace.empty_kernel_period) - median(lengths));
  compute.gap = fitted_time(to_us(*compute.bare_gap + pace.watched_kernel_period - pace.short_kernel_period));
  target.device_bandwidth = {
      fitted_rate(fit_periods(gpu, target, command_kind::d2d, {mebibytes(128), mebibytes(256)})[1])};
}

void fit_memory_traffic(testbed& gpu, machine& target) {
  const auto rate_at = [&](double share, byte_count traffic) {
    std::vector<double> lengths;
    const task reader{.commands = {{.kind = command_kind::kernel, .share = share, .bytes = traffic}}};
    for (const timeline& run : gpu.load(on_lanes({reader}), target)->trace(9))
      lengths.push_back(to_us(run.entries.at(0).length()));
    return fitted_rate(median(lengths) / static_cast<double>(traffic.count));
  };
  const std::uint32_t all = std::max(1U, target.multiprocessors);
  const double whole = rate_at(1, mebibytes(std::uint64_t{16} * all));
  target.memory_bandwidth = {whole};
  target.saturating_share = std::min(1.0, whole / all / rate_at(1.0 / all, mebibytes(32)));
}

void fit_calls_and_handoffs(testbed& gpu, machine& target) {
  // Every pair of neighbours occurs: on one lane, which needs no event, and across lanes, which does.
  const std::vector<command> pattern{short_h2d, short_h2d,    short_kernel, short_kernel, short_d2h,
                                     short_d2h, short_kernel, short_h2d,    short_d2h};
  const std::vector<timeline> runs = time_runs(*load_queued(gpu, target, pattern, 8), repeats);

  std::vector<sample> calls;
  for (const timeline& run : runs) {
    for (std::size_t at = 2; at + 1 < run.entries.size(); ++at) {
      const timeline_entry& call = run.entries[at];
      const double is_launch = call.kind == command_kind::kernel ? 1 : 0;
      const double waits = call.stream != run.entries[at - 1].stream ? 1 : 0;
      calls.push_back({{is_launch, 1 - is_launch, waits}, to_us(run.entries[at + 1].issued - call.issued)});
    }
  }
  const std::vector<double> costs = robust_fit(calls);
  target.host = {
      .launch = fitted_time(costs[0]), .copy = fitted_time(costs[1]), .wait = fitted_time(costs[2])};

  std::map<engine_id, std::vector<double>> handoffs;
  for_each_step(runs, [&](const auto& last, const auto& next) {
    const duration own = time_alone(target, pattern[(next.ref.index - 1) % pattern.size()]);
    if (last.engine != next.engine) handoffs[next.engine].push_back(to_us(next.end - last.end - own));
  });
  for (const auto& [id, times] : handoffs) target.engines[id].handoff = fitted_time(median(times));
}

void fit_reaction(testbed& gpu, machine& target) {
  std::map<command_kind, double> round_trips;
  std::vector<double> reactions;
  for (const command& what : {short_h2d, short_kernel, short_d2h}) {
    const auto probe = gpu.load(one_by_one(on_lanes({task{.commands = std::vector(16, what)}})), target);

    std::vector<double> trips;
    const duration busy =
        time_alone(target, what) + (is_copy(what.kind) ? target.host.copy : target.host.launch);
    for_each_step(time_runs(*probe, repeats), [&](const auto& last, const auto& next) {
      trips.push_back(to_us(next.issued - last.issued - busy));
    });
    round_trips[what.kind] = median(trips);
    for_each_step(probe->trace(3), [&](const auto& last, const auto& next) {
      reactions.push_back(to_us(next.issued - last.end));
    });
  }
  double reaction = median(reactions);
  for (const auto& [kind, trip] : round_trips) reaction = std::min(reaction, trip);
  target.host.poll = fitted_time(std::min(reaction, poll_us(gpu, target)));
  target.host.reaction = fitted_time(reaction - to_us(target.host.poll));
  for (const auto& [kind, trip] : round_trips) engine_of(target, kind).start = fitted_time(trip - reaction);
}

void fit_pageable_copies(testbed& gpu, machine& target) {
  for (const auto& [kind, link] : directions_of(target)) {
    const command copy{.kind = kind, .pageable = true, .bytes = mebibytes(32)};
    const auto runs = time_runs(*gpu.load(on_lanes({task{.commands = {copy}}}), target), repeats);
    const double time_us = to_us(median(collect(runs, &timeline::makespan)));
    link->pageable = {fitted_rate(time_us / static_cast<double>(copy.bytes.count))};
  }
}

}  // namespace dovetail::experiments
