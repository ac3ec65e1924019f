#include <algorithm>
#include <map>

#include "traces/findings.hpp"
#include "traces/page_faults.hpp"

namespace dovetail::detail {
namespace {

/// A call that holds the host this long while the GPU idles is waiting for something else.
constexpr duration longest_wake_up = std::chrono::milliseconds{2};

/// When the GPU had the command for certain. A graph may start only once its whole call is over.
duration handed_over_by(const traced_launch& launch) {
  return launch.call != nullptr ? std::max(launch.issue.end, launch.call->end) : duration::max();
}

std::map<std::uint32_t, interval_set> syncs_by_thread(const trace& source) {
  std::map<std::uint32_t, interval_set> syncs;
  for (const host_call& call : source.calls) {
    if (is_sync(call.role)) syncs[call.thread].add(call);
  }
  return syncs;
}

/// Each cause takes its part of a gap in turn.
class idle_finder {
public:
  idle_finder(const device_work& work, cost_ledger& ledger)
      : work_(&work), ledger_(&ledger), tiny_(work), syncs_(syncs_by_thread(*work.source)) {
    for (const host_call& call : work.source->calls) {
      const bool allocates = call.role == call_role::allocation || call.role == call_role::release;
      if (allocates && work.is_used_by(call.id.process)) allocations_.push_back(&call);
    }
    for (const traced_sync& sync : work.syncs) {
      if (!sync.is_for_room) holds_.push_back(sync.call);
    }
    for (const traced_launch& each : work.launches) {
      if (each.holds_host) holds_.push_back(each.call);
      if (each.holds_host && each->memory == host_memory::pageable)
        pageable_calls_[each.call] = each.operation;
    }
    std::ranges::sort(holds_, {}, [](const host_call* call) { return call->end; });
    uses_other_gpus_ = std::ranges::any_of(work.source->operations, [&](const gpu_operation& each) {
      return each.device != work.id && work.is_used_by(each.id.process);
    });
  }

  /// For gaps in their order. `next` ends this one, and `oldest` is the first issued of all that follow it.
  void charge(interval gap, const traced_launch& next, const traced_launch& oldest) {
    gap_ = gap;
    left_ = gap.length();
    const duration issued = std::max(gap.start, handed_over_by(oldest));
    if (next->role == operation_role::migration) {
      charge_fault(next);
    } else if (issued < gap.end - slow_call) {
      take(finding_kind::missing_work, oldest->name, gap.end - issued);
      gap_.end = issued;
      if (left_ > duration{}) charge_host(oldest);
    } else {
      charge_host(next);
    }
  }

private:
  void take(finding_kind kind, name_id name, duration wanted) {
    const duration cost = std::clamp(wanted, duration{}, left_);
    const bool is_copys_own = kind == finding_kind::pageable_copies || kind == finding_kind::tiny_copies ||
                              kind == finding_kind::unified_memory;
    if (cost > duration{}) ledger_->charge(kind, name, gap_.start, cost, !is_copys_own);
    left_ -= cost;
  }

  /// No kernel ran, so the host touched the page.
  void charge_fault(const traced_launch& migration) {
    take(finding_kind::unified_memory, migration->name, longest_fault);
    take(work_->has_calls() ? finding_kind::slow_host : finding_kind::unknown_idle, migration->name, left_);
  }

  void charge_host(const traced_launch& next) {
    const bool is_late = next.call != nullptr && handed_over_by(next) > gap_.start;
    if (is_late) charge_calls(next);
    if (next.call == nullptr || is_late) {
      charge_allocations(std::min(gap_.end, next.issue.start));
      charge_holds();
    }
    if (const auto tiny = tiny_.kind_of(next)) take(*tiny, next->name, longest_pause);
    if (next.call == nullptr && gap_.length() > longest_pause)
      take(finding_kind::unknown_idle, next->name, left_);
    if (is_late && (next.issue.start > gap_.start || gap_.length() > slow_call))
      take(finding_kind::slow_host, next->name, left_);
  }

