#pragma once

#include "dovetail/model/machine.hpp"
#include "dovetail/model/workload.hpp"

namespace dovetail {

/// Makes a workload ready to schedule on a machine: real kernels get their commands, copies that were
/// given as times get their sizes, and tasks run after those whose data or buffers they need. Throws
/// `input_error` for a cycle, or for work that the machine cannot describe.
[[nodiscard]] workload resolve(workload work, const machine& target);

}  // namespace dovetail
