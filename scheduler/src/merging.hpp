#pragma once

#include <vector>

#include "dovetail/model/machine.hpp"
#include "dovetail/model/workload.hpp"

namespace dovetail::detail {

/// One copy in, one launch for their first kernels, one for their second and so on, and one copy out for all
/// the jobs.
[[nodiscard]] task merge_jobs(std::vector<task> jobs, const machine& target);

}  // namespace dovetail::detail
