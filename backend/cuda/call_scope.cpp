#include "call_scope.hpp"

#include <string>

#include "dovetail/backend/internal/handles.hpp"
#include "dovetail/model/errors.hpp"

namespace dovetail::detail {
namespace {

template <typename Function>
void look_up(const char* name, Function& function) {
  constexpr unsigned since = 12'000;
  void* found = nullptr;
#if CUDART_VERSION >= 12050
  check(cudaGetDriverEntryPointByVersion(name, &found, since, cudaEnableDefault));
#else
  static_assert(CUDART_VERSION >= since);
  check(cudaGetDriverEntryPoint(name, &found, cudaEnableDefault));
#endif
  if (found == nullptr) throw run_error(std::string("CUDA: the driver has no ") + name);
  function = reinterpret_cast<Function>(found);
}

const driver_functions& find_driver_functions() {
  static const driver_functions functions = [] {
    driver_functions found{};
    look_up("cuDeviceGet", found.get_device);
    look_up("cuDevicePrimaryCtxRetain", found.retain_primary_context);
    look_up("cuCtxGetCurrent", found.get_context);
    look_up("cuCtxPushCurrent", found.push_context);
    look_up("cuCtxPopCurrent", found.pop_context);
    look_up("cuPointerGetAttributes", found.get_pointer_attributes);
    return found;
  }();
  return functions;
}

}  // namespace

primary_context::primary_context(int index) : functions(&find_driver_functions()) {
  CUdevice card = 0;
  CUresult status = functions->get_device(&card, index);
  if (status == CUDA_SUCCESS) status = functions->retain_primary_context(&handle, card);
  // The runtime numbers its errors as the driver does.
  if (status != CUDA_SUCCESS) throw no_gpu_error(cudaGetErrorString(static_cast<cudaError_t>(status)));
}

// Where one of these calls fails, the call that the scope is for fails too, and reports it.
context_scope::context_scope(const primary_context& context) noexcept : functions_(context.functions) {
  CUcontext current = nullptr;
  has_pushed_ = functions_->get_context(&current) == CUDA_SUCCESS && current != context.handle &&
                functions_->push_context(context.handle) == CUDA_SUCCESS;
}

context_scope::~context_scope() {
  CUcontext popped = nullptr;
  if (has_pushed_) functions_->pop_context(&popped);
}

call_scope::call_scope(const primary_context& context) noexcept
    : context_(context), has_relaxed_(cudaThreadExchangeStreamCaptureMode(&mode_) == cudaSuccess) {}

call_scope::~call_scope() {
  if (has_relaxed_) cudaThreadExchangeStreamCaptureMode(&mode_);
}

}  // namespace dovetail::detail
