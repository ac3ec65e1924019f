// What calls cost when several threads make them, when they go to the CPU, and when one moves many pieces.

#include <algorithm>

#include "dovetail/analysis/internal/statistics.hpp"
#include "experiments/src/calibration/probe.hpp"

namespace dovetail::experiments {
namespace {

using detail::median;

constexpr std::size_t call_repeats = 15;

/// The time of an empty kernel's launch, while so many threads launch.
double threaded_launch_us(testbed& gpu, const machine& target, std::size_t threads) {
  constexpr std::size_t launches = 160;
  std::vector<task> tasks(threads,
                          {.commands = std::vector(launches, command{.kind = command_kind::kernel})});
  for (std::size_t at = 0; at < threads; ++at) {
    tasks[at].placed = static_cast<stream_id>(at);
    tasks[at].thread = static_cast<thread_id>(at);
  }
  const auto runs = time_runs(*gpu.load(unwatched(on_lanes(std::move(tasks))), target), call_repeats);
  return median(collect(runs, [&](const timeline& run) {
    // In the middle of the run, all threads are under way and none is done.
    double sum_us = 0;
    for (std::size_t first = 0; first < threads * launches; first += launches)
      sum_us +=
          to_us(run.entries[first + 3 * launches / 4].issued - run.entries[first + launches / 4].issued);
    return 2 * sum_us / static_cast<double>(threads * launches);
  }));
}

/// Tasks that work on the host, copy in, launch and copy out, and have one more command to mark that call's
/// end. If they pause, three threads make their calls in turn, and sync.
schedule resume_probe(bool pauses) {
  using enum command_kind;
  constexpr std::size_t threads = 3;
  constexpr byte_count size = kibibytes(256);
  std::vector<task> tasks(8 * threads);
  for (std::size_t at = 0; at < tasks.size(); ++at) {
    // The threads begin at different times, so that their calls never meet.
    const double pause_us = pauses ? 150 * static_cast<double>(std::min(at, threads)) : 0;
    tasks[at].commands = {{.kind = host, .time = from_us(pause_us)},
                          {.kind = h2d, .bytes = size},
                          {.time = from_us(20)},
                          {.kind = d2h, .bytes = size},
                          {.kind = pauses ? sync : host}};
    tasks[at].placed = static_cast<stream_id>(at % threads);
    if (pauses) tasks[at].thread = static_cast<thread_id>(at % threads);
  }
  return unwatched(on_lanes(std::move(tasks)));
}

/// How much longer a call takes if a thread makes it after a pause than if the host makes it amid others.
double resume_us(testbed& gpu, const machine& target) {
  const auto call_us = [](const timeline& run) {
    std::vector<double> three_calls_us(run.tasks.size());
    for (const timeline_entry& entry : run.entries) {
      if (entry.ref.index == 1) three_calls_us[entry.ref.task] -= to_us(entry.issued);
      if (entry.ref.index == 4) three_calls_us[entry.ref.task] += to_us(entry.issued);
    }
    return median(three_calls_us) / 3;
  };
  const auto pausing = gpu.load(resume_probe(true), target);
  const auto steady = gpu.load(resume_probe(false), target);
  std::vector<double> differences(call_repeats);
  std::ranges::generate(differences, [&] { return call_us(pausing->time()) - call_us(steady->time()); });
  return median(differences);
}

/// What each piece adds to a copy's call, and to its whole time.
struct piece_costs {
  double call_us = 0;
  double whole_us = 0;
};

piece_costs time_pieces(testbed& gpu, const machine& target, command_kind kind, byte_count size) {
  constexpr std::uint32_t pieces = 256;
  const auto load = [&](std::uint32_t count) {
    const command copy{.kind = kind, .bytes = {pieces * size.count}, .pieces = count};
    auto loaded = gpu.load(on_lanes({task{.commands = {copy, {.kind = command_kind::host}}}}), target);
    loaded->time();
    return loaded;
  };
  const auto batched = load(pieces);
  const auto whole = load(0);
  std::vector<double> calls;
  std::vector<double> totals;
  for (std::size_t round = 0; round < call_repeats; ++round) {
    const timeline in_pieces = batched->time();
    const timeline in_one = whole->time();
    calls.push_back(to_us(in_pieces.entries[1].issued - in_one.entries[1].issued) / pieces);
    totals.push_back(to_us(in_pieces.makespan - in_one.makespan) / pieces);
  }
  return {median(calls), std::max(0.0, median(totals))};
}

}  // namespace

void fit_threads(testbed& gpu, machine& target) {
  target.host.thread_resume = fitted_time(resume_us(gpu, target));
  const double alone_us = threaded_launch_us(gpu, target, 1);
  if (alone_us <= 0) return;
  const double beside_one = threaded_launch_us(gpu, target, 2) / alone_us - 1;
  const double beside_three = threaded_launch_us(gpu, target, 4) / alone_us - 1;
  target.host.thread_contention =
      std::round(1000 * std::clamp((beside_one + beside_three) / 4, 0.0, 8.0)) / 1000;
}

void fit_cpu_call(testbed& gpu, machine& target) {
  const std::size_t threads = cpu_threads(target);
  std::vector<task> tasks(threads, {.commands = {{.kind = command_kind::cpu, .time = from_us(100)}}});
  for (stream_id number = 0; task & each : tasks) each.placed = number++;
  tasks.push_back({.commands = {{.kind = command_kind::host}}});
  const auto runs = time_runs(*gpu.load(on_lanes(std::move(tasks)), target), call_repeats);
  target.host.cpu_call = fitted_time(median(collect(runs, [&](const timeline& run) {
    return to_us(run.entries.back().issued - run.entries.front().issued) / static_cast<double>(threads);
  })));
}

void fit_batched_copies(testbed& gpu, machine& target) {
  for (const auto& [kind, link] : directions_of(target)) {
    // The first pieces may move while the call goes on. It then counts only for as long as it holds them up.
    const piece_costs large = time_pieces(gpu, target, kind, kibibytes(128));
    link->piece_call = fitted_time(std::min(large.call_us, large.whole_us));
    const double on_link_us = std::max(0.0, large.whole_us - to_us(link->piece_call));
    link->piece_overhead = {
        static_cast<std::uint64_t>(std::llround(on_link_us / 1e6 * link->alone.bytes_per_second))};
    if (link->small_up_to.count == 0) continue;
    link->small_piece_call = fitted_time(
        time_pieces(gpu, target, kind, std::min(kibibytes(4), link->small_up_to)).whole_us - on_link_us);
  }
}

}  // namespace dovetail::experiments
