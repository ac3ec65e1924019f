#include <algorithm>

#include "explanation/parts.hpp"

namespace dovetail::detail {
namespace {

struct interval {
  duration from{};
  duration until{};
};

/// The times at which at least one such command ran, latest first.
template <typename Counts>
std::vector<interval> times_of(const precedence& order, Counts counts) {
  std::vector<interval> merged;
  for (auto at = order.by_end.rbegin(); at != order.by_end.rend(); ++at) {
    const timeline_entry& entry = order[*at];
    const duration end = std::min(entry.end, order.run->makespan);
    if (!counts(entry.kind) || entry.start >= end) continue;
    if (merged.empty() || end < merged.back().from) merged.push_back({entry.start, end});
    merged.back().from = std::min(merged.back().from, entry.start);
  }
  return merged;
}

overlap_achieved overlap_of_copies(const precedence& order) {
  const auto kernels = times_of(order, [](command_kind kind) { return kind == command_kind::kernel; });
  overlap_achieved result;
  auto first = kernels.begin();
  for (const interval copy : times_of(order, is_copy)) {
    result.copying += copy.until - copy.from;
    while (first != kernels.end() && first->from >= copy.until) ++first;
    for (auto kernel = first; kernel != kernels.end() && kernel->until > copy.from; ++kernel)
      result.hidden += std::min(copy.until, kernel->until) - std::max(copy.from, kernel->from);
  }
  return result;
}

/// Only the machine can tell for an engine that ran nothing.
bool is_on_gpu(engine_id id, const precedence& order, const machine* target) {
  const std::vector<position>& own = order.starts_on[id];
  if (!own.empty() || target == nullptr)
    return std::ranges::any_of(own, [&](position at) { return runs_on_gpu(order[at].kind); });
  const auto unit = std::ranges::find(target->engines, order.run->engines[id], &engine::name);
  return unit != target->engines.end() && std::ranges::any_of(unit->runs, runs_on_gpu);
}

}  // namespace

explanation explain(const timeline& run, explanation_context context, std::size_t most_gaps) {
  const holds held(run, context);
  explanation result{.overlap = overlap_of_copies(held.order())};
  for (std::size_t each = 0; each < run.engines.size(); ++each) {
    const auto id = static_cast<engine_id>(each);
    if (!is_on_gpu(id, held.order(), context.target)) continue;
    result.overlap.busy += result.engines.emplace_back(account_for(id, held, most_gaps)).busy;
  }
  result.critical_path = critical_path(held);
  result.queue_waits = longest_queue_waits(result.critical_path, held);
  result.queue_limits = costly_shared_queues(result.engines, held);
  return result;
}

}  // namespace dovetail::detail
