#pragma once

#include "dovetail/analysis/internal/traced_program.hpp"

namespace dovetail::detail {

/// Migrations that follow each other within this time belong to one run of page faults.
inline constexpr duration longest_fault = std::chrono::milliseconds{1};

/// How long before its migration a page fault is guessed to have stalled a kernel. The driver first gathers
/// faults, and unmaps and maps the pages.
constexpr duration fault_latency(guess_set view) {
  return guess<duration>(view, {}, std::chrono::microseconds{250}, longest_fault);
}

/// When a running kernel would have been stalled by page faults.
[[nodiscard]] inline interval_set fault_stalls(const device_work& work, guess_set view) {
  interval_set stalls;
  for (const gpu_operation& each : work.source->operations) {
    if (each.device == work.id && each.role == operation_role::migration)
      stalls.add({each.start - fault_latency(view), each.end});
  }
  return stalls;
}

}  // namespace dovetail::detail
