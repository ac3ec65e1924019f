#include <iostream>
#include <map>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "dovetail/experiments/internal/collect.hpp"
#include "dovetail/experiments/internal/paths.hpp"
#include "dovetail/experiments/records.hpp"
#include "experiments/benchmarks/benchmarks.hpp"

namespace dovetail::experiments {

rival benchmark::load(schedule planned) const {
  const auto kept = std::make_shared<const schedule>(std::move(planned));
  return {kept, gpu->load(*kept, target)};
}

rival benchmark::load_by_hand(const workload& work, const machine& current, std::size_t streams) const {
  const auto kept = std::make_shared<const schedule>(
      plan_under(fmt::format("in-order:streams={}", streams), work, current));
  return {kept, hand_written(*this, kept->work, streams)};
}

std::vector<measurement> benchmark::measure(const std::vector<rival>& rivals) const {
  std::vector<measurement> results = instrument->measure(collect(
      rivals, [](const rival& each) { return loaded_schedule{each.planned.get(), each.runs.get()}; }));
  fail_on(faults_in(results));
  return results;
}

void benchmark::save(const std::string& name, const workload& work, const rival& ran,
                     const measurement& result) const {
  if (save_to.empty()) return;
  static_cast<void>(save_under_free_name(fmt::format("{}/{}.json", save_to, name),
                                         to_json(record_of(work, ran.planned->dispatch.name, seed, result))));
}

}  // namespace dovetail::experiments

int main(int argc, char** argv) try {
  using namespace dovetail::experiments;
  const std::map<std::string, void (*)(const benchmark&)> benchmarks{
      {"mix", benchmark_mix},     {"auto", benchmark_search},     {"split", benchmark_split},
      {"merge", benchmark_merge}, {"kernels", benchmark_kernels}, {"launches", benchmark_launches}};
  std::vector<std::string> names;
  std::string machine_name;
  benchmark bench;
  measure_options options;
  CLI::App app("Dovetail against its rivals, on this GPU");
  app.add_option("benchmarks", names)->required()->check(CLI::IsMember(benchmarks));
  app.add_option("--machine", machine_name, "A machine calibrated on this GPU")->required();
  app.add_option("--seed", bench.seed, "Of the first batch of the mix, and of the input data");
  app.add_option("--repeats", options.repeats)->check(CLI::Range(1, 100'000))->capture_default_str();
  app.add_option("--traced-repeats", options.traced_repeats)
      ->check(CLI::Range(0, 1'000))
      ->capture_default_str();
  app.add_option("--attempts", options.attempts)->check(CLI::Range(1, 100))->capture_default_str();
  app.add_option("--save-to", bench.save_to, "A folder for the runs; none that is there is replaced")
      ->check(CLI::ExistingDirectory);
  CLI11_PARSE(app, argc, argv);

  bench.target = dovetail::load_machine(machine_name, shipped_machines());
  cuda_testbed gpu(bench.seed);
  meter instrument(gpu, bench.target, options);
  bench.gpu = &gpu;
  bench.instrument = &instrument;
  for (const std::string& name : names) {
    fmt::print("{} on {}\n", name, gpu.identity().name);
    benchmarks.at(name)(bench);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
