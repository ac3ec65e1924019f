#include "dovetail/backend/internal/handles.hpp"

#include <algorithm>
#include <atomic>
#include <climits>
#include <cstdio>
#include <string_view>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"

namespace dovetail::detail {
namespace {

void check_allocation(cudaError_t status, byte_count size, std::string_view kind) {
  if (status != cudaErrorMemoryAllocation) {
    check(status);
    return;
  }
  cudaGetLastError();  // Or the next launch would be blamed for it.
  throw input_error(fmt::format("running it takes {} of {} memory at once, which is more than is free",
                                pretty(size), kind));
}

}  // namespace

void check(cudaError_t status, std::source_location where) {
  if (status == cudaSuccess) return;
  const std::string_view file = where.file_name();
  throw run_error(fmt::format("CUDA: {} ({}, at {}:{})", cudaGetErrorString(status), cudaGetErrorName(status),
                              file.substr(file.rfind('/') + 1), where.line()));
}

void report(cudaError_t status, std::source_location where) noexcept {
  if (status == cudaSuccess || status == cudaErrorCudartUnloading) return;
  static std::atomic<cudaError_t> last{cudaSuccess};  // After a kernel's fault, every call fails alike.
  if (last.exchange(status) == status) return;
  static_cast<void>(std::fprintf(stderr, "dovetail: CUDA: %s (in %s)\n", cudaGetErrorString(status),
                                 where.function_name()));
}

event_handle make_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, flags));
  return event_handle(event);
}

device_memory allocate_on_device(byte_count size) {
  void* memory = nullptr;
  check_allocation(cudaMalloc(&memory, size.count), size, "device");
  return device_memory(static_cast<std::byte*>(memory));
}

pinned_memory allocate_pinned(byte_count size) {
  void* memory = nullptr;
  check_allocation(cudaHostAlloc(&memory, size.count, cudaHostAllocMapped), size, "pinned host");
  return pinned_memory(static_cast<std::byte*>(memory));
}

device_memory copy_to_device(std::span<const std::byte> bytes) {
  device_memory memory = allocate_on_device({bytes.size() + 1});
  check(cudaMemcpy(memory.get(), bytes.data(), bytes.size(), cudaMemcpyHostToDevice));
  check(cudaStreamSynchronize(cudaStreamLegacy));  // The call may return before the bytes are there.
  return memory;
}

void allow_shared_memory(const void* entry, std::size_t dynamic_bytes) {
  cudaFuncAttributes kernel{};
  check(cudaFuncGetAttributes(&kernel, entry));
  if (dynamic_bytes <= static_cast<std::size_t>(kernel.maxDynamicSharedSizeBytes)) return;
  check(cudaFuncSetAttribute(entry, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             static_cast<int>(std::min<std::size_t>(dynamic_bytes, INT_MAX))));
}

}  // namespace dovetail::detail
