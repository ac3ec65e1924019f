// Tiny kernels in plain CUDA, on a stream, as a graph and from several threads, against the model. None of
// them is a stand-in, so this tests the calibrated costs on a program that shares no code with the probes.

#include <barrier>
#include <cstdio>
#include <thread>

#include "dovetail/analysis/comparison.hpp"
#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/model/costs.hpp"
#include "experiments/benchmarks/benchmarks.hpp"
#include "experiments/studies/plain_cuda.cuh"

namespace dovetail::experiments {
namespace {

constexpr unsigned words = 1'024;

__global__ void increment(unsigned* data) { ++data[blockIdx.x * blockDim.x + threadIdx.x]; }

void launch_chain(std::size_t count, unsigned* data, cudaStream_t stream) {
  for (std::size_t at = 0; at < count; ++at) increment<<<words / 256, 256, 0, stream>>>(data);
}

/// From when all threads are under way until the GPU has run all their kernels.
duration time_threads(std::size_t threads, std::size_t each, unsigned* data, detail::gpu_context& context) {
  std::barrier all_ready(static_cast<std::ptrdiff_t>(threads + 1));
  std::vector<std::jthread> issuers;
  for (std::size_t number = 0; number < threads; ++number) {
    issuers.emplace_back([&, number, stream = context.stream(static_cast<stream_id>(number))] {
      launch_chain(1, data + number * words, stream);  // A thread's first call sets it up.
      all_ready.arrive_and_wait();
      launch_chain(each, data + number * words, stream);
    });
  }
  all_ready.arrive_and_wait();
  return wall_time([&] {
    issuers.clear();
    check(cudaDeviceSynchronize());
  });
}

/// Each round has its own prediction, at the speed that the host had just before.
void print_row(const benchmark& bench, const std::string& name, std::vector<task> tasks,
               const timed_run& run) {
  constexpr int rounds = 11;
  const schedule planned =
      plan_under("in-order", resolve({.tasks = std::move(tasks)}, bench.target), bench.target);
  std::vector<duration> predicted;
  std::vector<duration> measured;
  for (int round = 0; round < rounds; ++round) {
    const machine current = bench.instrument->current_machine();
    run();
    measured.push_back(run());
    predicted.push_back(predict(planned, current).makespan);
  }
  const duration expected = detail::median(predicted);
  const duration found = detail::median(measured);
  std::printf("%-28s %10.1f %10.1f %+7.1f%%\n", name.c_str(), to_us(expected), to_us(found),
              error_percent(expected, found));
}

task chain_of(std::size_t count) { return {.commands = std::vector(count, command{.share = 0.03})}; }

}  // namespace

void benchmark_launches(const benchmark& bench) {
  constexpr std::size_t most_threads = 4;
  constexpr std::size_t all_launches = 4'000;
  const detail::device_memory memory = detail::allocate_on_device({most_threads * words * sizeof(unsigned)});
  auto* data = reinterpret_cast<unsigned*>(memory.get());
  const plain_streams streams(1);
  std::printf("%-28s %10s %10s %8s\n", "us", "predicted", "measured", "error");
  for (const std::size_t count : {10, 100, 1'000}) {
    const stream_loop loop = [&](auto one) { launch_chain(count, data, one[0]); };
    task chain = chain_of(count);
    print_row(bench, std::to_string(count) + " on a stream", {chain}, streams.direct(1, loop));
    chain.is_graph = true;
    print_row(bench, std::to_string(count) + " as a graph", {chain}, streams.as_graph(1, loop));
  }
  for (std::size_t threads = 1; threads <= most_threads; threads *= 2) {
    std::vector<task> chains(threads, chain_of(all_launches / threads));
    for (std::size_t number = 0; number < threads; ++number)
      chains[number].thread = static_cast<thread_id>(number);
    print_row(bench, std::to_string(all_launches) + " from " + std::to_string(threads) + " threads", chains,
              [&] { return time_threads(threads, all_launches / threads, data, bench.gpu->context()); });
  }
}

}  // namespace dovetail::experiments