  /// What held the thread up in the command's own call, and in syncs before it.
  void charge_calls(const traced_launch& next) {
    const trace& source = *work_->source;
    const interval_set& overhead = source.threads.at(next.call->thread).overhead;
    const interval before_call{gap_.start, std::min(gap_.end, next.issue.start)};
    const interval in_call{std::max(gap_.start, next.issue.start), std::min(gap_.end, next.issue.end)};
    take(finding_kind::profiler, next->name, overhead.within(gap_));
    take(finding_kind::slow_calls, next->name, source.loading.within(gap_));

    const duration calling = in_call.length() - overhead.within(in_call) - source.loading.within(in_call);
    if (next.holds_host && calling > std::max(longest_wake_up, 2 * next->length())) {
      take(finding_kind::missing_work, next->name, calling);
    } else if (const auto kind = pageable_kind(*next.operation)) {
      take(*kind, next->name, calling);
    } else if (next.issue.length() > slow_call && !next.holds_host) {
      take(finding_kind::slow_calls, next->name, calling);
    }

    // The thread that launched last may hand over to another, as when PyTorch starts a backward pass.
    const traced_launch& last = &next == work_->launches.data() ? next : *(&next - 1);
    const duration blocked = std::max(time_in_syncs(next, before_call), time_in_syncs(last, before_call)) -
                             overhead.within(before_call);
    if (blocked > longest_wake_up && !uses_other_gpus_) {
      take(finding_kind::missing_work, next->name, blocked);
    } else if (blocked > slow_call) {
      take(finding_kind::synchronisation, next->name, blocked);
    }
  }

  /// Of the thread that launched it.
  [[nodiscard]] duration time_in_syncs(const traced_launch& launch, interval span) const {
    const auto syncs = launch.call != nullptr ? syncs_.find(launch.call->thread) : syncs_.end();
    return syncs != syncs_.end() ? syncs->second.within(span) : duration{};
  }

  void charge_allocations(duration until) {
    for (; allocation_ < allocations_.size() && allocations_[allocation_]->start < until; ++allocation_) {
      const host_call& call = *allocations_[allocation_];
      take(finding_kind::allocation, call.name, std::min(call.end, until) - std::max(call.start, gap_.start));
    }
  }

  /// Had it not been held, the host would have been ahead by as long as it was.
  void charge_holds() {
    for (; hold_ < holds_.size() && holds_[hold_]->end <= gap_.end; ++hold_) {
      const host_call& call = *holds_[hold_];
      if (call.end + slow_call < gap_.start) continue;
      const auto copy = pageable_calls_.find(&call);
      const duration held = std::min(call.end, gap_.start + longest_pause) - call.start;
      if (copy == pageable_calls_.end()) {
        take(finding_kind::synchronisation, call.name, held);
      } else {
        take(*pageable_kind(*copy->second), copy->second->name, held);
      }
    }
  }

  const device_work* work_;
  cost_ledger* ledger_;
  tiny_commands tiny_;
  std::map<std::uint32_t, interval_set> syncs_;
  bool uses_other_gpus_ = false;  // So that a sync may be for one of them.
  std::vector<const host_call*> allocations_;
  std::size_t allocation_ = 0;
  std::vector<const host_call*> holds_;  // Calls in which the host waited, by their ends.
  std::size_t hold_ = 0;
  std::map<const host_call*, const gpu_operation*> pageable_calls_;
  interval gap_;
  duration left_{};  // Of the gap, without a cause so far.
};

}  // namespace

void charge_idle_time(const device_work& work, std::span<const traced_launch* const> by_start,
                      cost_ledger& ledger) {
  std::vector<const traced_launch*> oldest(by_start.begin(), by_start.end());
  for (std::size_t at = oldest.size() - 1; at-- > 0;) {
    if (handed_over_by(*oldest[at + 1]) < handed_over_by(*oldest[at])) oldest[at] = oldest[at + 1];
  }
  idle_finder finder(work, ledger);
  duration busy_until = work.span.start;
  for (std::size_t at = 0; at < by_start.size(); ++at) {
    const traced_launch& each = *by_start[at];
    if (each->start > busy_until) finder.charge({busy_until, each->start}, each, *oldest[at]);
    busy_until = std::max(busy_until, each->end);
  }
}

}  // namespace dovetail::detail
