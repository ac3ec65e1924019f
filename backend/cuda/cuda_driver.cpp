#include <array>
#include <tuple>

#include <fmt/core.h>
#include <nvtx3/nvToolsExt.h>

#include "card_part.hpp"
#include "dovetail/backend/detail/driver.hpp"
#include "dovetail/backend/internal/handles.hpp"
#include "dovetail/model/command.hpp"
#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/quantity.hpp"

namespace dovetail::detail {
namespace {

void check_allocation(cudaError_t status, std::size_t bytes, std::string_view kind) {
  if (status != cudaErrorMemoryAllocation) return check(status);
  cudaGetLastError();
  throw run_error(fmt::format("CUDA: {} of {} memory is more than is free", pretty(byte_count{bytes}), kind));
}

dim3 as_dim3(extent size) { return {size.x, size.y, size.z}; }

class cuda_driver final : public driver {
public:
  explicit cuda_driver(gpu_properties card, std::unique_ptr<card_part> part = nullptr)
      : properties_(std::move(card)), context_(properties_.index), part_(std::move(part)) {
    const call_scope scope = calling();
    if (const cudaError_t status = cudaFree(nullptr); status != cudaSuccess)
      throw no_gpu_error(cudaGetErrorString(status));

    int has_pools = 0;
    check(cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, properties_.index));
    if (has_pools == 0) return;
    // The default pool gives all back at each sync, and then takes far longer than a launch to grow again.
    cudaMemPoolProps wanted{};
    wanted.allocType = cudaMemAllocationTypePinned;
    wanted.location = {cudaMemLocationTypeDevice, properties_.index};
    cudaMemPool_t pool = nullptr;
    check(cudaMemPoolCreate(&pool, &wanted));
    pool_.reset(pool);
    std::uint64_t kept = mebibytes(64).count;
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept));
  }

  cuda_driver(const cuda_driver&) = delete;
  cuda_driver& operator=(const cuda_driver&) = delete;

  ~cuda_driver() override {
    const call_scope scope = calling();
    pool_.reset();
  }

  [[nodiscard]] const gpu_properties& properties() const override { return properties_; }
  void make_current() override { check(cudaSetDevice(properties_.index)); }

  bool enable_peer_access(const gpu_properties& other) override {
    if (other.index == properties_.index) return true;
    const call_scope scope = calling();
    const cudaError_t status = cudaDeviceEnablePeerAccess(other.index, 0);
    cudaGetLastError();
    return status == cudaSuccess || status == cudaErrorPeerAccessAlreadyEnabled;
  }

  stream_ref create_stream() override {
    const call_scope scope = calling();
    if (part_) return part_->create_stream(0);
    cudaStream_t stream = nullptr;
    check(cudaStreamCreate(&stream));
    return stream;
  }

  stream_ref create_urgent_stream() override {
    const call_scope scope = calling();
    int highest = 0;
    check(cudaDeviceGetStreamPriorityRange(nullptr, &highest));
    if (part_) return part_->create_stream(highest);
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithPriority(&stream, cudaStreamDefault, highest));
    return stream;
  }

  stream_ref legacy_stream() override {
    if (part_) throw run_error("a part of a card has no default stream");
    return cudaStreamLegacy;
  }

  event_ref create_event(bool is_timed) override {
    const call_scope scope = calling();
    return make_event(is_timed ? cudaEventDefault : cudaEventDisableTiming).release();
  }

  void destroy(stream_ref stream) noexcept override {
    if (part_) part_->forget(stream);
    calling().report(cudaStreamDestroy(stream));
  }

  void destroy(event_ref event) noexcept override { calling().report(cudaEventDestroy(event)); }

  bool is_capturing(stream_ref stream) override {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    calling().check(cudaStreamIsCapturing(stream, &status));
    return status != cudaStreamCaptureStatusNone;
  }

  void record(event_ref event, stream_ref stream) override {
    enqueueing().check(cudaEventRecord(event, stream));
  }

  void wait_for(event_ref event, stream_ref waiting) override {
    enqueueing().check(cudaStreamWaitEvent(waiting, event));
  }

  void synchronize(stream_ref stream) override { calling().check(cudaStreamSynchronize(stream)); }

  void synchronize(event_ref event) override { calling().check(cudaEventSynchronize(event)); }

  bool has_passed(event_ref event) override {
    const call_scope scope = calling();
    const cudaError_t status = cudaEventQuery(event);
    if (status != cudaErrorNotReady) check(status);
    return status == cudaSuccess;
  }

  duration elapsed(event_ref from, event_ref to) override {
    float milliseconds = 0;
    calling().check(cudaEventElapsedTime(&milliseconds, from, to));
    return std::chrono::round<std::chrono::nanoseconds>(from_us(1e3 * milliseconds));
  }

  void synchronize_device() override {
    const call_scope scope = calling();
    part_ ? part_->synchronize() : check(cudaDeviceSynchronize());
  }

  byte_count free_memory() override {
    std::size_t free = 0;
    std::size_t total = 0;
    calling().check(cudaMemGetInfo(&free, &total));
    return {free};
  }

  std::byte* allocate(memory_space space, std::size_t bytes) override {
    const call_scope scope = calling();
    void* memory = nullptr;
    if (space == memory_space::device) {
      check_allocation(cudaMalloc(&memory, bytes), bytes, "device");
    } else {
      check_allocation(cudaHostAlloc(&memory, bytes, cudaHostAllocMapped), bytes, "pinned host");
    }
    return static_cast<std::byte*>(memory);
  }

  void release(memory_space space, std::byte* memory) noexcept override {
    calling().report(space == memory_space::device ? cudaFree(memory) : cudaFreeHost(memory));
  }

  std::byte* allocate_on(stream_ref stream, std::size_t bytes) override {
    const call_scope scope = calling();
    if (!pool_) return allocate(memory_space::device, bytes);
    void* memory = nullptr;
    check_allocation(cudaMallocFromPoolAsync(&memory, bytes, pool_.get(), stream), bytes, "device");
    return static_cast<std::byte*>(memory);
  }

  void release_on(stream_ref stream, std::byte* memory) noexcept override {
    calling().report(pool_ ? cudaFreeAsync(memory, stream) : cudaFree(memory));
  }

  memory_region locate(const std::byte* address) override {
    const call_scope scope = calling();
    unsigned type = 0;
    unsigned is_managed = 0;
    CUdeviceptr on_device = 0;
    CUdeviceptr first = 0;
    std::size_t size = 0;
    std::array wanted{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                      CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                      CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    std::array<void*, wanted.size()> answers{&type, &is_managed, &on_device, &first, &size};
    const auto given = reinterpret_cast<CUdeviceptr>(address);
    if (context_.get_pointer_attributes(wanted.size(), wanted.data(), answers.data(), given) != CUDA_SUCCESS)
      return {};
    if (is_managed != 0) return {memory_space::pageable, first, size};
    if (type == CU_MEMORYTYPE_DEVICE) return {memory_space::device, first, size};
    if (type == CU_MEMORYTYPE_HOST && on_device == given) return {memory_space::pinned, first, size};
    return {};
  }

  void copy(copy_piece first, copy_rows rows, stream_ref stream) override {
    enqueueing().check(rows.count == 1
                           ? cudaMemcpyAsync(first.to, first.from, first.bytes, cudaMemcpyDefault, stream)
                           : cudaMemcpy2DAsync(first.to, rows.to_pitch, first.from, rows.from_pitch,
                                               first.bytes, rows.count, cudaMemcpyDefault, stream));
  }

  void copy_scattered(std::span<const copy_piece> pieces, stream_ref stream) override {
    const copy_piece* first = pieces.data();
    std::size_t count = pieces.size();
    std::array<void*, 2> arguments{static_cast<void*>(&first), &count};
    // A block on each multiprocessor fills the link, and leaves room for the user's kernels.
    launch(copy_kernel(), {std::min<std::size_t>(count, properties_.multiprocessors), copy_kernel_threads},
           arguments.data(), stream);
  }

  std::size_t copy_batch(std::span<const copy_piece> pieces, stream_ref stream) override {
#if CUDART_VERSION >= 13000
    if (stream != cudaStreamLegacy) {  // Which a batch does not take.
      std::vector<void*> to(pieces.size());
      std::vector<const void*> from(pieces.size());
      std::vector<std::size_t> sizes(pieces.size());
      for (std::size_t at = 0; at < pieces.size(); ++at)
        std::tie(to[at], from[at], sizes[at]) = std::tie(pieces[at].to, pieces[at].from, pieces[at].bytes);
      cudaMemcpyAttributes rules{.srcAccessOrder = cudaMemcpySrcAccessOrderStream};
      std::size_t first = 0;
      calling().check(cudaMemcpyBatchAsync(to.data(), from.data(), sizes.data(), pieces.size(), &rules,
                                           &first, 1, stream));
      return 1;
    }
#endif
    for (const copy_piece& each : pieces) copy(each, {}, stream);
    return pieces.size();
  }

  void zero(std::byte* memory, std::size_t bytes, stream_ref stream) override {
    enqueueing().check(cudaMemsetAsync(memory, 0, bytes, stream));
  }

  void launch(const void* entry, const launch_shape& shape, void** arguments, stream_ref stream) override {
    const call_scope scope = enqueueing();
    const auto attempt = [&] {
      const cudaError_t status = cudaLaunchKernel(entry, as_dim3(shape.blocks), as_dim3(shape.threads),
                                                  arguments, shape.shared_bytes, stream);
      if (status != cudaSuccess) cudaGetLastError();  // Or the user's next launch would be blamed for it.
      return status;
    };
    cudaError_t status = attempt();
    if (status != cudaSuccess && try_to_allow_shared_memory(entry, shape.shared_bytes)) status = attempt();
    if (status == cudaSuccess) return;
    throw run_error(
        fmt::format("CUDA: {} ({}), in a launch of {:.0f} blocks with {:.0f} threads and {} of shared memory",
                    cudaGetErrorString(status), cudaGetErrorName(status), shape.blocks.count(),
                    shape.threads.count(), pretty(byte_count{shape.shared_bytes})));
  }

  graph_ref create_graph(std::span<const kernel_launch> launches) override {
    // A kernel's node gets the multiprocessors of the context that is current, whichever stream launches it.
    const call_scope scope(context_, part_ ? part_->context() : context_.handle, true);
    cudaGraph_t outline = nullptr;
    check(cudaGraphCreate(&outline, 0));
    const std::unique_ptr<CUgraph_st, releaser<cudaGraphDestroy>> owned(outline);
    cudaGraphNode_t last = nullptr;
    for (const kernel_launch& each : launches) {
      const cudaKernelNodeParams node{.func = const_cast<void*>(each.entry),
                                      .gridDim = as_dim3(each.shape.blocks),
                                      .blockDim = as_dim3(each.shape.threads),
                                      .sharedMemBytes = static_cast<unsigned>(each.shape.shared_bytes),
                                      .kernelParams = each.arguments};
      cudaGraphNode_t before = last;
      check(cudaGraphAddKernelNode(&last, outline, &before, before == nullptr ? 0 : 1, &node));
    }
    cudaGraphExec_t made = nullptr;
    check(cudaGraphInstantiate(&made, outline, 0));
    return made;
  }

  void launch_graph(graph_ref graph, stream_ref stream) override {
    calling().check(cudaGraphLaunch(graph, stream));
  }

  void destroy(graph_ref graph) noexcept override { calling().report(cudaGraphExecDestroy(graph)); }

  void run_checked(const std::function<void()>& calls) override {
    const call_scope scope = calling();
    cudaGetLastError();
    calls();
    const cudaError_t status = cudaGetLastError();
    if (status != cudaSuccess && status != cudaErrorNotReady)
      throw run_error(fmt::format("CUDA: {} ({})", cudaGetErrorString(status), cudaGetErrorName(status)));
  }

  void push_range(const char* name) noexcept override { nvtxRangePushA(name); }
  void pop_range() noexcept override { nvtxRangePop(); }

private:
  [[nodiscard]] call_scope calling() const { return {context_, true}; }

  /// Quicker, for calls that only put work on a stream.
  [[nodiscard]] call_scope enqueueing() const { return {context_, false}; }

  /// Only after a launch has failed, so that other launches cost no more calls.
  [[nodiscard]] static bool try_to_allow_shared_memory(const void* entry, std::size_t bytes) {
    try {
      allow_shared_memory(entry, bytes);
      return true;
    } catch (const run_error&) {
      cudaGetLastError();
      return false;
    }
  }

  gpu_properties properties_;
  primary_context context_;
  std::unique_ptr<card_part> part_;  // Null for a whole card.
  std::unique_ptr<CUmemPoolHandle_st, releaser<cudaMemPoolDestroy>> pool_;
};

}  // namespace

