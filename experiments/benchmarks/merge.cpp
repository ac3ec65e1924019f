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
  const auto plan = [&](const char* policy) {
    return make_schedule(work, bench.target, built_in_policies().choose(policy));
  };
  const std::array planned{plan("merge"), plan("in-order:streams=1"), plan("in-order:streams=32")};
  const std::array loaded{bench.gpu->load(planned[0], bench.target), hand_written(bench, planned[1].work, 1),
                          hand_written(bench, planned[2].work, 32)};
  const std::vector<measurement> results = bench.measure(std::array{
      loaded_schedule{planned.data(), loaded[0].get()}, loaded_schedule{&planned[1], loaded[1].get()},
      loaded_schedule{&planned[2], loaded[2].get()}});

  const double merged = to_us(results[0].makespan);
  fmt::print("{} jobs merged: {:.1f} us (predicted {:.1f} us)\n", jobs, merged,
             to_us(results[0].record.predicted.makespan));
  fmt::print("on 1 stream: {:.1f} us, {:.1f}x\n", to_us(results[1].makespan),
             to_us(results[1].makespan) / merged);
  fmt::print("on 32 streams: {:.1f} us, {:.1f}x\n", to_us(results[2].makespan),
             to_us(results[2].makespan) / merged);
  bench.save("merge", work, planned[0], results[0]);
}

}  // namespace dovetail::experiments
