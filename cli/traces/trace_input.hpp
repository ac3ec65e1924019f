#pragma once

// The trace and the GPU that the command line names.

#include <string>

#include "cli/commands.hpp"
#include "cli/views/report.hpp"
#include "dovetail/analysis/internal/traced_program.hpp"

namespace dovetail::cli {

/// Prints its notes, and checks that it has any chosen device.
[[nodiscard]] detail::trace load_trace(const invocation& call);

/// The chosen or the only one. Throws `input_error`.
[[nodiscard]] detail::device_work one_device(const invocation& call, const detail::trace& source);

/// Adds one GPU's traced timeline to the page, and gives it for the terminal.
[[nodiscard]] std::string draw_trace(const invocation& call, const detail::trace& source,
                                     detail::device_id id);

/// Such as `GPU 0 (NVIDIA H200)`.
[[nodiscard]] std::string device_title(const detail::trace& source, detail::device_id id);

/// Lists what a prediction from a trace takes for granted.
void add_assumptions(report& findings, const std::vector<std::string>& assumptions);

}  // namespace dovetail::cli
