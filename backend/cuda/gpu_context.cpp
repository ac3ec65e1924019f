#include "dovetail/backend/internal/gpu_context.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <numeric>
#include <regex>

#include <fmt/core.h>

#include "dovetail/model/errors.hpp"

namespace dovetail::detail {
namespace {

constexpr std::uint32_t copy_queues = 4;

std::string driver_version(int cuda) {
  std::string line;
  std::getline(std::ifstream("/proc/driver/nvidia/version"), line);
  std::smatch release;
  std::regex_search(line, release, std::regex(R"(\d{3}\.\d+(\.\d+)?)"));
  return fmt::format("{}{}CUDA {}.{}", release.str(), release.empty() ? "" : ", ", cuda / 1000,
                     cuda % 1000 / 10);
}

std::unique_ptr<driver> open_first_gpu() {
  // With lazy loading, a kernel's first launch waits for the GPU to drain.
  setenv("CUDA_MODULE_LOADING", "EAGER", 0);  // NOLINT(concurrency-mt-unsafe): no worker has started yet.
  return open_driver(list_gpus().at(0));
}

}  // namespace

gpu_context::gpu_context() : calls_(open_first_gpu()), pool_(*calls_) {
  calls_->make_current();
  check(cudaGetDeviceProperties(&properties_, 0));
  int cuda = 0;
  check(cudaDriverGetVersion(&cuda));
  driver_ = driver_version(cuda);
  // A driver that is a little older than the toolkit opens the card, but cannot compile the toolkit's PTX.
  cudaFuncAttributes kernel{};
  if (const cudaError_t status = cudaFuncGetAttributes(&kernel, copy_kernel()); status != cudaSuccess) {
    throw no_gpu_error(fmt::format("kernels built with CUDA {}.{} do not load on this {} (driver {}): {}",
                                   CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10,
                                   std::data(properties_.name), driver_, cudaGetErrorString(status)));
  }
}

owned_graph gpu_context::capture(const std::function<void(cudaStream_t)>& enqueue) {
  check(cudaStreamBeginCapture(stream(0), cudaStreamCaptureModeRelaxed));
  const auto end_capture = [&] {
    cudaGraph_t outline = nullptr;
    report(cudaStreamEndCapture(stream(0), &outline));
    return std::unique_ptr<CUgraph_st, releaser<cudaGraphDestroy>>(outline);
  };
  try {
    enqueue(stream(0));
  } catch (...) {
    end_capture();
    throw;
  }
  cudaGraphExec_t made = nullptr;
  check(cudaGraphInstantiate(&made, end_capture().get(), 0));
  owned_graph graph(made, {calls_.get()});
  check(cudaGraphUpload(made, stream(0)));
  return graph;
}

/// The small copies all queue up while the large one runs.
std::vector<std::uint32_t> gpu_context::read_queue_order(copy_piece large, std::size_t small_bytes) {
  std::vector<owned_event> ends;
  for (stream_id number = 0; std::cmp_less(number, copy_queues); ++number) {
    calls_->copy({large.to, large.from, number == 0 ? large.bytes : small_bytes}, {}, stream(number));
    calls_->record(ends.emplace_back(pool_.take_event(true)).get(), stream(number));
  }
  calls_->synchronize_device();
  std::vector<duration> times(copy_queues);
  for (std::uint32_t number = 1; number < copy_queues; ++number)
    times[number] = calls_->elapsed(ends.front().get(), ends[number].get());
  for (owned_event& each : ends) pool_.give_back(std::move(each), true);
  std::vector<std::uint32_t> order(copy_queues);
  std::iota(order.begin(), order.end(), 0U);
  std::ranges::stable_sort(order, {}, [&](std::uint32_t number) { return times[number]; });
  return order;
}

void gpu_context::shuffle_copy_queues() {
  constexpr byte_count small = kibibytes(128);  // Large enough to need a copy engine.
  constexpr byte_count large = mebibytes(4);
  if (!spare_on_device_) {
    spare_on_host_ = allocate_pinned(large);
    spare_on_device_ = allocate_on_device(large);
  }
  // Other streams take all queues, and use them again in a random order. A stream that needs a queue then
  // gets the one that was used longest ago.
  std::vector<stream_id> others(copy_queues);
  std::iota(others.begin(), others.end(), copy_queues);
  std::vector<stream_id> turns = others;
  while (!others.empty()) {
    const auto drawn = others.begin() + static_cast<std::ptrdiff_t>(random_.below(others.size()));
    turns.push_back(*drawn);
    others.erase(drawn);
  }
  const copy_piece upload{spare_on_device_.get(), spare_on_host_.get(), large.count};
  for (std::size_t direction = 0;
       const copy_piece& whole :
       {upload, copy_piece{spare_on_host_.get(), spare_on_device_.get(), large.count}}) {
    for (const stream_id number : turns)
      calls_->copy({whole.to, whole.from, small.count}, {}, stream(number));
    calls_->synchronize_device();
    queue_orders_.at(direction++) = read_queue_order(whole, small.count);
  }
}

void gpu_context::warm_up_calls() {
  const copy_piece* none = nullptr;
  std::size_t count = 0;
  std::array<void*, 2> arguments{static_cast<void*>(&none), &count};
  calls_->copy({spare_on_device_.get(), spare_on_host_.get(), 4}, {}, stream(0));  // It takes no copy queue.
  for (int launch = 0; launch < 8; ++launch)
    calls_->launch(copy_kernel(), {1, 32}, arguments.data(), stream(0));
  calls_->synchronize(stream(0));
}

}  // namespace dovetail::detail
