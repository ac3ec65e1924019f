#pragma once

#include <source_location>
#include <string>

#include <cuda.h>

#include "dovetail/backend/internal/handles.hpp"
#include "dovetail/model/errors.hpp"

namespace dovetail::detail {

/// Converts to the function of CUDA's driver interface that has this name.
struct driver_function {
  const char* name;
  unsigned since = 12'000;  ///< The version of CUDA whose form of it is wanted.

  template <typename Function>
  operator Function*() const {
    void* found = nullptr;
#if CUDART_VERSION >= 12050
    check(cudaGetDriverEntryPointByVersion(name, &found, since, cudaEnableDefault));
#else
    check(cudaGetDriverEntryPoint(name, &found, cudaEnableDefault));
#endif
    if (found == nullptr) throw run_error(std::string("CUDA: the driver has no ") + name);
    return reinterpret_cast<Function*>(found);
  }
};

/// The context that CUDA's runtime uses for a GPU, which lasts as long as the process, and the functions that
/// the runtime lacks. Those are looked up and not linked, so that a program starts without a driver.
struct primary_context {
  /// Throws `no_gpu_error`, or `run_error` if the driver lacks a function.
  explicit primary_context(int index) {
    CUdevice card = 0;
    CUresult status = get_device(&card, index);
    if (status == CUDA_SUCCESS) status = retain(&handle, card);
    // The runtime numbers its errors as the driver does.
    if (status != CUDA_SUCCESS) throw no_gpu_error(cudaGetErrorString(static_cast<cudaError_t>(status)));
  }

  decltype(&cuDeviceGet) get_device = driver_function{"cuDeviceGet"};
  decltype(&cuDevicePrimaryCtxRetain) retain = driver_function{"cuDevicePrimaryCtxRetain"};
  decltype(&cuCtxGetCurrent) get_current = driver_function{"cuCtxGetCurrent"};
  decltype(&cuCtxPushCurrent) push = driver_function{"cuCtxPushCurrent"};
  decltype(&cuCtxPopCurrent) pop = driver_function{"cuCtxPopCurrent"};
  decltype(&cuPointerGetAttributes) get_pointer_attributes = driver_function{"cuPointerGetAttributes"};
  CUcontext handle = nullptr;
};

/// Makes a GPU current for the calling thread, and leaves the thread as it was afterwards. It sets the
/// context and not the device, since `cudaSetDevice(0)`, to go back, would make a context on GPU 0.
class call_scope {
public:
  /// While any other thread captures a graph, CUDA refuses calls that do more than put work on a stream, such
  /// as `cudaEventQuery`, and spoils the graph. `relaxes_capture` permits them.
  /// Where a call in here fails, the one that the scope is for fails too, and reports it.
  call_scope(const primary_context& context, bool relaxes_capture) noexcept
      : call_scope(context, context.handle, relaxes_capture) {}

  /// The same for another context on that GPU.
  call_scope(const primary_context& context, CUcontext wanted, bool relaxes_capture) noexcept
      : context_(&context) {
    CUcontext current = nullptr;
    has_pushed_ = context.get_current(&current) == CUDA_SUCCESS && current != wanted &&
                  context.push(wanted) == CUDA_SUCCESS;
    has_relaxed_ = relaxes_capture && cudaThreadExchangeStreamCaptureMode(&mode_) == cudaSuccess;
  }
  call_scope(const call_scope&) = delete;
  call_scope& operator=(const call_scope&) = delete;

  ~call_scope() {
    if (has_relaxed_) cudaThreadExchangeStreamCaptureMode(&mode_);
    CUcontext popped = nullptr;
    if (has_pushed_) context_->pop(&popped);
  }

  // In `scope().check(cudaCall())`, C++ makes the scope before it makes the call.
  static void check(cudaError_t status, std::source_location where = std::source_location::current()) {
    detail::check(status, where);
  }
  static void report(cudaError_t status,
                     std::source_location where = std::source_location::current()) noexcept {
    detail::report(status, where);
  }

private:
  const primary_context* context_;
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
  bool has_pushed_ = false;
  bool has_relaxed_ = false;
};

}  // namespace dovetail::detail
