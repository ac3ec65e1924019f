#pragma once

// The searches for findings, and what they share.

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "dovetail/analysis/internal/trace_findings.hpp"

namespace dovetail::detail {

/// A launch that takes longer did more than launch.
inline constexpr duration slow_call = std::chrono::microseconds{100};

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

/// Cuts off what earlier ones have covered, of intervals that come in the order of their starts.
class new_time {
public:
  interval of(interval span) {
    const interval fresh{std::clamp(until_, span.start, span.end), span.end};
    until_ = std::max(until_, span.end);
    return fresh;
  }

private:
  duration until_ = duration::min();
};

/// Adds up costs by cause and by name.
class cost_ledger {
public:
  /// `counts` is false for a second charge on one command.
  void charge(finding_kind kind, name_id name, duration at, duration cost, bool counts = true) {
    culprit& entry = entries_[{kind, name}];
    entry.count += counts ? 1 : 0;
    entry.cost += cost;
    if (cost > entry.worst) std::tie(entry.worst, entry.worst_at) = std::pair(cost, at);
  }

  /// The costliest first.
  [[nodiscard]] std::vector<finding> findings(const device_work& work) const;

private:
  std::map<std::pair<finding_kind, name_id>, culprit> entries_;
};

/// Shares out the time in which the GPU ran nothing among its causes.
void charge_idle_time(const device_work& work, std::span<const traced_launch* const> by_start,
                      cost_ledger& ledger);

/// For commands that waited for another stream's: across the default stream, or behind a large copy.
void charge_waits(const device_work& work, std::span<const traced_launch* const> by_start,
                  const interval_set& computing, cost_ledger& ledger);

/// For commands that a slow launch kept back, while the GPU ran work that would have hidden them.
void charge_lost_overlap(const device_work& work, const interval_set& computing, cost_ledger& ledger);

}  // namespace dovetail::detail
