#include "dovetail/experiments/standard_mix.hpp"

#include <cmath>

#include <fmt/core.h>

#include "dovetail/model/internal/seeded_random.hpp"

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

}  // namespace

workload standard_mix(std::uint64_t seed, std::size_t tasks) {
  seeded_random random(seed);
  workload mix{.origin = fmt::format("standard mix {}", seed)};
  for (std::size_t number = 0; number < tasks; ++number) {
    mix.tasks.push_back(
        {.name = fmt::format("t{}", number),
         .commands = {draw_copy(random, command_kind::h2d, 2, 48), kernel_of(random.log_uniform(38, 915)),
                      draw_copy(random, command_kind::d2h, 2, 48)}});
  }
  return mix;
}

workload dominance_mix(std::uint64_t seed, std::size_t tasks, std::size_t kernel_dominant,
                       const machine& target) {
  seeded_random random(seed);
  workload mix{.origin = fmt::format("dominance mix {}", seed)};
  for (std::size_t number = 0; number < tasks; ++number) {
    const bool is_dominant = random.below(tasks - number) < kernel_dominant;
    if (is_dominant) --kernel_dominant;
    const command in = draw_copy(random, command_kind::h2d, 1, 12);
    const command out = draw_copy(random, command_kind::d2h, 1, 12);
    const double ratio = is_dominant ? random.log_uniform(1, 2) : random.log_uniform(0.1, 0.6);
    mix.tasks.push_back(
        {.name = fmt::format("t{}", number),
         .commands = {in, kernel_of(ratio * to_us(time_alone(target, in) + time_alone(target, out))), out}});
  }
  return mix;
}

}  // namespace dovetail::experiments
