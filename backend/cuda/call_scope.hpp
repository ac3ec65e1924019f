#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

namespace dovetail::detail {

/// Functions of CUDA's driver interface that its runtime lacks. They are looked up and not linked, so that a
/// program starts on a computer without a driver.
struct driver_functions {
  decltype(&cuDeviceGet) get_device;
  decltype(&cuDevicePrimaryCtxRetain) retain_primary_context;
  decltype(&cuCtxGetCurrent) get_context;
  decltype(&cuCtxPushCurrent) push_context;
  decltype(&cuCtxPopCurrent) pop_context;
  decltype(&cuPointerGetAttributes) get_pointer_attributes;
};

/// The context that CUDA's runtime uses for a GPU. It lasts as long as the process.
struct primary_context {
  /// Throws `no_gpu_error`, or `run_error` if the driver lacks a function.
  explicit primary_context(int index);

  const driver_functions* functions;
  CUcontext handle = nullptr;
};

/// Makes a GPU current for the calling thread, and leaves the thread as it was afterwards. It sets the
/// context and not the device, since `cudaSetDevice(0)`, to go back, would make a context on GPU 0.
class context_scope {
public:
  explicit context_scope(const primary_context& context) noexcept;
  context_scope(const context_scope&) = delete;
  context_scope& operator=(const context_scope&) = delete;
  ~context_scope();

private:
  const driver_functions* functions_;
  bool has_pushed_ = false;
};

/// The same, for calls that do more than put work on a stream, such as `cudaEventQuery`. While any other
/// thread captures a graph, CUDA would refuse those and spoil the graph. So this also relaxes the thread's
/// capture mode.
class call_scope {
public:
  explicit call_scope(const primary_context& context) noexcept;
  call_scope(const call_scope&) = delete;
  call_scope& operator=(const call_scope&) = delete;
  ~call_scope();

private:
  context_scope context_;
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
  bool has_relaxed_;
};

}  // namespace dovetail::detail
