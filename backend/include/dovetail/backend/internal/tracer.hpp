#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "dovetail/model/command.hpp"
#include "dovetail/model/errors.hpp"

namespace dovetail::detail {

/// CUPTI is missing, or it is taken: it serves one client, which may be a profiler or compute-sanitizer.
struct tracing_error : run_error {
  using run_error::run_error;
};

/// Loads CUPTI, and gives its file. Throws `tracing_error`.
[[nodiscard]] std::string cupti_path();

/// The command of one of several runs for which a call was made.
struct trace_label {
  std::size_t run = 0;
  command_ref ref;

  friend auto operator<=>(const trace_label&, const trace_label&) = default;
};

/// While it lives, what the calling thread puts on streams is traced under this label.
class label_scope {
public:
  explicit label_scope(const trace_label& label);
  label_scope(const label_scope&) = delete;
  label_scope& operator=(const label_scope&) = delete;
  ~label_scope();
};

/// A kernel, a memset or a copy. One call can make several, as a graph or a staged copy does.
struct traced_operation {
  trace_label label;
  std::chrono::steady_clock::time_point start;
  std::chrono::steady_clock::time_point end;
};

/// Records the GPU's own times for all labelled work while it lives. One at a time.
class tracer {
public:
  tracer();
  tracer(const tracer&) = delete;
  tracer& operator=(const tracer&) = delete;
  ~tracer();

  /// In no order. The GPU must be idle. The calls that follow this one stall.
  [[nodiscard]] std::vector<traced_operation> take() const;
};

}  // namespace dovetail::detail