std::vector<gpu_properties> list_gpus() {
  int version = 0;
  if (cudaDriverGetVersion(&version) != cudaSuccess || version == 0)
    throw no_gpu_error("no NVIDIA driver is installed");
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess)
    throw no_gpu_error(cudaGetErrorString(status));
  std::vector<gpu_properties> cards;
  for (int index = 0; index < count; ++index) {
    cudaDeviceProp card{};
    check(cudaGetDeviceProperties(&card, index));
    cards.push_back({.index = index,
                     .name = std::data(card.name),
                     .compute_capability = 10 * card.major + card.minor,
                     .memory = {card.totalGlobalMem},
                     .multiprocessors = static_cast<unsigned>(card.multiProcessorCount),
                     .shared_memory_per_block = {card.sharedMemPerBlockOptin},
                     .copies_both_ways = card.asyncEngineCount >= 2});
  }
  return cards;
}

std::unique_ptr<driver> open_driver(const gpu_properties& card) {
  return std::make_unique<cuda_driver>(card);
}

std::vector<std::unique_ptr<driver>> open_parts(const gpu_properties& card, unsigned count) {
  if (count == 0 || count > max_devices || card.parts > 1)
    throw input_error(fmt::format("a whole card can be cut into 1 to {} parts", max_devices));
  std::vector<std::unique_ptr<driver>> drivers;
  if (count == 1) {
    drivers.push_back(open_driver(card));
    return drivers;
  }
  const primary_context whole(card.index);
  const call_scope scope(whole, true);
  for (std::unique_ptr<card_part>& part : card_part::cut(card, count)) {
    gpu_properties own = card;
    own.parts = count;
    own.multiprocessors = part->multiprocessors();
    drivers.push_back(std::make_unique<cuda_driver>(std::move(own), std::move(part)));
  }
  return drivers;
}

}  // namespace dovetail::detail
