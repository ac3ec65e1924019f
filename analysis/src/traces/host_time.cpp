// How long the host of a traced program would take without the profiler. The figures in this file come from
// the programs in tests/data/whatif/fitting, each of which was timed and traced with and without each change.

#include "traces/host_time.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "traces/issuing_thread.hpp"

namespace dovetail::detail {
namespace {

using namespace std::chrono_literals;

/// Gives what it could not take.
duration shorten(interval& stretch, duration amount) {
  const duration taken = std::min(amount, stretch.length());
  stretch.end -= taken;
  return amount - taken;
}

/// Host work that is slow because a pageable copy has pushed its code and data out of the CPU's caches.
struct cold_work {
  double part = 0;  ///< Of its time, which goes to filling them again.
  duration for_a_mebibyte{};
  duration most{};
  duration left{};

  void follow_copy_of(byte_count bytes) {
    const double staged = static_cast<double>(bytes.count) / static_cast<double>(mebibytes(1).count);
    left = std::max(left, from_us(std::min(staged * to_us(for_a_mebibyte), to_us(most))));
  }

  /// Gives the time that it took out.
  duration warm(interval& stretch) {
    const duration taken = std::min(scaled_time(stretch.length(), part), left);
    stretch.end -= taken;
    left -= taken;
    return taken;
  }
};

/// The profiler prepares each node of a graph at every launch.
void shorten_graph_launches(traced_program& program, guess_set view) {
  const duration for_each_node = guess(view, 2'500ns, 1'600ns, 850ns);
  constexpr duration plain_launch = 6us;
  std::vector<program_step>& steps = program.steps;
  for (std::size_t first = 0, end = 1; first < steps.size(); first = end++) {
    while (end < steps.size() && steps[end].in_graph == graph_place::later) ++end;
    if (steps[first].in_graph != graph_place::first) continue;
    const duration whole = program.source->calls[steps[first].traced->call.value()].length();
    duration left =
        std::clamp(whole - plain_launch, duration{}, for_each_node * static_cast<std::int64_t>(end - first));
    for (program_step& step : std::span(steps).subspan(first, end - first))
      left = shorten(step.call, shorten(step.host, left));
  }
}

}  // namespace

void take_out_profiler(traced_program& program, std::optional<guess_set> view) {
  // Operators that follow each other closely lose a part of their time, which varies far less between
  // programs than the cost of an event does. That cost only bounds it, where the events are very dense or
  // very few.
  const double part = view ? guess(*view, 0.52, 0.42, 0.3) : 0;
  const duration least_for_an_event = view ? guess<duration>(*view, 2us, 1'200ns, 0us) : duration{};
  const duration most_for_an_event = view ? guess<duration>(*view, 9us, 7us, 3us) : duration{};
  issuing_thread thread(*program.source);
  duration recorded{};
  duration guessed{};
  const auto cost_within = [&](interval stretch) {
    const std::int64_t events = thread.events_within(stretch);
    const duration overhead = thread.overhead_within(stretch);
    const duration rest = stretch.length() - overhead;
    const duration cost = std::min(
        rest, std::clamp(scaled_time(rest, part), events * least_for_an_event, events * most_for_an_event));
    recorded += overhead;
    guessed += cost;
    return overhead + cost;
  };
  for (program_step& step : program.steps) {
    thread.move_to(step);
    for (program_sync& sync : step.syncs) shorten(sync.host, cost_within(sync.host));
    const duration in_call = cost_within({step.host.end, step.call.end});
    // The bare launch cannot be shortened, so the work before it stands in.
    shorten(step.host, shorten(step.call, in_call + shorten(step.host, cost_within(step.host))));
  }
  if (view) shorten_graph_launches(program, *view);
  if (recorded + guessed == duration{}) return;
  program.assumptions.push_back(fmt::format(
      "The profiler's own host time is taken out: {} that it recorded, and a guess of {} for its events. "
      "That shortens the program only where the GPU waited for the host",
      pretty(recorded), pretty(guessed)));
}

duration take_out_cold_caches(traced_program& program, guess_set view) {
  // The first work after a copy finds nothing in the caches. What follows shares some code and data with it.
  cold_work first{.part = guess(view, 0.88, 0.8, 0.6), .for_a_mebibyte = 60us, .most = 250us};
  cold_work later{.part = guess(view, 0.5, 0.35, 0.2), .for_a_mebibyte = 12us, .most = 400us};
  duration saved{};
  for (program_step& step : program.steps) {
    for (program_sync& sync : step.syncs) saved += first.warm(sync.host);
    saved += (first.left > duration{} ? first : later).warm(step.host);
    first.left = {};
    if (!is_pageable(step)) {
      saved += later.warm(step.call);
    } else if (step.is_host_limited) {
      first.follow_copy_of(step.what.bytes);
      later.follow_copy_of(step.what.bytes);
    }
  }
  return saved;
}

void scale_host(traced_program& program, double factor) {
  const auto scale = [&](interval& stretch) {
    stretch.end = stretch.start + scaled_time(stretch.length(), factor);
  };
  program.target.host = program.target.host.scaled(factor);
  for (program_step& step : program.steps) {
    for (program_sync& sync : step.syncs) scale(sync.host);
    scale(step.host);
    scale(step.call);
    step.unstaging = scaled_time(step.unstaging, factor);
    if (step.is_host_limited) step.what.time = std::max<duration>(scaled_time(step.what.time, factor), 1ns);
  }
}

void scale_device(traced_program& program, double factor) {
  for (program_step& step : program.steps) {
    if (step.is_host_limited) continue;
    step.what.time = std::max<duration>(scaled_time(step.what.time, factor), 1ns);
    step.stalled = std::min(scaled_time(step.stalled, factor), step.what.time);
  }
}

}  // namespace dovetail::detail
