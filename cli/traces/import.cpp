#include <fmt/format.h>

#include "cli/traces/trace_input.hpp"
#include "cli/traces/trace_labels.hpp"
#include "cli/traces/trace_replay.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {
namespace {

void add_replay(report& findings, const replay_check& check) {
  using detail::pretty;
  findings.summary["span_us"] = to_us(check.traced);
  findings.summary["simulated_span_us"] = to_us(check.simulated);
  findings.summary["span_error_percent"] = check.span_error_percent;
  findings.summary["median_command_error_percent"] =
      check.median_error ? json(*check.median_error_percent) : json();
  findings.summary["median_command_error_us"] =
      check.median_error ? json(to_us(*check.median_error)) : json();
  findings.text +=
      fmt::format("In the traced order, the model gives a span of {} for the trace's {} ({:+.1f}%).\n",
                  pretty(check.simulated), pretty(check.traced), check.span_error_percent);
  findings.text +=
      check.median_error
          ? fmt::format("From its call to its end, a command is off by {:.1f}% or {} at the median.\n",
                        *check.median_error_percent, pretty(*check.median_error))
          : "That says little, since the host's times were taken from the GPU's idle ones.\n";
}

void show_replay(const invocation& call, const replay& replayed) {
  const auto& [program, traced, planned, predicted] = replayed;
  const detail::explanation_context context{&planned.work, &program.target};
  std::array runs{
      detail::figure_run{{"predicted", &predicted}, context},
      detail::figure_run{.drawn = {"traced", &traced}, .context = context, .marks_divergence = true}};
  for (const auto& [at, label] : traced_labels(predicted, traced, program))
    runs[0].labels[at].bytes = label.bytes;
  call.page().add_timelines("The model above the trace that it was fitted to", runs);
}

}  // namespace

void import_command(const invocation& call) {
  const trace_settings& wanted = call.given().tracing;
  const detail::trace source = load_trace(call);
  const detail::device_work work = one_device(call, source);
  detail::traced_program program = detail::program_of(work);
  if (wanted.is_independent) {
    detail::free_iterations(program);
  } else {
    program.assumptions.emplace_back(
        "A trace shows order, and not which data a command needs. So the order of the host and of "
        "each stream is kept; --independent frees the iterations");
  }
  if (work.has_calls())
    program.assumptions.emplace_back("The host's times include the profiler's own, which whatif takes out");
  if (!wanted.gives_sizes)
    program.assumptions.emplace_back(
        "Copies keep their traced times on any machine; --sizes gives their bytes");
  const detail::workload_options options{.gives_sizes = wanted.gives_sizes};
  const workload imported = detail::to_workload(program, options).work;
  const replay replayed = replay_of(detail::program_of(work), options);
  const replay_check check = check_replay(work, replayed.run);
  call.save(imported);
  if (call.page().is_wanted()) show_replay(call, replayed);

  report findings;
  findings.summary["tasks"] = imported.tasks.size();
  findings.summary["gpu_commands"] = program.steps.size();
  findings.summary["iterations"] = std::max<std::size_t>(program.iterations.size(), 1) - 1;
  findings.summary["has_host_calls"] = work.has_calls();
  findings.text = fmt::format("{} has {} tasks with the {} commands of {}, and a machine fitted to them.\n",
                              detail::printable(*call.given().output), imported.tasks.size(),
                              program.steps.size(), device_title(source, work.id));
  add_replay(findings, check);
  std::optional<std::string> misfit = check.misfit();
  if (misfit && wanted.gives_sizes && !check_replay(work, replay_of(detail::program_of(work)).run).misfit())
    misfit = check.misfit("since its copies did not move at one rate; without --sizes they keep their times");
  if (misfit) call.note("do not trust this workload: " + *misfit);
  json distortions = json::array();
  if (misfit) distortions.push_back(*misfit);
  findings.summary["distortions"] = std::move(distortions);
  add_assumptions(findings, program.assumptions);
  call.print(findings.summary, findings.text);
}

}  // namespace dovetail::cli
