// Other profilers' files, which are not read but refused by name.

#include <array>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "trace_readers/formats.hpp"

namespace dovetail::detail {

void refuse_format(std::string_view format) {
  throw value_error(fmt::format(
      "this is {}, which Dovetail does not read. Record with PyTorch's profiler (CUDA or ROCm), or with "
      "Nsight Systems and then `nsys export --type sqlite`",
      format));
}

void refuse_known_format(std::string_view bytes) {
  struct signature {
    std::string_view mark;
    std::string_view format;
  };
  // The first that fits counts.
  static constexpr auto signatures =
      std::to_array<signature>({{R"("rocprofiler-sdk-tool")", "the JSON of rocprofv3"},
                                {"rocpd_", "a rocpd database of rocprof (rocprofv3 or rpd)"},
                                {"Start_Timestamp", "a table of rocprof (rocprofv3 or rocprofv2)"},
                                {"BeginNs", "a trace of rocprof (v1)"},
                                {"CopyHostToDevice", "a trace of rocprof"},
                                {"CPU HIP API", "a trace of rocprof"},
                                {"kernel_dispatch", "a trace of rocprofv3"},
                                {"rocprof", "a trace of rocprof"},
                                {"XLA Modules", "a trace of XLA (TensorFlow or JAX)"},
                                {"hlo_op", "a trace of XLA (TensorFlow or JAX)"},
                                {"/device:GPU", "a trace of TensorFlow or XLA"},
                                {"/device:TPU", "a trace of TensorFlow or XLA"},
                                {"/job:localhost", "a timeline of TensorFlow"},
                                {"/gpu:0", "a timeline of TensorFlow"},
                                {"/host:CPU", "a trace of TensorFlow or XLA"},
                                {R"("model_run")", "a profile of ONNX Runtime"},
                                {R"("CUDA functions")", "a trace of PyTorch's legacy autograd profiler"},
                                {R"("CudaEvent")", "the JSON export of Nsight Systems"},
                                {R"("Section Name","Metric Name")", "a table of Nsight Compute"}});
  for (const signature& each : signatures) {
    if (bytes.find(each.mark) != std::string_view::npos) refuse_format(each.format);
  }
}

}  // namespace dovetail::detail
