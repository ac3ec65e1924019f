#pragma once

#include "dovetail/analysis/internal/traced_program.hpp"

namespace dovetail::detail {

[[nodiscard]] inline bool is_pageable(const program_step& step) {
  return step.traced->memory == host_memory::pageable;
}

/// A large pageable copy goes through the host's caches, and the work after it is slower until those have
/// filled again. Takes that out, and gives how much it was.
[[nodiscard]] duration take_out_cold_caches(traced_program& program, guess_set view);

}  // namespace dovetail::detail
