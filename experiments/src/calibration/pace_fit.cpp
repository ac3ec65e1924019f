// The small fixed costs act only together, and which of them counts depends on which is the bottleneck. So
// they are fitted together, by simulating the probes until the simulator keeps the pace that the GPU kept.

#include <algorithm>

#include "dovetail/analysis/internal/least_squares.hpp"
#include "dovetail/analysis/internal/statistics.hpp"
#include "experiments/src/calibration/pace_probes.hpp"
#include "experiments/src/calibration/probe.hpp"

namespace dovetail::experiments {
namespace {

using detail::median;

/// Other probes gave each engine's gap and the host's reaction, which these probes could not tell from a
/// copy's latency and an engine's start.
std::vector<duration*> costs_to_fit(machine& target) {
  host_costs& host = target.host;
  std::vector<duration*> costs{&host.launch,        &host.copy,           &host.wait,
                               &host.engine_change, &host.default_stream, &host.first_call,
                               &host.sync,          &host.poll,           &target.shortest_kernel};
  for (link_direction* link : {&target.h2d, &target.d2h})
    costs.insert(costs.end(), {&link->latency, &link->small_latency, &link->pageable_call});
  for (engine& unit : target.engines) {
    if (!runs_on_gpu(unit.runs.front())) continue;
    unit.peer_handoff = unit.handoff;  // Below the engine's gap, it would have no slope to follow.
    costs.insert(costs.end(), {&unit.wait_gap.emplace(unit.gap), &unit.switch_gap.emplace(unit.gap),
                               &unit.handoff, &unit.stream_handoff.emplace(unit.handoff), &unit.peer_handoff,
                               &unit.busy_gap, &unit.busy_handoff, &unit.start});
  }
  return costs;
}

std::vector<double> misses_of(const machine& target, const std::vector<paced_runs>& all,
                              const std::vector<schedule>& schedules) {
  constexpr double noise_floor_us = 30;  // A short probe's error counts as if it were this much longer.
  // Larger misses weigh less, so that an effect which is not modelled distorts no cost.
  constexpr double usual_miss = 0.02;
  std::vector<double> misses;
  const auto add = [&](duration predicted, duration typical) {
    const double miss = to_us(predicted - typical) / (to_us(typical) + noise_floor_us);
    misses.push_back(miss / std::sqrt(1 + std::abs(miss) / usual_miss));
  };
  for (std::size_t at = 0; const paced_runs& each : all) {
    const timeline run = predict(schedules[at++], target);
    add(span_of(each.probe, run, target.host.reaction + target.host.poll), median(each.spans));
    if (each.probe.pace == pacing::open && run.entries.size() > 1)
      add(run.entries.back().issued, median(each.last_calls));
  }
  return misses;
}

/// Those of graphs, and the pauses between commands that have no event between them.
std::vector<duration*> plain_costs_to_fit(machine& target) {
  std::vector<duration*> costs{&target.host.record, &target.host.graph.emplace(target.host.copy),
                               &target.shortest_kernel};
  for (engine& unit : target.engines) {
    if (!runs_on_gpu(unit.runs.front())) continue;
    if (!unit.bare_gap) costs.push_back(&unit.bare_gap.emplace(unit.gap));
    unit.graph_gap = *unit.bare_gap;
    costs.insert(costs.end(), {&unit.graph_gap, &unit.graph_entry,
                               &unit.graph_handoff.emplace(unit.stream_handoff.value_or(unit.handoff))});
  }
  return costs;
}

/// `misses` gives the errors of the probes under the costs as they are.
template <typename Misses>
void fit_costs(const std::vector<duration*>& costs, Misses misses) {
  const auto misses_at = [&](std::span<const double> microseconds) {
    for (std::size_t at = 0; at < costs.size(); ++at) *costs[at] = fitted_time(microseconds[at]);
    return misses();
  };
  std::vector<double> best = collect(costs, [](const duration* cost) { return to_us(*cost); });
  // Wide steps see past the kinks at which another cost becomes the bottleneck.
  for (const double step_us : {0.5, 0.05, 0.5, 0.05}) best = detail::least_squares(misses_at, best, step_us);
  static_cast<void>(misses_at(best));
}

}  // namespace

void fit_pace(const pace_timings& timings, machine& target) {
  // The gap was not known when the stand-ins were sized.
  const duration bare_gap = target.engines[engine_for(target, command_kind::kernel)].bare_gap.value();
  // Until the end, this is the time of an empty stand-in. At 0, the fit would have no slope to follow.
  target.shortest_kernel = std::chrono::microseconds{1};
  const auto as_run = [&](const paced_runs& each) {
    return schedule_of(each.probe, fitted_time(to_us(timings.short_kernel_period - bare_gap)));
  };
  const std::vector<schedule> watched = collect(timings.watched, as_run);
  const std::vector<schedule> plain = collect(timings.plain, as_run);
  // The reaction is what the poll leaves of the time that was measured for both, if anything.
  const duration until_noted = target.host.reaction + target.host.poll;
  const auto watched_misses = [&] {
    target.host.reaction = std::max(duration{}, until_noted - target.host.poll);
    return misses_of(refreshed(target, timings.link), timings.watched, watched);
  };
  std::vector<duration*> costs = costs_to_fit(target);
  fit_costs(costs, watched_misses);
  // These join last, since they would stand in for other costs while those are far off.
  for (engine& unit : target.engines) {
    if (runs_on_gpu(unit.runs.front())) costs.push_back(&unit.busy_start);
  }
  fit_costs(costs, watched_misses);

  // So far, a call's time has included that of its event.
  const host_costs with_event = target.host;
  fit_costs(plain_costs_to_fit(target), [&] {
    host_costs& host = target.host;
    host.record = std::min({host.record, with_event.launch, with_event.copy});
    host.launch = with_event.launch - host.record;
    host.copy = with_event.copy - host.record;
    return misses_of(refreshed(target, timings.link), timings.plain, plain);
  });
  const duration graph_gap = target.engines[engine_for(target, command_kind::kernel)].graph_gap;
  if (timings.shortest_period)
    target.shortest_kernel = fitted_time(to_us(*timings.shortest_period - graph_gap));
  target.host.probe_call = with_event.copy;

  std::vector<double> noises;
  for (const paced_runs& each : timings.watched) {
    if (each.probe.pace == pacing::open && each.probe.most_rounds > 1)
      noises.push_back(noise_in(each.last_calls));
  }
  target.noise.host = median(noises);
}

}  // namespace dovetail::experiments
