#include "search/starts.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "dovetail/scheduler/internal/specs.hpp"

namespace dovetail::detail {

std::vector<start> starts_for(const workload& resolved, const machine& target,
                              const search_options& options) {
  if (options.orders_only)
    return {{"critical-path", true}, {"reorder:method=johnson", true}, {"reorder", true}};
  if (options.dispatch) return {{"quick", true}, {"critical-path", true}, {"merge", true}, {"split", true}};

  const auto late = [](std::string spec) { return start{.spec = std::move(spec), .issues_late = true}; };
  std::vector<start> starts{late(fmt::format("heft:threads={}", options.threads)),
                            late("critical-path"),
                            {"in-order"},
                            {"in-order:streams=8"},
                            late("shortest-first"),
                            late("earliest-deadline"),
                            late("critical-path:ahead=1"),
                            late("shortest-first:ahead=1"),
                            late("earliest-deadline:ahead=1"),
                            late("priority"),
                            late("priority:streams=4"),
                            late("priority:streams=8"),
                            {"serial"},
                            {"reorder:method=johnson", true},
                            {"merge", true},
                            {"split", true},
                            {"reorder", true}};
  const auto may_move = [](const task& each) { return each.cpu_time.has_value(); };
  if (options.threads > 0 && std::ranges::any_of(resolved.tasks, may_move))
    starts.push_back({fmt::format("split:way=4,threads={}", options.threads), true});
  static const policy_registry built_in = built_in_policies();
  for (const policy_info& each : built_in.all()) {
    const auto is_listed = [&](const start& listed) { return name_in_spec(listed.spec) == each.name; };
    const bool only_stages =
        each.name == "dmdas" || each.name == "darts" || (each.name == "steal" && target.device_count() == 1);
    const bool would_reject =
        each.name == "clockwork" && !options.objective.counts_rejections() &&
        std::ranges::any_of(resolved.tasks, [](const task& one) { return one.deadline.has_value(); });
    if (each.name != "auto" && !only_stages && !would_reject && std::ranges::none_of(starts, is_listed))
      starts.push_back({each.name});
  }
  if (resolved.buffers.empty() && resolved.data.empty()) return starts;
  starts.insert(starts.begin() + 2,
                {{"darts"}, {"dmdas"}, {"darts:evict=furthest"}, {"dmdas:evict=furthest"}});
  return starts;
}

}  // namespace dovetail::detail
