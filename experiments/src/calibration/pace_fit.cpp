// The small fixed costs act only together, and which of them counts depends on which is the bottleneck. So
// they are fitted together, by simulating the probes until the simulator keeps the pace that the GPU kept.

#include <algorithm>

#include "dovetail/analysis/internal/least_squares.hpp"
#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/model/internal/text.hpp"
#include "experiments/src/calibration/probe.hpp"

namespace dovetail::experiments {
namespace {

using detail::median;
using namespace std::chrono_literals;

constexpr int rounds = 31;
constexpr int most_commands = 48;
constexpr duration gate_time = 700us;

enum class pacing : std::uint8_t {
  queued,      ///< Behind a long kernel, so that all is issued before any of it runs: the GPU sets the pace.
  open,        ///< Issued as fast as the host can.
  one_by_one,  ///< Each command is issued when the one before is known to have ended.
};

constexpr int lanes = 0;

/// A few short commands, over and over, so that the fixed costs between them make up much of the time.
struct pace_probe {
  /// A letter for each command, and a space between tasks. h, H, U and X copy 4 KiB, 128 KiB, 1 MiB and 4 MiB
  /// in; d, D, V and Y copy as much out; p and q are h and d from pageable memory; e is an empty kernel, K
  /// one of 12 us; s is a sync.
  std::string_view pattern;
  pacing pace = pacing::queued;
  int streams = lanes;      ///< That the tasks take in turn; or `lanes`, or `default_stream`.
  bool is_chained = false;  ///< Each task waits for the one before.
  int most_rounds = 24;
};

command command_for(char letter) {
  using enum command_kind;
  constexpr std::array sizes{kibibytes(4), kibibytes(128), mebibytes(1), mebibytes(4)};
  for (const auto& [kind, letters] : {std::pair{h2d, std::string_view("hHUXp")}, {d2h, "dDVYq"}}) {
    if (const std::size_t at = letters.find(letter); at != std::string_view::npos)
      return {.kind = kind, .pageable = at == sizes.size(), .bytes = sizes.at(at % sizes.size())};
  }
  if (letter == 's') return {.kind = sync};
  return {.kind = kernel, .time = letter == 'K' ? 12us : 0us};
}

std::vector<pace_probe> pace_probes() {
  std::vector<pace_probe> probes;
  const auto add = [&](pace_probe like, std::initializer_list<std::string_view> patterns) {
    for (const std::string_view pattern : patterns) probes.emplace_back(like).pattern = pattern;
  };
  // Each engine by itself, and both directions at once.
  add({}, {"h", "H", "U", "X", "e", "K", "d", "D", "V", "Y", "H D", "U V", "X Y"});
  // Handoffs: by events, within a stream, and on one engine.
  add({.is_chained = true}, {"HK", "KD", "HD", "HKD", "hK", "Kd", "hKd"});
  add({.streams = 1, .is_chained = true}, {"HK", "KD", "HD", "HKD", "hK", "Kd", "hKd"});
  add({.streams = 2, .is_chained = true}, {"h", "H", "K", "D"});
  // Pipelines in which each engine in turn is the busiest, and its commands have waits or change queues.
  add({}, {"HK", "eV", "eU", "UKD", "HKV", "hKd", "HeD"});
  add({.streams = 4}, {"K", "HK", "eV", "UeD", "HKD"});
  add({.streams = 8}, {"K", "HK", "eV", "UeD", "UKV"});
  // The host's calls.
  add({.pace = pacing::open}, {"h", "H", "e", "d", "D", "p", "q", "hed", "HeD", "HKD"});
  add({.pace = pacing::open, .streams = 1}, {"hed", "HeD", "pe", "eq"});
  add({.pace = pacing::open, .streams = 4}, {"e", "hed", "HeD", "HKD"});
  add({.pace = pacing::open, .streams = default_stream}, {"e", "HeD"});
  add({.pace = pacing::open, .streams = 1, .is_chained = true}, {"es"});
  add({.pace = pacing::open, .most_rounds = 1}, {"H", "K", "D", "HKD"});
  add({.pace = pacing::open, .streams = 1, .most_rounds = 1}, {"HKD"});
  // The host's reaction.
  add({.pace = pacing::one_by_one}, {"h", "H", "K", "d", "D", "HKD"});
  add({.pace = pacing::one_by_one, .streams = 1}, {"hKd", "HKD"});
  add({.pace = pacing::one_by_one, .streams = 4}, {"HKD"});
  return probes;
}

schedule schedule_of(const pace_probe& probe) {
  const bool is_queued = probe.pace == pacing::queued;
  const std::vector<std::string_view> chains = detail::split(probe.pattern, ' ');
  const int passes = std::min(probe.most_rounds, most_commands / static_cast<int>(probe.pattern.size()));
  std::vector<task> tasks;
  if (is_queued) tasks.push_back({.commands = {{.kind = command_kind::kernel, .time = gate_time}}});
  for (int number = 0; number < passes * std::ssize(chains); ++number) {
    task next;
    for (const char letter : chains[static_cast<std::size_t>(number) % chains.size()])
      next.commands.push_back(command_for(letter));
    if (probe.streams != lanes) next.placed = probe.streams > 0 ? number % probe.streams : default_stream;
    if (probe.is_chained && number > 0) {
      next.after = {tasks.size() - 1};
    } else if (is_queued && number < std::max<std::ptrdiff_t>(probe.streams, std::ssize(chains))) {
      next.after = {0};  // The first on its stream.
    }
    tasks.push_back(std::move(next));
  }
  schedule planned = on_lanes(std::move(tasks));
  return probe.pace == pacing::one_by_one ? one_by_one(std::move(planned)) : planned;
}

struct paced_runs {
  pace_probe probe;
  schedule planned;
  std::unique_ptr<program> runs;
  std::vector<duration> spans;
  std::vector<duration> last_calls;
};

/// `seen_after` is how long after its end the host knew of a command, where the timeline does not include
/// that.
duration span_of(const pace_probe& probe, const timeline& run, duration seen_after) {
  return run.makespan - (probe.pace == pacing::queued ? run.entries.front().end + seen_after : duration{});
}

/// Traces gave each engine's gap and the host's reaction, which these probes could not tell from a copy's
/// latency and an engine's start.
std::vector<duration*> costs_to_fit(machine& target) {
  host_costs& host = target.host;
  // At 0, a change to it would have no effect for the fit to follow.
  target.shortest_kernel = target.engines[engine_for(target, command_kind::kernel)].gap;
  std::vector<duration*> costs{&host.launch,         &host.copy,       &host.wait, &host.engine_change,
                               &host.default_stream, &host.first_call, &host.sync, &target.shortest_kernel};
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

std::vector<double> misses_of(const machine& target, const std::vector<paced_runs>& all) {
  constexpr double noise_floor_us = 30;  // A short probe's error counts as if it were this much longer.
  // Larger misses weigh less, so that an effect which is not modelled distorts no cost.
  constexpr double usual_miss = 0.02;
  std::vector<double> misses;
  const auto add = [&](duration predicted, duration typical) {
    const double miss = to_us(predicted - typical) / (to_us(typical) + noise_floor_us);
    misses.push_back(miss / std::sqrt(1 + std::abs(miss) / usual_miss));
  };
  for (const paced_runs& each : all) {
    const timeline run = predict(each.planned, target);
    add(span_of(each.probe, run, target.host.reaction + target.host.poll), median(each.spans));
    if (each.probe.pace == pacing::open && run.entries.size() > 1)
      add(run.entries.back().issued, median(each.last_calls));
  }
  return misses;
}

}  // namespace

void fit_pace(testbed& gpu, machine& target) {
  std::vector<paced_runs> all;
  for (const pace_probe& probe : pace_probes()) {
    const schedule planned = schedule_of(probe);
    all.push_back({probe, planned, gpu.load(planned, target)});
    all.back().runs->time();
  }
  // The probes take turns with each other and with the link's, so that drift falls on all alike.
  const link_probe link(gpu, target);
  std::vector<link_reading> readings;
  for (int round = 0; round < rounds; ++round) {
    readings.push_back(link.read(1));
    for (paced_runs& each : all) {
      const timeline run = each.runs->time();
      each.spans.push_back(span_of(each.probe, run, {}));
      each.last_calls.push_back(run.entries.back().issued);
    }
  }

  const std::vector<duration*> costs = costs_to_fit(target);
  const link_reading typical = median_reading(readings);
  const auto misses_at = [&](std::span<const double> microseconds) {
    for (std::size_t at = 0; at < costs.size(); ++at) *costs[at] = fitted_time(microseconds[at]);
    return misses_of(refreshed(target, typical), all);
  };
  std::vector<double> best = collect(costs, [](const duration* cost) { return to_us(*cost); });
  // Wide steps see past the kinks at which another cost becomes the bottleneck.
  for (const double step_us : {0.5, 0.05, 0.5, 0.05}) best = detail::least_squares(misses_at, best, step_us);
  static_cast<void>(misses_at(best));
  target.host.probe_call = typical.call;

  std::vector<double> noises;
  for (const paced_runs& each : all) {
    if (each.probe.pace == pacing::open && each.probe.most_rounds > 1)
      noises.push_back(noise_in(each.last_calls));
  }
  target.noise.host = median(noises);
}

}  // namespace dovetail::experiments
