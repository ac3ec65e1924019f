#include <iostream>
#include <map>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "dovetail/backend/gpu.hpp"
#include "experiments/benchmarks/library/parts.hpp"
#include "experiments/studies/applications.hpp"

namespace dovetail::experiments {

void benchmark_optics(const library_benchmark& /*bench*/) {
  const optics_times times = time_optics(50'000, 3);
  fmt::print("{:20} {:>10} {:>14} {:>14}\n", "", "us a task", "over streams", "over the graph");
  for (std::size_t at = 0; at < optics_versions.size(); ++at) {
    fmt::print("{:20} {:10.3f} {:13.1f}x {:13.1f}x\n", optics_versions.at(at), times.per_task[at],
               times.per_task[1] / times.per_task[at], times.per_task[2] / times.per_task[at]);
  }
  fmt::print("the best count of streams: {}; the pipeline held {} MiB\n", times.best_streams,
             times.device_memory.count >> 20U);
}

}  // namespace dovetail::experiments

int main(int argc, char** argv) try {
  using namespace dovetail::experiments;
  const std::map<std::string, void (*)(const library_benchmark&)> benchmarks{
      {"equal", benchmark_equal_tasks},       {"mix", benchmark_mixed_tasks},
      {"optics", benchmark_optics},           {"submit", benchmark_submission},
      {"memory", benchmark_memory},           {"call", benchmark_kernel_call},
      {"ordinary", benchmark_ordinary_tasks}, {"chain", benchmark_repeated_chain}};
  std::vector<std::string> names;
  library_benchmark bench;
  CLI::App app("The pipeline and the C++ layer against plain CUDA, on this GPU");
  app.add_option("benchmarks", names)->required()->check(CLI::IsMember(benchmarks));
  app.add_option("--seed", bench.seed, "Of the first batch of the mix");
  app.add_option("--batches", bench.batches, "Of the mix")->check(CLI::Range(1, 1000))->capture_default_str();
  app.add_option("--repeats", bench.repeats)->check(CLI::Range(1, 100'000))->capture_default_str();
  CLI11_PARSE(app, argc, argv);

  for (const std::string& name : names) {
    fmt::print("{} on {}\n", name, dovetail::gpu().properties().name);
    benchmarks.at(name)(bench);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
