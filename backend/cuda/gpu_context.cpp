#include "dovetail/backend/internal/gpu_context.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <regex>

#include <fmt/core.h>

#include "dovetail/model/errors.hpp"

namespace dovetail::detail {
namespace {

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

void gpu_context::shuffle_copy_queues() {
  constexpr stream_id copy_queues = 4;
  constexpr byte_count size = kibibytes(128);  // Large enough to need a copy engine.
  if (!spare_on_device_) {
    spare_on_host_ = allocate_pinned(size + size);
    spare_on_device_ = allocate_on_device(size + size);
  }
  std::byte* host = spare_on_host_.get();
  std::byte* device = spare_on_device_.get();
  for (const copy_piece piece :
       {copy_piece{device, host, size.count}, {host + size.count, device + size.count, size.count}}) {
    const auto last = static_cast<stream_id>(random_.below(copy_queues));
    for (stream_id number = 0; number < copy_queues; ++number)
      calls_->copy(piece, {}, stream(std::min(number, last)));
  }
}

}  // namespace dovetail::detail
