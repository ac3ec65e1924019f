#pragma once

// What was different about two runs, apart from their timelines.

#include <string>

#include "cli/invocation.hpp"

namespace dovetail::cli {

/// Such as "predicted" or "measured".
[[nodiscard]] std::string_view source_in_words(const run_record& run);

/// Empty if the run does not say.
[[nodiscard]] std::string name_of_machine(const run_record& run);

/// A sentence such as "They differ in the policy (serial against reorder) and the machine (memory)."
[[nodiscard]] std::string differences_between(const invocation& call, const run_record& a,
                                              const run_record& b);

}  // namespace dovetail::cli
