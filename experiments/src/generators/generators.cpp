#include <cmath>

#include <fmt/core.h>

#include "dovetail/experiments/standard_mix.hpp"
#include "dovetail/scheduler/internal/specs.hpp"
#include "experiments/src/generators/parts.hpp"

namespace dovetail::experiments {
namespace {

constexpr std::int64_t most_generated = 2'000'000;

workload make_mix(const arguments& given, std::uint64_t seed, const machine& /*target*/) {
  const bool is_divisible = given.choice("divisible", {"no", "yes", "false", "true"}) % 2 == 1;
  workload mix = standard_mix(seed, count_in(given, "tasks"));
  for (task& each : mix.tasks) each.divisible = is_divisible;
  return mix;
}

workload make_dominance_mix(const arguments& given, std::uint64_t seed, const machine& target) {
  const std::size_t tasks = count_in(given, "tasks");
  const double dominant = std::round(given.number("dominant", 0, 1) * static_cast<double>(tasks));
  return dominance_mix(seed, tasks, static_cast<std::size_t>(dominant), target);
}

}  // namespace

std::size_t count_in(const arguments& given, std::string_view name) {
  return static_cast<std::size_t>(given.integer(name, 1, most_generated));
}

void check_task_count(const arguments& given, std::string_view name, double tasks) {
  if (tasks <= most_generated) return;
  given.refuse(name, fmt::format("that makes {:.0f} tasks, and the limit is {}", tasks, most_generated));
}

const std::vector<generator>& generators() {
  static const std::vector<generator> all{
      {"mix",
       "The standard mix: independent tasks with copies of 2 to 48 MiB and kernels of 38 to 915 us",
       {{"tasks", "8", "how many"}, {"divisible", "no", "yes permits tiling"}},
       make_mix},
      {"dominance",
       "Independent tasks, of which some have a kernel longer than their copies on the machine",
       {{"tasks", "8", "how many"}, {"dominant", "0.5", "the part of them that has"}},
       make_dominance_mix},
      fork_join_generator(),
      layered_generator(),
      cholesky_generator(),
      periodic_generator(),
      bursty_generator()};
  return all;
}

workload generate(std::string_view spec, std::uint64_t seed, const machine& target) {
  const generator& chosen = detail::named_by(spec, "generator", generators());
  const detail::settled_spec settled = detail::settle(spec, "generator", chosen.parameters);
  workload work = chosen.make(settled.given, seed, target);
  work.origin = fmt::format("gen:{} with seed {}", settled.name, seed);
  return work;
}

}  // namespace dovetail::experiments
