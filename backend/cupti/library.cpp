#include "library.hpp"

#include <array>

#include <dlfcn.h>
#include <fmt/core.h>

#include "dovetail/backend/internal/tracer.hpp"

namespace dovetail::detail {
namespace {

void* open_cupti() {
  constexpr int release = CUDA_VERSION / 1000;
  const std::string name = fmt::format("libcupti.so.{}", release);
  // The loader's own path, the toolkit of the build, and where NVIDIA's installers put one.
  constexpr std::array folders{"", DOVETAIL_CUPTI_FOLDER "/", "/usr/local/cuda/lib64/",
                               "/usr/local/cuda/extras/CUPTI/lib64/"};
  for (const char* folder : folders) {
    if (void* library = dlopen((folder + name).c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
  }
  throw tracing_error(fmt::format("{} of the CUDA Toolkit {} cannot be loaded", name, release));
}

template <typename Function>
void look_up(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (function == nullptr) throw tracing_error(fmt::format("this CUPTI has no {}", name));
}

cupti_library load_cupti() {
  void* library = open_cupti();
  cupti_library calls;
  look_up(library, "cuptiGetResultString", calls.result_string);
  look_up(library, "cuptiActivityRegisterTimestampCallback", calls.register_clock);
  look_up(library, "cuptiActivityRegisterCallbacks", calls.register_buffers);
  look_up(library, "cuptiActivityEnable", calls.enable);
  look_up(library, "cuptiActivityDisable", calls.disable);
  look_up(library, "cuptiActivityFlushAll", calls.flush_all);
  look_up(library, "cuptiActivityGetNextRecord", calls.next_record);
  look_up(library, "cuptiSubscribe", calls.subscribe);
  look_up(library, "cuptiUnsubscribe", calls.unsubscribe);
  look_up(library, "cuptiGetCallbackName", calls.name_of_call);
  look_up(library, "cuptiEnableCallback", calls.enable_call);
  if (Dl_info place{}; dladdr(reinterpret_cast<void*>(calls.enable), &place) != 0)
    calls.path = place.dli_fname;
  return calls;
}

}  // namespace

const cupti_library& cupti() {
  static const cupti_library calls = load_cupti();
  return calls;
}

std::string cupti_path() { return cupti().path; }

}  // namespace dovetail::detail
