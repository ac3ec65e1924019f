#include <algorithm>
#include <ctime>
#include <functional>

#include <fmt/core.h>

#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/backend/internal/simgrid.hpp"
#include "dovetail/experiments/internal/table.hpp"
#include "dovetail/experiments/shipped.hpp"
#include "dovetail/model/costs.hpp"
#include "dovetail/model/errors.hpp"
#include "dovetail/scheduler/internal/prediction.hpp"
#include "experiments/benchmarks/simulator/bare_loop.hpp"
#include "experiments/benchmarks/simulator/parts.hpp"

namespace dovetail::experiments {
namespace {

constexpr std::size_t streams = 4;

/// Of this thread, so that other programs on the machine matter less.
double cpu_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
}

struct rival {
  std::function<duration()> run;
  duration makespan{};
  std::vector<double> seconds;

  void time_once() {
    const double start = cpu_seconds();
    makespan = run();
    seconds.push_back(cpu_seconds() - start);
  }
};

/// The median, over the rounds, of how many times as fast the first is.
double speed_ratio(const rival& one, const rival& other) {
  std::vector<double> ratios(one.seconds.size());
  std::ranges::transform(other.seconds, one.seconds, ratios.begin(), std::divides<>());
  return detail::median(ratios);
}

std::vector<stage_times> times_alone(const workload& resolved, const machine& target) {
  std::vector<stage_times> jobs;
  for (const task& each : resolved.tasks) {
    std::ranges::transform(each.commands, jobs.emplace_back().begin(),
                           [&](const command& what) { return time_alone(target, what); });
  }
  return jobs;
}

std::vector<std::string> race(const workload& work, std::string_view machine_name, std::size_t repeats) {
  const machine target = load_machine(std::string(machine_name), shipped_machines());
  const workload resolved = resolve(work, target);
  const schedule planned = make_schedule(
      resolved, target, built_in_policies().choose(fmt::format("in-order:streams={}", streams)));
  const std::vector<stage_times> jobs = times_alone(resolved, target);
  const detail::clock_source clocks = detail::load_simgrid();

  rival bare{[&] { return run_bare_loop(jobs, streams).back().end; }};
  rival native{[&] { return predict(planned, target).makespan; }};
  rival simgrid{[&] { return detail::predict_on(clocks, planned, target).makespan; }};
  for (std::size_t round = 0; round < repeats; ++round) {
    for (rival* each : {&bare, &native, &simgrid}) each->time_once();
  }
  if (std::abs(to_us(simgrid.makespan) / to_us(native.makespan) - 1) > 1e-6 ||
      (machine_name == "ideal" && bare.makespan != native.makespan))
    throw run_error(fmt::format("the makespans differ on {}", machine_name));

  const auto rate = [&](const rival& each) {
    return fmt::format("{:.2f}", 3e-6 * static_cast<double>(jobs.size()) / detail::median(each.seconds));
  };
  return {std::string(machine_name),
          rate(bare),
          rate(native),
          rate(simgrid),
          fmt::format("{:.1f}", speed_ratio(native, simgrid)),
          fmt::format("{:.3f}", speed_ratio(native, bare))};
}

}  // namespace

void benchmark_speed(std::size_t tasks, std::size_t repeats) {
  const workload work = parse_workload({"tasks.csv", task_table(tasks)});
  table results({"machine", "bare loop", "native", "simgrid", "native/simgrid", "native/bare"}, 1);
  for (const std::string_view name : {std::string_view("ideal"), default_machine})
    results.add(race(work, name, repeats));
  fmt::print(
      "Millions of commands per second of CPU time: {} tasks under in-order, medians of {} rounds\n\n{}",
      tasks, repeats, results.text());
}

}  // namespace dovetail::experiments
