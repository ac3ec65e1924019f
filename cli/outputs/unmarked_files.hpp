#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "cli/outputs/provenance.hpp"

namespace dovetail::cli {

/// Whether a file without a mark is, by its content and layout, an output of this origin. `head` is its first
/// kilobyte, and `whole` is called only if that fits. A plain workload never is one: anyone may have written
/// it.
[[nodiscard]] bool is_unmarked_output(const output_origin& origin, std::string_view head,
                                      const std::function<std::string()>& whole);

}  // namespace dovetail::cli
