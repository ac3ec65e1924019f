// Generators of tasks that arrive over time, with deadlines.

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/core.h>

#include "dovetail/experiments/standard_mix.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "experiments/src/generators/parts.hpp"

namespace dovetail::experiments {
namespace {

double alone_us(const task& work, const machine& target) {
  double sum = 0;
  for (const command& each : work.commands) sum += to_us(time_alone(target, each));
  return sum;
}

/// The busiest engine's time, if each task is weighted so.
template <typename Weight>
double busiest_us(const workload& work, const machine& target, Weight weight_of) {
  std::vector<double> loads(target.engines.size());
  for (const task& each : work.tasks) {
    for (const command& what : each.commands)
      loads[engine_for(target, what.kind)] += weight_of(each) * to_us(time_alone(target, what));
  }
  return std::ranges::max(loads);
}

}  // namespace

/// A longer task has a longer period, and all periods are stretched alike to give the load.
workload make_periodic(const arguments& given, std::uint64_t seed, const machine& target) {
  const workload sources = standard_mix(seed, count_in(given, "sources"));
  const std::size_t tasks = count_in(given, "tasks");
  const double stretch =
      busiest_us(sources, target, [&](const task& each) { return 1 / alone_us(each, target); }) /
      given.number("load", 0.001, 100);
  const double periods_allowed = given.number("deadline", 0.001, 1'000);
  detail::seeded_random random(~seed);

  std::vector<double> periods_us;
  std::multimap<double, std::pair<std::size_t, std::size_t>> due;  // A source, and which of its repeats.
  for (const task& each : sources.tasks) {
    periods_us.push_back(std::round(stretch * alone_us(each, target)) + 1);
    due.insert({std::round(random.fraction() * periods_us.back()), {periods_us.size() - 1, 0}});
  }
  workload work = with_room_for(static_cast<double>(tasks), given, "tasks");
  while (work.tasks.size() < tasks) {
    auto next = due.extract(due.begin());
    const double arrival_us = next.key();
    const auto [source, repeat] = next.mapped();
    next.key() += periods_us[source];
    ++next.mapped().second;
    due.insert(std::move(next));
    work.tasks.push_back({.name = fmt::format("p{}.{}", source, repeat),
                          .commands = sources.tasks[source].commands,
                          .arrival = detail::from_seconds(arrival_us / 1e6),
                          .deadline = from_us(periods_allowed * periods_us[source])});
  }
  return work;
}

/// Bursts come as a Poisson process, and their sizes are geometric.
workload make_bursty(const arguments& given, std::uint64_t seed, const machine& target) {
  workload work = standard_mix(seed, count_in(given, "tasks"));
  const double burst = given.number("burst", 1, 1e6);
  const double slack = given.number("deadline", 0.001, 1'000);
  const double mean_pause_us = busiest_us(work, target, [](const task&) { return 1.0; }) /
                               given.number("load", 0.001, 100) * burst /
                               static_cast<double>(work.tasks.size());
  detail::seeded_random random(~seed);
  double now_us = 0;
  for (task& each : work.tasks) {
    each.arrival = detail::from_seconds(now_us / 1e6);
    each.deadline = from_us(std::round(slack * alone_us(each, target)));
    if (random.fraction() * burst < 1) now_us += draw_pause_us(random, mean_pause_us);
  }
  return work;
}

}  // namespace dovetail::experiments
