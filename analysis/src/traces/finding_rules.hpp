#pragma once

// What the searches for findings share.

#include <optional>
#include <vector>

#include "dovetail/analysis/internal/trace_findings.hpp"

namespace dovetail::detail {

/// A launch that takes longer did more than launch.
inline constexpr duration slow_call = std::chrono::microseconds{100};

/// While any operation of this GPU ran that counts.
template <typename Predicate>
interval_set time_of(const device_work& work, Predicate counts) {
  std::vector<interval> parts;
  for (const gpu_operation& each : work.source->operations) {
    if (each.device == work.id && counts(each)) parts.push_back(each);
  }
  return interval_set(std::move(parts));
}

/// Pinning would not shorten the wait for a value.
inline std::optional<finding_kind> pageable_kind(const gpu_operation& copy) {
  if (copy.memory != host_memory::pageable) return std::nullopt;
  return fetches_a_value(copy) ? finding_kind::synchronisation : finding_kind::pageable_copies;
}

/// Tiny commands are a finding only where there are many.
class tiny_commands {
public:
  explicit tiny_commands(const device_work& work) {
    for (const traced_launch& each : work.launches) {
      if (is_tiny(*each.operation)) ++(is_copy(each->kind) ? copies_ : launches_);
    }
  }

  [[nodiscard]] std::optional<finding_kind> kind_of(const traced_launch& one) const {
    constexpr std::size_t many = 16;
    if (!is_tiny(*one.operation) || (is_copy(one->kind) ? copies_ : launches_) < many) return std::nullopt;
    return is_copy(one->kind) ? finding_kind::tiny_copies : finding_kind::tiny_launches;
  }

private:
  static bool is_tiny(const gpu_operation& one) {
    return one.length() < std::chrono::microseconds{10} && one.role != operation_role::migration;
  }

  std::size_t launches_ = 0;
  std::size_t copies_ = 0;
};

}  // namespace dovetail::detail
