#include "dovetail/experiments/standard_mix.hpp"

#include <cmath>

#include <fmt/core.h>

#include "experiments/src/generators/log_uniform_table.hpp"
#include "experiments/src/generators/parts.hpp"

namespace dovetail::experiments {

namespace {

using detail::seeded_random;

command draw_copy(seeded_random& random, command_kind kind, double least_mib, double most_mib) {
  return {
      .kind = kind,
      .bytes = kibibytes(static_cast<std::uint64_t>(random.log_uniform(1024 * least_mib, 1024 * most_mib)))};
}

command kernel_of(double microseconds) {
  return {.kind = command_kind::kernel, .time = from_us(std::round(microseconds))};
}

/// Returns so many empty tasks, named t0, t1 and so on. Each name is the one before, counted up in place.
workload numbered_tasks(std::string origin, std::size_t count) {
  workload mix{.origin = std::move(origin), .tasks = std::vector<task>(count)};
  std::string name = "t0";
  for (task& each : mix.tasks) {
    each.name.append(name.data(), name.size());
    auto digit = name.rbegin();
    for (; *digit == '9'; ++digit) *digit = '0';
    if (*digit == 't') {
      name.insert(1, "1");
    } else {
      ++*digit;
    }
  }
  return mix;
}

}  // namespace

void draw_standard_chains(seeded_random& random, std::span<task> tasks) {
  static const std::pair tables{log_uniform_table(2 * 1'024, 48 * 1'024), log_uniform_table(38, 915, 0.5)};
  const auto& [copy_kib, kernel_us] = tables;
  for (task& each : tasks) {
    std::vector<command> chain(3);
    chain[0].kind = command_kind::h2d;
    chain[0].bytes = kibibytes(copy_kib.whole_at(random.fraction()));
    chain[1].time = std::chrono::microseconds{kernel_us.whole_at(random.fraction())};
    chain[2].kind = command_kind::d2h;
    chain[2].bytes = kibibytes(copy_kib.whole_at(random.fraction()));
    each.commands.swap(chain);
  }
}

workload standard_mix(std::uint64_t seed, std::size_t tasks) {
  seeded_random random(seed);
  workload mix = numbered_tasks(fmt::format("standard mix {}", seed), tasks);
  draw_standard_chains(random, mix.tasks);
  return mix;
}

workload dominance_mix(std::uint64_t seed, std::size_t tasks, std::size_t kernel_dominant,
                       const machine& target) {
  seeded_random random(seed);
  workload mix = numbered_tasks(fmt::format("dominance mix {}", seed), tasks);
  for (std::size_t number = 0; number < tasks; ++number) {
    const bool is_dominant = random.below(tasks - number) < kernel_dominant;
    if (is_dominant) --kernel_dominant;
    const command in = draw_copy(random, command_kind::h2d, 1, 12);
    const command out = draw_copy(random, command_kind::d2h, 1, 12);
    const double ratio = is_dominant ? random.log_uniform(1, 2) : random.log_uniform(0.1, 0.6);
    mix.tasks[number].commands = {
        in, kernel_of(ratio * to_us(time_alone(target, in) + time_alone(target, out))), out};
  }
  return mix;
}

workload make_mix(const arguments& given, std::uint64_t seed, const machine& /*target*/) {
  const bool is_divisible = given.choice("divisible", {"no", "yes", "false", "true"}) % 2 == 1;
  workload mix = standard_mix(seed, count_in(given, "tasks"));
  if (is_divisible) {
    for (task& each : mix.tasks) each.divisible = true;
  }
  return mix;
}

workload make_dominance_mix(const arguments& given, std::uint64_t seed, const machine& target) {
  const std::size_t tasks = count_in(given, "tasks");
  const double dominant = std::round(given.number("dominant", 0, 1) * static_cast<double>(tasks));
  return dominance_mix(seed, tasks, static_cast<std::size_t>(dominant), target);
}

}  // namespace dovetail::experiments
