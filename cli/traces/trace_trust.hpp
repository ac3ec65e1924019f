#pragma once

#include <string>
#include <vector>

#include "cli/traces/trace_replay.hpp"

namespace dovetail::cli {

/// What `whatif` came to, as far as trust in it depends on that.
struct whatif_answer {
  detail::interval range;  ///< Of the changed program's makespan, under all guesses.
  duration profiled{};     ///< The makespan as it is, with the profiler's cost
  duration baseline{};     ///< and without.
  bool pins = false;
  bool is_link_unknown = false;
};

/// Why the answer is not to be trusted. Empty if it is.
[[nodiscard]] std::vector<std::string> distortions(const detail::device_work& work, const replay_check& check,
                                                   const whatif_answer& answer);

}  // namespace dovetail::cli
