// A one-block job of 10 us for each multiprocessor: merged, against hand-written loops over streams.

#include <fmt/core.h>

#include "experiments/benchmarks/benchmarks.hpp"

namespace dovetail::experiments {

void benchmark_merge(const benchmark& bench) {
  const std::uint32_t jobs = bench.gpu->identity().multiprocessors;
  const workload work = parse_workload(
      {"jobs.json",
       fmt::format(R"({{"tasks": [{{"repeat": {}, "kernel": "10 us", "share": {}, "mergeable": true}}]}})",
                   jobs, 1.0 / jobs)});
  const std::vector rivals{bench.load(plan_under("merge", work, bench.target)),
                           bench.load_by_hand(work, bench.target, 1),
                           bench.load_by_hand(work, bench.target, 32)};
  const std::vector<measurement> results = bench.measure(rivals);

  const double merged = to_us(results[0].makespan);
  fmt::print("{} jobs merged: {:.1f} us (predicted {:.1f} us)\n", jobs, merged,
             to_us(results[0].record.predicted.makespan));
  for (const auto& [streams, time] :
       {std::pair("1 stream", results[1].makespan), {"32 streams", results[2].makespan}})
    fmt::print("on {}: {:.1f} us, {:.1f}x\n", streams, to_us(time), to_us(time) / merged);
  bench.save("merge", work, rivals[0], results[0]);
}

}  // namespace dovetail::experiments
