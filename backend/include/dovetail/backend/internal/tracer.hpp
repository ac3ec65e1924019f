#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "dovetail/model/errors.hpp"

struct CUstream_st;  // NOLINT(readability-identifier-naming): CUDA's name.

namespace dovetail::detail {

/// CUPTI is missing, or it is taken: it serves one client, which may be a profiler or compute-sanitizer.
struct tracing_error : run_error {
  using run_error::run_error;
};

/// Loads CUPTI, and gives its file. Throws `tracing_error`.
[[nodiscard]] std::string cupti_path();

struct traced_operation {
  std::chrono::steady_clock::time_point start;
  std::chrono::steady_clock::time_point end;
  std::uint32_t stream = 0;  ///< As `traced_number_of` gives it.
  bool is_kernel = false;
};

/// The number by which traces know a stream other than the default one. Throws `tracing_error`.
[[nodiscard]] std::uint32_t traced_number_of(CUstream_st* stream);

/// Records the GPU's own times for every kernel, copy and memset while it lives. One at a time.
class tracer {
public:
  tracer();
  tracer(const tracer&) = delete;
  tracer& operator=(const tracer&) = delete;
  ~tracer();

  /// In the order of the calls that made them, and within a graph in that of their starts. The GPU must be
  /// idle. The calls that follow this one stall.
  [[nodiscard]] std::vector<traced_operation> take() const;
};

}  // namespace dovetail::detail
