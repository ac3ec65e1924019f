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

/// Throws `run_error` if the driver lacks one.
[[nodiscard]] const driver_functions& find_driver_functions();

/// The context that CUDA's runtime uses for this GPU. It lasts as long as the process. Throws `no_gpu_error`.
[[nodiscard]] CUcontext primary_context(int index);

/// Makes the calling thread ready for CUDA calls on one GPU, and leaves it as it was afterwards.
///
/// It sets the context and not the device: `cudaSetDevice(0)`, to go back, would make a context on GPU 0. It
/// also relaxes the thread's capture mode. Otherwise, while any other thread captures a graph, CUDA would
/// refuse calls such as `cudaEventQuery` here, and spoil that thread's graph.
class call_scope {
public:
  explicit call_scope(CUcontext context) noexcept;
  call_scope(const call_scope&) = delete;
  call_scope& operator=(const call_scope&) = delete;
  ~call_scope();

private:
  bool has_pushed_ = false;
  bool has_relaxed_ = false;
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

}  // namespace dovetail::detail
