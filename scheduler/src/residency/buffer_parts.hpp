#pragma once

#include <span>

#include "dovetail/model/workload.hpp"

namespace dovetail::detail {

/// Sets the part of each buffer that each piece works on. Where a task is partly on the CPU, the CPU's tiles
/// write the first bytes and the GPU's the rest. The steps before and after a real kernel's tiles use no
/// buffer.
void assign_buffer_parts(std::span<task> pieces, std::span<const buffer> buffers);

}  // namespace dovetail::detail
