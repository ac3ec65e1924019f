#include "card_part.hpp"

#include <fmt/core.h>

namespace dovetail::detail {

#if CUDA_VERSION >= 12050

namespace {

constexpr unsigned with_green_streams = 12'050;

/// Calls the function of CUDA's driver interface that has this name and type.
template <typename Function, typename... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  Function* const function = driver_function{name, with_green_streams};
  check(static_cast<cudaError_t>(
      function(arguments...)));  // The runtime numbers its errors as the driver does.
}

/// The driver rounds a part's size up to whole clusters, so this takes the largest size that gives enough.
std::vector<CUdevResource> equal_groups(CUdevice card, unsigned count) {
  CUdevResource all{};
  call_driver<decltype(cuDeviceGetDevResource)>("cuDeviceGetDevResource", card, &all,
                                                CU_DEV_RESOURCE_TYPE_SM);
  std::vector<CUdevResource> groups(count);
  for (unsigned size = all.sm.smCount / count; size > 0; --size) {
    unsigned made = count;
    CUdevResource rest{};
    call_driver<decltype(cuDevSmResourceSplitByCount)>("cuDevSmResourceSplitByCount", groups.data(), &made,
                                                       &all, &rest, 0U, size);
    if (made == count) return groups;
  }
  return {};
}

}  // namespace

std::vector<std::unique_ptr<card_part>> card_part::cut(const gpu_properties& card, unsigned count) {
  CUdevice handle = 0;
  call_driver<decltype(cuDeviceGet)>("cuDeviceGet", &handle, card.index);
  std::vector<std::unique_ptr<card_part>> parts;
  for (CUdevResource& group : equal_groups(handle, count)) {
    CUdevResourceDesc resources = nullptr;
    call_driver<decltype(cuDevResourceGenerateDesc)>("cuDevResourceGenerateDesc", &resources, &group, 1U);
    CUgreenCtx made = nullptr;
    call_driver<decltype(cuGreenCtxCreate)>("cuGreenCtxCreate", &made, resources, handle,
                                            CU_GREEN_CTX_DEFAULT_STREAM);
    parts.push_back(std::make_unique<card_part>(made, group.sm.smCount));
  }
  if (parts.empty()) {
    throw input_error(fmt::format("the {} multiprocessors of GPU {} ({}) cannot be cut into {} parts",
                                  card.multiprocessors, card.index, card.name, count));
  }
  return parts;
}

card_part::card_part(CUgreenCtx_st* handle, unsigned multiprocessors)
    : handle_(handle),
      destroy_(driver_function{"cuGreenCtxDestroy", with_green_streams}),
      multiprocessors_(multiprocessors) {
  call_driver<decltype(cuCtxFromGreenCtx)>("cuCtxFromGreenCtx", &context_, handle);
}

cudaStream_t card_part::create_stream(int priority) {
  const std::scoped_lock lock(mutex_);
  streams_.reserve(streams_.size() + 1);
  cudaStream_t stream = nullptr;
  call_driver<decltype(cuGreenCtxStreamCreate)>("cuGreenCtxStreamCreate", &stream, handle_,
                                                CU_STREAM_NON_BLOCKING, priority);
  return streams_.emplace_back(stream);
}

#else

std::vector<std::unique_ptr<card_part>> card_part::cut(const gpu_properties& /*card*/, unsigned /*count*/) {
  throw no_gpu_error("parts of a card need a build with CUDA 12.5 or later");
}

cudaStream_t card_part::create_stream(int /*priority*/) {
  return nullptr;
}  // There is never a part to call it on.

#endif

card_part::~card_part() { report(static_cast<cudaError_t>(destroy_(handle_))); }

void card_part::forget(cudaStream_t stream) noexcept {
  const std::scoped_lock lock(mutex_);
  std::erase(streams_, stream);
}

void card_part::synchronize() {
  std::unique_lock lock(mutex_);
  const std::vector<cudaStream_t> all = streams_;
  lock.unlock();
  for (cudaStream_t each : all) check(cudaStreamSynchronize(each));
}

}  // namespace dovetail::detail
