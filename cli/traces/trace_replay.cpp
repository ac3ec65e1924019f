#include "cli/traces/trace_replay.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "dovetail/analysis/comparison.hpp"
#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/analysis/internal/trace_findings.hpp"
#include "dovetail/model/costs.hpp"

namespace dovetail::cli {
namespace {

/// By launch: from when its time counts. That is the start of its call, apart from waits that the model has
/// elsewhere or not at all: for work from before the trace, for a module, and for another thread's call.
std::vector<duration> call_starts(const detail::device_work& work) {
  duration host_free = work.head_start() > duration{} ? work.span.start : duration::min();
  std::vector<duration> starts;
  starts.reserve(work.launches.size());
  auto sync = work.syncs.begin();
  for (const detail::traced_launch& each : work.launches) {
    for (; sync != work.syncs.end() && sync->next == starts.size(); ++sync) {
      if (sync->is_for_room) host_free = std::max(host_free, work.launches[sync->awaited.front()]->end);
    }
    starts.push_back(std::clamp(host_free, each.issue.start, std::max(each.issue.start, each->start)));
    if (!each.holds_host) host_free = std::max(host_free, std::min(each.issue.end, each->start));
  }
  return starts;
}

}  // namespace

std::optional<std::string> replay_check::misfit(std::string_view cause) const {
  constexpr double most_percent = 10;
  constexpr duration negligible_error = std::chrono::microseconds{25};
  if (std::abs(span_error_percent) > most_percent &&
      std::chrono::abs(simulated - traced) > 2 * detail::clock_slack)
    return fmt::format("the model misses the trace's span by {:+.0f}%, {}", span_error_percent, cause);
  if (const double percent = 100 * to_us(missing) / std::max(to_us(traced), 1.0); percent > most_percent)
    return fmt::format("for {:.0f}% of its span, the program waited for work that the trace does not show",
                       percent);
  if (median_error_percent <= most_percent || median_error <= negligible_error) return std::nullopt;
  return fmt::format("the model misses the trace's commands by {:.0f}% at the median, {}",
                     *median_error_percent, cause);
}

replay replay_of(detail::traced_program program, detail::workload_options options) {
  detail::imported_program imported = detail::to_workload(program, options);
  schedule planned = make_schedule(resolve(std::move(imported.work), program.target), program.target,
                                   built_in_policies().choose("in-order"));
  timeline run = predict(planned, program.target);
  return {std::move(program), std::move(imported.traced), std::move(planned), std::move(run)};
}

replay_check check_replay(const detail::device_work& work, const timeline& run) {
  std::vector<timeline_entry> on_gpu;
  std::ranges::copy_if(run.entries, std::back_inserter(on_gpu),
                       [](const timeline_entry& each) { return runs_on_gpu(each.kind); });
  std::ranges::sort(on_gpu, {}, &timeline_entry::ref);
  replay_check check{.traced = work.span.length(),
                     .simulated = std::ranges::max(on_gpu, {}, &timeline_entry::end).end -
                                  std::ranges::min(on_gpu, {}, &timeline_entry::start).start};
  check.span_error_percent = check.traced > duration{} ? error_percent(check.simulated, check.traced) : 0;
  for (const detail::finding& each : detail::findings_in(work)) {
    if (each.kind == detail::finding_kind::missing_work) check.missing = each.cost;
  }

  const std::vector<duration> starts = call_starts(work);
  std::vector<double> percents;
  std::vector<duration> errors;
  for (std::size_t at = 0; at < on_gpu.size(); ++at) {
    const detail::traced_launch& launch = work.launches[at];
    if (launch.call == nullptr) continue;
    // The clocks cannot tell shorter times apart.
    const duration traced = std::max({launch->end - starts[at], launch->length(), detail::clock_slack});
    errors.push_back(std::chrono::abs(on_gpu[at].end - on_gpu[at].issued - traced));
    percents.push_back(100 * to_us(errors.back()) / to_us(traced));
  }
  if (errors.empty()) return check;
  check.median_error_percent = detail::median(percents);
  check.median_error = detail::median(errors);
  return check;
}

}  // namespace dovetail::cli
