#pragma once

#include "dovetail/analysis/internal/report_page.hpp"
#include "dovetail/analysis/internal/traced_program.hpp"

namespace dovetail::cli {

/// For a run of an imported program, whose copies are times and whose tasks may be iterations: each GPU
/// command's traced size, and a name that it has however the program was changed. `traced` comes from the
/// same import.
[[nodiscard]] std::map<std::size_t, detail::command_label> traced_labels(
    const timeline& run, const timeline& traced, const detail::traced_program& program);

}  // namespace dovetail::cli
