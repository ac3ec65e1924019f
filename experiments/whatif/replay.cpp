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

/// How far each command's time from its call to its end is from the traced one.
struct command_errors {
  void add(const detail::device_work& work, std::span<const timeline_entry> simulated) {
    const std::vector<duration> starts = call_starts(work);
    for (std::size_t at = 0, first = 0; at < simulated.size(); ++at) {
      const detail::traced_launch& launch = work.launches[at];
      if (!launch.continues_graph) first = at;  // All of a graph counts from the start of its launch.
      if (launch.call == nullptr) continue;
      // The clocks cannot tell shorter times apart.
      const duration traced = std::max({launch->end - starts[first], launch->length(), detail::clock_slack});
      times.push_back(std::chrono::abs(simulated[at].end - simulated[first].issued - traced));
      percents.push_back(100 * to_us(times.back()) / to_us(traced));
    }
  }

  std::vector<duration> times;
  std::vector<double> percents;
};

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

simulated_program simulate_program(std::vector<detail::traced_program> programs,
                                   detail::workload_options options,
                                   const std::optional<policy_choice>& policy) {
  detail::imported_program imported = detail::to_workload(programs, options);
  schedule planned = make_schedule(resolve(std::move(imported.work), imported.target), imported.target,
                                   policy ? *policy : built_in_policies().choose("in-order"));
  timeline run = predict(planned, imported.target);
  return {std::move(programs),        std::move(imported.target),
          std::move(imported.traced), std::move(imported.operations),
          std::move(planned),         std::move(run)};
}

std::map<std::size_t, detail::command_label> simulated_program::labels() const {
  std::map<std::size_t, detail::command_label> labels;
  for (const auto [own, original] : compare(run, traced, {}).commands) {
    if (!own || !original || operations[*original] == nullptr) continue;
    const detail::gpu_operation& operation = *operations[*original];
    const device_id gpu = traced.entries[*original].device;
    const detail::trace& source = *programs[gpu].source;
    labels[*own] = {fmt::format("{}{} #{}", programs.size() > 1 ? fmt::format("gpu{} ", gpu) : "",
                                detail::short_name(source.names[operation.name]),
                                &operation - source.operations.data() + 1),
                    operation.bytes};
  }
  return labels;
}

replay_check check_replay(detail::traced_job job, const timeline& run) {
  std::vector<timeline_entry> on_gpu;
  std::ranges::copy_if(run.entries, std::back_inserter(on_gpu), [](const timeline_entry& each) {
    return runs_on_gpu(each.kind) && each.kind != command_kind::wait;
  });
  std::ranges::sort(on_gpu, {}, [](const timeline_entry& each) { return std::pair(each.device, each.ref); });
  replay_check check{.traced = detail::span_of(job).length(),
                     .simulated = std::ranges::max(on_gpu, {}, &timeline_entry::end).end -
                                  std::ranges::min(on_gpu, {}, &timeline_entry::start).start};
  check.span_error_percent = check.traced > duration{} ? error_percent(check.simulated, check.traced) : 0;
  command_errors errors;
  for (std::span<const timeline_entry> rest = on_gpu; const detail::device_work& work : job) {
    for (const detail::finding& each : detail::findings_in(work)) {
      if (each.kind == detail::finding_kind::missing_work) check.missing = std::max(check.missing, each.cost);
    }
    errors.add(work, rest.first(work.launches.size()));
    rest = rest.subspan(work.launches.size());
  }
  if (errors.times.empty()) return check;
  check.median_error_percent = detail::median(errors.percents);
  check.median_error = detail::median(errors.times);
  return check;
}

imported_trace import_trace(detail::traced_job job, import_options options) {
  const detail::workload_options form{.gives_sizes = options.gives_sizes};
  const std::vector<detail::traced_program> as_traced = detail::programs_of(job);
  std::vector<detail::traced_program> programs = as_traced;
  detail::traced_program& program = programs.front();
  if (options.is_independent) {
    std::ranges::for_each(programs, detail::free_iterations);
  } else {
    program.assumptions.emplace_back(
        "A trace shows order, and not which data a command needs. So the order of the host and of "
        "each stream is kept; --independent frees the iterations");
  }
  if (job.front().has_calls())
    program.assumptions.emplace_back("The host's times include the profiler's own, which whatif takes out");
  if (!options.gives_sizes)
    program.assumptions.emplace_back(
        "Copies are given as their traced times, whatever the machine; --sizes gives their bytes");

  imported_trace result{.work = detail::to_workload(programs, form).work,
                        .iterations = std::max<std::size_t>(program.iterations.size(), 1) - 1,
                        .assumptions = detail::assumptions_of(programs),
                        .replayed = simulate_program(as_traced, form)};
  result.check = check_replay(job, result.replayed.run);
  std::optional<std::string> misfit = result.check.misfit();
  if (misfit && options.gives_sizes && !check_replay(job, simulate_program(as_traced).run).misfit())
    misfit = result.check.misfit(
        "since its copies did not move at one rate; without --sizes they keep their times");
  if (misfit) result.distortions.push_back(*misfit);
  return result;
}

}  // namespace dovetail::experiments
