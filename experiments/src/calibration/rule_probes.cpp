// Who waits for whom. Each probe is built so that the answer moves an end by a millisecond or so, which the
// host sees without tracing.

#include <algorithm>
#include <bit>
#include <utility>

#include "dovetail/analysis/internal/statistics.hpp"
#include "experiments/src/calibration/probe.hpp"

namespace dovetail::experiments {
namespace {

using detail::median;
using enum command_kind;
using namespace std::chrono_literals;

constexpr std::size_t rule_repeats = 7;
constexpr duration long_time = 2ms;
constexpr std::uint32_t most_queues = 32;

command narrow_kernel(const machine& target, duration time) {
  return {.kind = kernel, .share = effective_share(target, 1.0 / 256), .time = time};
}

command copy_lasting(const machine& target, command_kind kind, duration time) {
  const double bytes = link_for(target, kind).alone.bytes_per_second * to_us(time) / 1e6;
  return {.kind = kind, .bytes = mebibytes(std::bit_ceil(static_cast<std::uint64_t>(bytes) >> 20U))};
}

/// Chain i goes on stream i.
std::vector<timeline> on_own_streams(testbed& gpu, const machine& target, std::vector<task> chains,
                                     std::size_t count = rule_repeats) {
  for (std::size_t at = 0; at < chains.size(); ++at) chains[at].placed = static_cast<stream_id>(at);
  return time_runs(*gpu.load(on_lanes(std::move(chains)), target), count);
}

template <typename Observe>
double median_over(const std::vector<timeline>& runs, Observe observe) {
  return median(collect(runs, [&](const timeline& run) { return observe(run.entries); }));
}

/// The largest size up to `most` for which it holds, to within a sixteenth; 0 if there is none.
template <typename Holds>
byte_count largest_size(byte_count most, Holds holds) {
  std::uint64_t found = 0;
  for (std::uint64_t size = 256; size <= most.count && holds(byte_count{size}); size *= 2) found = size;
  const std::uint64_t finest = found / 16;
  for (std::uint64_t step = found / 2; found > 0 && found < most.count && step >= finest; step /= 2)
    found += holds(byte_count{found + step}) ? step : 0;
  return {found};
}

byte_count largest_that_passes(testbed& gpu, const machine& target, command_kind kind) {
  return largest_size(kibibytes(64), [&](byte_count size) {
    const auto runs = on_own_streams(gpu, target,
                                     {{.commands = {copy_lasting(target, kind, long_time / 2)}},
                                      {.commands = {{.kind = kind, .bytes = size}}}});
    return median_over(runs, [](const auto& all) { return to_us(all[1].end) / to_us(all[0].end); }) < 0.5;
  });
}

byte_count largest_that_is_staged(testbed& gpu, const machine& target, command_kind kind) {
  return largest_size(mebibytes(16), [&](byte_count size) {
    const auto runs = on_own_streams(gpu, target,
                                     {{.commands = {{.kind = kernel, .time = 4 * long_time},
                                                    {.kind = kind, .pageable = true, .bytes = size}}},
                                      {.commands = {{.kind = host}}}});
    return median_over(runs, [](const auto& all) { return to_us(all[2].issued); }) < to_us(3 * long_time);
  });
}

/// One stream's copy waits for a long kernel, and 32 more streams get a copy each. Once the driver has no
/// idle queue left it hands them out in a circle, so the streams that are held up lie a circle apart. Each
/// copy far outlasts a call, or a slow host would always find a queue idle.
std::uint32_t count_copy_queues(testbed& gpu, const machine& target, command_kind kind) {
  const command copy = copy_lasting(target, kind, 50us);
  std::vector<task> chains(most_queues + 1, {.commands = {copy}});
  chains[0].commands = {narrow_kernel(target, 3 * most_queues * time_alone(target, copy)), copy};
  return static_cast<std::uint32_t>(median_over(on_own_streams(gpu, target, chains), [](const auto& all) {
    std::vector<double> distances;
    stream_id last_held = 0;
    for (const timeline_entry& each : all) {
      if (each.stream > 0 && each.end > all[0].end * 3 / 4)
        distances.push_back(each.stream - std::exchange(last_held, each.stream));
    }
    return distances.empty() ? 0 : median(distances);
  }));
}

/// Each stream's second kernel blocks its queue while the first runs. So only one stream in each starts at
/// once.
std::uint32_t count_kernel_queues(testbed& gpu, const machine& target) {
  const std::vector<task> chains(
      std::min(most_queues, target.multiprocessors > 0 ? target.multiprocessors : most_queues),
      {.commands = std::vector(2, narrow_kernel(target, long_time / 2))});
  const auto prompt =
      static_cast<std::uint32_t>(median_over(on_own_streams(gpu, target, chains), [](const auto& all) {
        return static_cast<double>(
            std::ranges::count_if(all, [](const auto& each) { return each.end < long_time * 9 / 10; }));
      }));
  return prompt < chains.size() ? prompt : 0;
}

/// An engine that takes turns finishes one stream's copies before it serves another's, which was ready
/// sooner.
bool takes_turns(testbed& gpu, const machine& target, command_kind kind) {
  const auto runs =
      on_own_streams(gpu, target,
                     {{.commands = std::vector(24, command{.kind = kind, .bytes = mebibytes(16)})},
                      {.commands = {{.kind = kind, .bytes = kibibytes(128)}}}});
  return median_over(runs, [](const auto& all) { return to_us(all.back().end) / to_us(all[23].end); }) > 0.5;
}

/// A full kernel between two of half the size. In waves, it is over before the first of those.
bool runs_waves(testbed& gpu, const machine& target) {
  const task half{.commands = {{.kind = kernel, .share = 0.5, .time = 300us}}};
  const auto runs =
      on_own_streams(gpu, target, {half, {.commands = {{.kind = kernel, .time = 100us}}}, half});
  return median_over(runs, [](const auto& all) { return to_us(all[1].end - all[0].end); }) < 0;
}

}  // namespace

void fit_small_copies(testbed& gpu, machine& target) {
  for (const auto& [kind, link] : directions_of(target)) {
    link->small_up_to = largest_that_passes(gpu, target, kind);
    link->small_latency = link->latency / 2;
    link->staged_up_to = largest_that_is_staged(gpu, target, kind);
  }
}

void fit_queues(testbed& gpu, machine& target) {
  for (engine& unit : target.engines) {
    switch (const command_kind kind = unit.runs.front()) {
      case kernel:
        unit.queues = count_kernel_queues(gpu, target);
        unit.runs_waves = target.multiprocessors > 0 && runs_waves(gpu, target);
        break;
      case h2d:
      case d2h:
        unit.queues = count_copy_queues(gpu, target, kind);
        unit.takes_turns = unit.queues > 1 && takes_turns(gpu, target, kind);
        break;
      case command_kind::memset:
      case d2d:
      case cpu:
      case host:
      case command_kind::sync:
      case command_kind::wait:
        break;
    }
  }
}

void fit_kernels_at_once(testbed& gpu, machine& target) {
  const std::vector<task> chains(std::max(2U, target.multiprocessors),
                                 {.commands = {narrow_kernel(target, 4 * long_time)}});
  const double together = median_over(on_own_streams(gpu, target, chains), [](const auto& all) {
    return static_cast<double>(
        std::ranges::count_if(all, [](const auto& each) { return each.end < 7 * long_time; }));
  });
  if (together < static_cast<double>(chains.size()))
    target.engines[engine_for(target, kernel)].most_at_once =
        std::max(1U, static_cast<std::uint32_t>(together));
}

void fit_memory_contention(testbed& gpu, machine& target) {
  constexpr std::size_t many = 3 * rule_repeats;
  const auto first_length = [](const auto& all) { return to_us(all[0].end - all[0].issued); };
  const task whole{.commands = {{.kind = kernel, .memory_bound = true, .time = long_time}}};
  const task half{.commands = {{.kind = kernel, .memory_bound = true, .share = 0.5, .time = long_time}}};
  std::vector<task> beside_copies{whole, {.commands = {copy_lasting(target, h2d, 3 * long_time / 2)}}};
  if (engine_for(target, h2d) != engine_for(target, d2h))
    beside_copies.push_back({.commands = {copy_lasting(target, d2h, 3 * long_time / 2)}});

  const std::vector<timeline> alone = on_own_streams(gpu, target, {whole}, many);
  const double lost = median_over(on_own_streams(gpu, target, beside_copies, many), first_length) -
                      median_over(alone, first_length);
  const double kept = to_us(long_time) / (to_us(long_time) + lost);
  const double each_copy = std::clamp((1 - kept) / static_cast<double>(beside_copies.size() - 1), 0.0, 0.25);
  const double crowding = median_over(on_own_streams(gpu, target, {half, half}), first_length) /
                          median_over(on_own_streams(gpu, target, {half}), first_length);
  if (crowding > 1.05 || each_copy > 0.005) target.memory_contention = each_copy;

  target.noise.kernel = noise_in(collect(alone, &timeline::makespan));
}

}  // namespace dovetail::experiments
