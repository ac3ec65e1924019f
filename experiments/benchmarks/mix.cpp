// On fresh batches of the standard mix: how well `reorder` is predicted, and what it gains over plain
// streams.

#include <cmath>

#include <fmt/core.h>

#include "dovetail/analysis/comparison.hpp"
#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/experiments/standard_mix.hpp"
#include "experiments/benchmarks/benchmarks.hpp"

namespace dovetail::experiments {
namespace {

constexpr std::size_t batches = 30;

struct series {
  std::vector<double> errors;
  std::vector<double> first_errors;
  std::vector<double> unrefreshed_errors;
  std::vector<double> spreads;
  std::vector<double> stretches;
  std::vector<double> over_hand_written;
  std::vector<double> over_in_order;
  std::vector<double> planning_us;
  std::size_t discarded = 0;

  void add(const measurement& ours, const measurement& in_order, const measurement& by_hand) {
    errors.push_back(std::abs(error_percent(ours.record.predicted.makespan, ours.makespan)));
    first_errors.push_back(std::abs(error_percent(ours.predicted_first, ours.makespan)));
    unrefreshed_errors.push_back(std::abs(error_percent(ours.record.predicted_unrefreshed, ours.makespan)));
    spreads.push_back(detail::spread_percent(ours.record.repeats));
    if (!ours.traced.entries.empty()) stretches.push_back(error_percent(ours.traced.makespan, ours.makespan));
    over_hand_written.push_back(to_us(by_hand.makespan) / to_us(ours.makespan));
    over_in_order.push_back(to_us(in_order.makespan) / to_us(ours.makespan));
    discarded += ours.record.discarded;
  }

  void print() const {
    using detail::median;
    using detail::quantile;
    for (const auto& [how, values] : {std::pair("with a refresh before each repeat", errors),
                                      std::pair("with the first refresh only", first_errors),
                                      std::pair("without a refresh", unrefreshed_errors)}) {
      fmt::print("error {}: median {:.2f}%, 95th percentile {:.2f}%\n", how, median(values),
                 quantile(values, 0.95));
    }
    fmt::print("spread of the repeats: median {:.2f}%; repeats thrown away: {}\n", median(spreads),
               discarded);
    if (!stretches.empty()) fmt::print("stretch by tracing: median {:+.2f}%\n", median(stretches));
    for (const auto& [other, gains] : {std::pair("hand-written streams", over_hand_written),
                                       std::pair("in-order:streams=8", over_in_order)}) {
      fmt::print("gain over {}: geometric mean {:.3f}x, from {:.3f}x to {:.3f}x\n", other,
                 detail::geometric_mean(gains), quantile(gains, 0), quantile(gains, 1));
    }
    fmt::print("planning, which the gains leave out: median {:.0f} us\n", median(planning_us));
  }
};

}  // namespace

void benchmark_mix(const benchmark& bench) {
  const policy_registry policies = built_in_policies();
  fmt::print("{:>6} {:>10} {:>10} {:>10} {:>10} {:>6}\n", "seed", "predicted", "measured", "in-order",
             "by hand", "drift");
  series all;
  for (std::uint64_t seed = bench.seed; seed < bench.seed + batches; ++seed) {
    const workload mix = standard_mix(seed);
    const machine current = bench.instrument->current_machine();
    const auto start = std::chrono::steady_clock::now();
    const schedule ours = make_schedule(mix, current, policies.choose("reorder"));
    all.planning_us.push_back(to_us(std::chrono::steady_clock::now() - start));
    const std::vector rivals{bench.load(ours), bench.load(plan_under("in-order:streams=8", mix, current)),
                             bench.load_by_hand(mix, current, 8)};
    const std::vector<measurement> results = bench.measure(rivals);
    all.add(results[0], results[1], results[2]);
    fmt::print("{:6} {:10.1f} {:10.1f} {:10.1f} {:10.1f} {:5.1f}%\n", seed,
               to_us(results[0].record.predicted.makespan), to_us(results[0].makespan),
               to_us(results[1].makespan), to_us(results[2].makespan), results[0].record.drift_percent);
    bench.save(fmt::format("mix-{}", seed), mix, rivals[0], results[0]);
    bench.save(fmt::format("mix-{}-plain", seed), mix, rivals[1], results[1]);
  }
  all.print();
}

}  // namespace dovetail::experiments
