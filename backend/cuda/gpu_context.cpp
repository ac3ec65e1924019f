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

/// CUDA reads these as it starts. What the user has set stays.
void set_up_cuda(bool is_in_parts) {
  // NOLINTBEGIN(concurrency-mt-unsafe): no worker has started yet.
  // With lazy loading, a kernel's first launch waits for the GPU to drain.
  setenv("CUDA_MODULE_LOADING", "EAGER", 0);
  if (!is_in_parts) return;
  // A card's parts share its queues for kernels, of which the usual 8 would let one part hold up another.
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);
  setenv("CUDA_DEVICE_MAX_COPY_CONNECTIONS", "8", 0);  // Those for copies stay as they are.
  // NOLINTEND(concurrency-mt-unsafe)
}

std::vector<std::unique_ptr<driver>> open_all(const gpu_list& wanted) {
  if (wanted.size() == 0 || wanted.size() > max_devices || (wanted.parts > 1 && wanted.cards.size() > 1))
    throw input_error(
        fmt::format("a testbed takes 1 to {} whole cards, or as many parts of one card", max_devices));
  set_up_cuda(wanted.parts > 1);
  const std::vector<gpu_properties> cards = list_gpus();
  std::vector<std::unique_ptr<driver>> drivers;
  for (const int index : wanted.cards) {
    if (index < 0 || index >= std::ssize(cards)) {
      throw no_gpu_error(
          fmt::format("there is no GPU {}, since CUDA shows only {}; the parts of one card can stand in, as "
                      "with --gpus 0/2",
                      index, cards.size()));
    }
    std::ranges::move(open_parts(cards[static_cast<std::size_t>(index)], wanted.parts),
                      std::back_inserter(drivers));
  }
  return drivers;
}

/// A stand-in's blocks are sized for the first card.
void refuse_if_unlike(const gpu_properties& first, const gpu_properties& other) {
  if (other.index == first.index || (other.multiprocessors == first.multiprocessors &&
                                     other.compute_capability == first.compute_capability))
    return;
  throw input_error(fmt::format(
      "GPU {} ({}) and GPU {} ({}) differ in their multiprocessors; a testbed takes cards of one kind",
      first.index, first.name, other.index, other.name));
}

std::vector<driver*> addresses_of(const std::vector<std::unique_ptr<driver>>& drivers) {
  std::vector<driver*> all(drivers.size());
  std::ranges::transform(drivers, all.begin(), &std::unique_ptr<driver>::get);
  return all;
}

}  // namespace

gpu_context::gpu_context(const gpu_list& wanted) : drivers_(open_all(wanted)), pool_(addresses_of(drivers_)) {
  first_driver_->make_current();
  check(cudaGetDeviceProperties(&properties_, first_driver_->properties().index));
  properties_.multiProcessorCount = static_cast<int>(first_driver_->properties().multiprocessors);
  for (const auto& other : drivers_) refuse_if_unlike(first_driver_->properties(), other->properties());
  has_peer_access_ = enable_peer_access(addresses_of(drivers_));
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

device_memory gpu_context::allocate(device_id on, byte_count size) {
  device_memory memory;
  call_on(on, [&] { memory = allocate_on_device(size); });
  return memory;
}

void gpu_context::fill(device_id on, std::byte* first, std::size_t bytes, std::uint8_t value) {
  call_on(on, [&, own = stream(0, on)] { check(cudaMemsetAsync(first, value, bytes, own)); });
}

void gpu_context::drain() {
  for (const device_id on : device_ids(devices())) call_on(on, [] { check(cudaDeviceSynchronize()); });
}

owned_graph gpu_context::capture(device_id on, const std::function<void(cudaStream_t)>& enqueue) {
  cudaStream_t own = stream(0, on);
  const auto end_capture = [&] {
    cudaGraph_t outline = nullptr;
    report(cudaStreamEndCapture(own, &outline));
    return std::unique_ptr<CUgraph_st, releaser<cudaGraphDestroy>>(outline);
  };
  owned_graph graph;
  call_on(on, [&] {
    check(cudaStreamBeginCapture(own, cudaStreamCaptureModeRelaxed));
    try {
      enqueue(own);
    } catch (...) {
      end_capture();
      throw;
    }
    cudaGraphExec_t made = nullptr;
    check(cudaGraphInstantiate(&made, end_capture().get(), 0));
    graph = {made, {&pool_.calls(on)}};
    check(cudaGraphUpload(made, own));
  });
  return graph;
}

/// The small copies all queue up while the large one runs.
std::vector<std::uint32_t> gpu_context::read_queue_order(copy_piece large, std::size_t small_bytes) {
  std::vector<owned_event> ends;
  for (stream_id number = 0; std::cmp_less(number, copy_queues); ++number) {
    first_driver_->copy({large.to, large.from, number == 0 ? large.bytes : small_bytes}, {}, stream(number));
    first_driver_->record(ends.emplace_back(pool_.take_event(true)).get(), stream(number));
  }
  first_driver_->synchronize_device();
  std::vector<duration> times(copy_queues);
  for (std::uint32_t number = 1; number < copy_queues; ++number)
    times[number] = first_driver_->elapsed(ends.front().get(), ends[number].get());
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
      first_driver_->copy({whole.to, whole.from, small.count}, {}, stream(number));
    first_driver_->synchronize_device();
    queue_orders_.at(direction++) = read_queue_order(whole, small.count);
  }
}

void gpu_context::warm_up_calls() {
  const copy_piece* none = nullptr;
  std::size_t count = 0;
  std::array<void*, 2> arguments{static_cast<void*>(&none), &count};
  first_driver_->copy({spare_on_device_.get(), spare_on_host_.get(), 4}, {},
                      stream(0));  // It takes no copy queue.
  for (int launch = 0; launch < 8; ++launch)
    first_driver_->launch(copy_kernel(), {1, 32}, arguments.data(), stream(0));
  first_driver_->synchronize(stream(0));
}

}  // namespace dovetail::detail
