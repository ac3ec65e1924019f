#pragma once

// The function behind each row of `generators()`, and what they share.

#include <cmath>
#include <span>

#include "dovetail/experiments/generators.hpp"
#include "dovetail/model/internal/seeded_random.hpp"

namespace dovetail::experiments {

/// Until the next arrival of a Poisson process.
[[nodiscard]] inline double draw_pause_us(detail::seeded_random& random, double mean_us) {
  return std::round(-mean_us * std::log1p(-random.fraction()));
}

using workload_maker = workload(const arguments& given, std::uint64_t seed, const machine& target);
workload_maker make_mix, make_dominance_mix, make_periodic, make_bursty, make_serving;
workload_maker make_fork_join, make_layered;
workload_maker make_layers, make_matmul, make_cholesky;

/// Gives these tasks the commands of the standard mix's next ones.
void draw_standard_chains(detail::seeded_random& random, std::span<task> tasks);

/// Reads a parameter that counts tasks, or things that each make at least one.
[[nodiscard]] std::size_t count_in(const arguments& given, std::string_view name);

/// Returns an empty workload with room for so many tasks. Past the limit on tasks, it refuses that parameter.
[[nodiscard]] workload with_room_for(double tasks, const arguments& given, std::string_view name);

}  // namespace dovetail::experiments
