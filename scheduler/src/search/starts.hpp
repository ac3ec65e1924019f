#pragma once

#include <string>
#include <vector>

#include "search/search.hpp"

namespace dovetail::detail {

/// Another policy, whose schedule the search starts from.
struct start {
  std::string spec;
  bool is_on_lanes = false;  ///< It dispatches as the search's own schedules do by default.
  bool issues_late = false;  ///< Each command only once its inputs have ended.
};

/// The quick ones first, so that a short budget leaves out as few as can be.
[[nodiscard]] std::vector<start> starts_for(const workload& resolved, const machine& target,
                                            const search_options& options);

}  // namespace dovetail::detail
