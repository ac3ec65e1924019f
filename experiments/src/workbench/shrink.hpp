#pragma once

#include <functional>

#include "dovetail/model/workload.hpp"

namespace dovetail::experiments {

/// The workload without that task, and without all that referred to it.
[[nodiscard]] workload without_task(workload work, task_id gone);

/// Takes away tasks, commands, dependencies and settings, and rounds figures, for as long as `still` holds.
[[nodiscard]] workload shrink(workload work, const std::function<bool(const workload&)>& still);

}  // namespace dovetail::experiments
