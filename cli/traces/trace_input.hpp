#pragma once

// The traces and the GPUs that the command line names.

#include <string>

#include "cli/commands.hpp"
#include "cli/views/report.hpp"
#include "dovetail/analysis/internal/traced_program.hpp"

namespace dovetail::cli {

/// Prints their notes, and checks that each has any chosen device.
[[nodiscard]] std::vector<detail::trace> load_traces(const invocation& call);

/// Such as `GPU 0 (NVIDIA H200)`, or `2 GPUs`.
[[nodiscard]] std::string job_title(detail::traced_job job);

/// Says which GPU of which file each device is, if there are several.
void add_devices(report& findings, detail::traced_job job);

/// One GPU's traced timeline.
[[nodiscard]] document draw_trace(const invocation& call, const detail::trace& source, detail::gpu_number id);

/// Such as `GPU 0 (NVIDIA H200)`.
[[nodiscard]] std::string device_title(const detail::trace& source, detail::gpu_number id);

/// Lists what a prediction from a trace takes for granted.
void add_assumptions(report& findings, const std::vector<std::string>& assumptions);

}  // namespace dovetail::cli
