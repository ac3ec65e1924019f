// Simulates a traced program, checks the run against the trace, and imports it.

#include <algorithm>

#include <fmt/format.h>

#include "dovetail/analysis/comparison.hpp"
#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/analysis/internal/trace_findings.hpp"
#include "dovetail/model/costs.hpp"
#include "experiments/whatif/whatif.hpp"

namespace dovetail::experiments {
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

simulated_program simulate_program(detail::traced_program program, detail::workload_options options,
                                   const std::optional<policy_choice>& policy) {
  detail::imported_program imported = detail::to_workload(program, options);
  schedule planned = make_schedule(resolve(std::move(imported.work), program.target), program.target,
                                   policy ? *policy : built_in_policies().choose("in-order"));
  timeline run = predict(planned, program.target);
  return {std::move(program), std::move(imported.traced), std::move(planned), std::move(run)};
}

std::map<std::size_t, detail::command_label> simulated_program::labels() const {
  // An import has the GPU's commands in the order of the program's steps.
  std::map<std::size_t, const detail::gpu_operation*> operations;
  for (std::size_t at = 0; at < traced.entries.size(); ++at) {
    if (runs_on_gpu(traced.entries[at].kind))
      operations.emplace(at, program.steps.at(operations.size()).traced);
  }
  std::map<std::size_t, detail::command_label> labels;
  for (const auto [own, original] : compare(run, traced, {}).commands) {
    if (!own || !original || !operations.contains(*original)) continue;
    const detail::gpu_operation& operation = *operations.at(*original);
    labels[*own] = {fmt::format("{} #{}", detail::short_name(program.source->names[operation.name]),
                                &operation - program.source->operations.data() + 1),
                    operation.bytes};
  }
  return labels;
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
  for (std::size_t at = 0, first = 0; at < on_gpu.size(); ++at) {
    const detail::traced_launch& launch = work.launches[at];
    if (!launch.continues_graph) first = at;  // All of a graph counts from the start of its launch.
    if (launch.call == nullptr) continue;
    // The clocks cannot tell shorter times apart.
    const duration traced = std::max({launch->end - starts[first], launch->length(), detail::clock_slack});
    errors.push_back(std::chrono::abs(on_gpu[at].end - on_gpu[first].issued - traced));
    percents.push_back(100 * to_us(errors.back()) / to_us(traced));
  }
  if (errors.empty()) return check;
  check.median_error_percent = detail::median(percents);
  check.median_error = detail::median(errors);
  return check;
}

imported_trace import_trace(const detail::device_work& work, import_options options) {
  const detail::workload_options form{.gives_sizes = options.gives_sizes};
  const detail::traced_program as_traced = detail::program_of(work);
  detail::traced_program program = as_traced;
  if (options.is_independent) {
    detail::free_iterations(program);
  } else {
    program.assumptions.emplace_back(
        "A trace shows order, and not which data a command needs. So the order of the host and of "
        "each stream is kept; --independent frees the iterations");
  }
  if (work.has_calls())
    program.assumptions.emplace_back("The host's times include the profiler's own, which whatif takes out");
  if (!options.gives_sizes)
    program.assumptions.emplace_back(
        "Copies keep their traced times on any machine; --sizes gives their bytes");

  imported_trace result{.work = detail::to_workload(program, form).work,
                        .iterations = std::max<std::size_t>(program.iterations.size(), 1) - 1,
                        .assumptions = std::move(program.assumptions),
                        .replayed = simulate_program(as_traced, form)};
  result.check = check_replay(work, result.replayed.run);
  std::optional<std::string> misfit = result.check.misfit();
  if (misfit && options.gives_sizes && !check_replay(work, simulate_program(as_traced).run).misfit())
    misfit = result.check.misfit(
        "since its copies did not move at one rate; without --sizes they keep their times");
  if (misfit) result.distortions.push_back(*misfit);
  return result;
}

}  // namespace dovetail::experiments
