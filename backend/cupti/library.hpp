#pragma once

#include <string>

#include <cupti.h>

namespace dovetail::detail {

/// The functions that the tracer calls.
struct cupti_library {
  std::string path;
  decltype(&cuptiGetResultString) result_string = nullptr;
  decltype(&cuptiActivityRegisterTimestampCallback) register_clock = nullptr;
  decltype(&cuptiActivityRegisterCallbacks) register_buffers = nullptr;
  decltype(&cuptiActivityEnable) enable = nullptr;
  decltype(&cuptiActivityDisable) disable = nullptr;
  decltype(&cuptiActivityFlushAll) flush_all = nullptr;
  decltype(&cuptiActivityGetNextRecord) next_record = nullptr;
  decltype(&cuptiSubscribe) subscribe = nullptr;
  decltype(&cuptiUnsubscribe) unsubscribe = nullptr;
  decltype(&cuptiGetCallbackName) name_of_call = nullptr;
  decltype(&cuptiEnableCallback) enable_call = nullptr;
};

/// Loads it on first use, and never closes it. Throws `tracing_error`.
const cupti_library& cupti();

}  // namespace dovetail::detail
