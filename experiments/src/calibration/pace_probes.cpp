#include "experiments/src/calibration/pace_probes.hpp"

#include <algorithm>

#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/model/internal/text.hpp"
#include "experiments/src/calibration/probe.hpp"

namespace dovetail::experiments {
namespace {

using namespace std::chrono_literals;

constexpr int most_commands = 48;
constexpr duration gate_time = 700us;

command command_for(char letter, duration kernel_time) {
  using enum command_kind;
  constexpr std::array sizes{kibibytes(4), kibibytes(128), mebibytes(1), mebibytes(4)};
  for (const auto& [kind, letters] : {std::pair{h2d, std::string_view("hHUXp")}, {d2h, "dDVYq"}}) {
    if (const std::size_t at = letters.find(letter); at != std::string_view::npos)
      return {.kind = kind, .pageable = at == sizes.size(), .bytes = sizes.at(at % sizes.size())};
  }
  if (letter == 's') return {.kind = sync};
  return {.kind = kernel, .time = letter == 'K' ? kernel_time : duration{}};
}

/// How much longer a queue of such kernels takes for each one more.
duration kernel_period(testbed& gpu, const machine& outline, duration time, bool is_watched = false) {
  constexpr int few = 8;
  constexpr int many = 136;
  const auto makespan_of = [&](std::size_t count) {
    task chain{.commands = std::vector(count, command{.time = time}), .placed = 0};
    chain.commands.insert(chain.commands.begin(), {.time = 2ms});
    const auto probe = gpu.load(is_watched ? on_lanes({chain}) : unwatched(on_lanes({chain})), outline);
    return detail::median(collect(time_runs(*probe, 21), &timeline::makespan));
  };
  return (makespan_of(many) - makespan_of(few)) / (many - few);
}

}  // namespace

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
  // Beside a long copy: commands that were just issued, that wait for another engine, and that queue up.
  using enum command_kind;
  add({.pace = pacing::one_by_one, .most_rounds = 12, .beside = h2d}, {"K", "D"});
  add({.pace = pacing::one_by_one, .most_rounds = 12, .beside = d2h}, {"K", "H"});
  add({.is_chained = true, .most_rounds = 10, .beside = h2d}, {"KD"});
  add({.is_chained = true, .most_rounds = 10, .beside = d2h}, {"HK"});
  add({.beside = h2d}, {"D"});
  add({.beside = d2h}, {"H"});
  return probes;
}

std::vector<pace_probe> plain_pace_probes() {
  std::vector<pace_probe> probes;
  const auto add = [&](pace_probe like, std::initializer_list<std::string_view> patterns) {
    like.is_watched = false;
    for (const std::string_view pattern : patterns) probes.emplace_back(like).pattern = pattern;
  };
  add({.streams = 1}, {"H", "U", "e", "K", "D", "V"});
  add({.pace = pacing::open, .streams = 1, .most_rounds = 48}, {"H", "e", "D", "HeD"});
  add({.pace = pacing::open, .streams = 4, .most_rounds = 48}, {"e", "hed", "HeD"});
  add({.streams = 1, .is_graph = true},
      {"eeeeeeeeeeee", "KKKKKKKKKKKK", "K", "HHHHHH", "H", "DDDDDD", "D", "HK", "KD", "HKD", "KHK", "KDK"});
  add({.pace = pacing::open, .streams = 4, .is_graph = true}, {"e", "eee"});
  add({.pace = pacing::open, .streams = 1, .most_rounds = 1, .is_graph = true}, {"e", "eeeeeeeeee"});
  return probes;
}

schedule schedule_of(const pace_probe& probe, duration kernel_time) {
  const bool is_queued = probe.pace == pacing::queued;
  const std::vector<std::string_view> chains = detail::split(probe.pattern, ' ');
  const int passes = std::min(probe.most_rounds, most_commands / static_cast<int>(probe.pattern.size()));
  std::vector<task> tasks;
  if (is_queued) tasks.push_back({.commands = {{.kind = command_kind::kernel, .time = gate_time}}});
  if (probe.beside) {
    tasks.push_back({.commands = {{.kind = *probe.beside, .bytes = mebibytes(40)}}});
    if (is_queued) tasks.back().after = {0};
  }
  for (int number = 0; number < passes * std::ssize(chains); ++number) {
    task next{.is_graph = probe.is_graph};
    for (const char letter : chains[static_cast<std::size_t>(number) % chains.size()])
      next.commands.push_back(command_for(letter, kernel_time));
    if (probe.streams != lanes) next.placed = probe.streams > 0 ? number % probe.streams : default_stream;
    if (probe.is_chained && number > 0) {
      next.after = {tasks.size() - 1};
    } else if (is_queued && number < std::max<std::ptrdiff_t>(probe.streams, std::ssize(chains))) {
      next.after = {0};  // The first on its stream.
    }
    tasks.push_back(std::move(next));
  }
  schedule planned = on_lanes(std::move(tasks));
  if (!probe.is_watched) return unwatched(std::move(planned));
  return probe.pace == pacing::one_by_one ? one_by_one(std::move(planned), probe.beside ? 1 : 0) : planned;
}

duration span_of(const pace_probe& probe, const timeline& run, duration seen_after) {
  const duration end = probe.beside ? run.entries.back().end + seen_after : run.makespan;
  return end - (probe.pace == pacing::queued ? run.entries.front().end + seen_after : duration{});
}

pace_timings time_pace(testbed& gpu, const machine& outline) {
  constexpr int rounds = 31;
  const auto untimed = [](const pace_probe& probe) { return paced_runs{probe}; };
  pace_timings timings{.watched = collect(pace_probes(), untimed),
                       .plain = collect(plain_pace_probes(), untimed)};
  if (gpu.identity().is_in_parts)  // Those have none.
    std::erase_if(timings.watched,
                  [](const paced_runs& each) { return each.probe.streams == default_stream; });
  std::vector<std::pair<paced_runs*, std::unique_ptr<program>>> loaded;
  for (std::vector<paced_runs>* group : {&timings.watched, &timings.plain}) {
    for (paced_runs& each : *group)
      loaded.emplace_back(&each, gpu.load(schedule_of(each.probe), outline)).second->time();
  }
  // The probes take turns with each other and with the link's, so that drift falls on all alike.
  const link_probe link(gpu, outline);
  std::vector<link_reading> readings;
  for (int round = 0; round < rounds; ++round) {
    readings.push_back(link.read(1));
    for (const auto& [each, runs] : loaded) {
      const timeline run = runs->time();
      each->spans.push_back(span_of(each->probe, run, {}));
      each->last_calls.push_back(run.entries.back().issued);
    }
  }
  timings.link = median_reading(readings);
  // Only now, since kernels follow each other more slowly once a process has launched on a second stream.
  timings.empty_kernel_period = kernel_period(gpu, outline, {});
  timings.short_kernel_period = kernel_period(gpu, outline, short_kernel_time);
  timings.watched_kernel_period = kernel_period(gpu, outline, short_kernel_time, true);
  timings.shortest_period = gpu.time_shortest_kernels();
  return timings;
}

}  // namespace dovetail::experiments
