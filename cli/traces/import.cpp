#include <fmt/format.h>

#include "cli/traces/trace_input.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "experiments/whatif/whatif.hpp"

namespace dovetail::cli {
namespace {

void add_replay(report& findings, const replay_check& check) {
  using detail::pretty;
  findings.summary["span_us"] = to_us(check.traced);
  findings.summary["simulated_span_us"] = to_us(check.simulated);
  findings.summary["span_error_percent"] = check.span_error_percent;
  findings.summary["median_command_error_percent"] = or_null(check.median_error_percent);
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

document replay_figure(const invocation& call, const simulated_program& replayed) {
  std::array runs{
      detail::figure_run{{"predicted", &replayed.run}, replayed.context()},
      detail::figure_run{
          .drawn = {"traced", &replayed.traced}, .context = replayed.context(), .marks_divergence = true}};
  for (const auto& [at, label] : replayed.labels()) runs[0].labels[at].bytes = label.bytes;
  return heading("The model above the trace that it was fitted to") + call.figure_of(runs);
}

}  // namespace

void import_command(const invocation& call) {
  const trace_settings& wanted = call.given().tracing;
  const std::vector<detail::trace> sources = load_traces(call);
  const std::vector<detail::device_work> job = detail::job_of(sources, call.given().tracing.device);
  const imported_trace imported =
      import_trace(job, {.is_independent = wanted.is_independent, .gives_sizes = wanted.gives_sizes});
  call.save(imported.work);

  std::size_t commands = 0;
  for (const detail::device_work& each : job) commands += each.launches.size();
  report findings;
  findings.summary["tasks"] = imported.work.tasks.size();
  findings.summary["gpu_commands"] = commands;
  findings.summary["iterations"] = imported.iterations;
  findings.summary["has_host_calls"] = std::ranges::any_of(job, &detail::device_work::has_calls);
  findings.text = fmt::format("{} has {} tasks with the {} commands of {}, and a machine fitted to them.\n",
                              detail::printable(*call.given().output), imported.work.tasks.size(), commands,
                              job_title(job));
  add_replay(findings, imported.check);
  for (const std::string& each : imported.distortions) call.note("do not trust this workload: " + each);
  findings.summary["distortions"] = imported.distortions;
  add_devices(findings, job);
  if (call.wants_page()) findings.text += replay_figure(call, imported.replayed);
  findings.text.set_answer(
      fmt::format("From its first command to its last, the trace spans {}, and simulating the imported "
                  "workload comes within {:.1f}% of that.{}",
                  detail::pretty(imported.check.traced), std::abs(imported.check.span_error_percent),
                  imported.distortions.empty() ? "" : " The notes below say why not to trust it."));
  add_assumptions(findings, imported.assumptions);
  call.print(findings.summary, findings.text);
}

}  // namespace dovetail::cli
