#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/views/report.hpp"
#include "dovetail/analysis/comparison.hpp"
#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/experiments/internal/table.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {
namespace {

using detail::pretty;

/// Adds the run's figures to the summary, and returns them as a table. `measured` is the title of its row.
document add_figures(json& summary, const gpu_outcome& outcome, const std::string& measured) {
  const run_record& run = outcome.run;
  const gpu_record& gpu = run.gpu.value();
  const bool is_traced = !run.commands.entries.empty();
  const double error = error_percent(gpu.predicted.makespan, run.makespan);
  const double unrefreshed_error = error_percent(gpu.predicted_unrefreshed, run.makespan);
  const double spread = detail::spread_percent(gpu.repeats);
  const double stretch = error_percent(run.commands.makespan, run.makespan);
  summary.update({{"policy", run.policy},
                  {"replay", run.replay},
                  {"device", gpu.device},
                  {"predicted_us", to_us(gpu.predicted.makespan)},
                  {"measured_us", to_us(run.makespan)},
                  {"spread_percent", spread},
                  {"predicted_spread_percent", or_null(outcome.predicted_spread_percent)},
                  {"error_percent", error},
                  {"unrefreshed_predicted_us", to_us(gpu.predicted_unrefreshed)},
                  {"unrefreshed_error_percent", unrefreshed_error},
                  {"repeats", gpu.repeats.size()},
                  {"discarded_repeats", gpu.discarded},
                  {"drift_percent", gpu.drift_percent},
                  {"tracing_stretch_percent", is_traced ? json(stretch) : json()},
                  {"verified", gpu.verified}});

  table lines({}, 3);
  lines.add({"predicted", pretty(gpu.predicted.makespan),
             fmt::format("error {:+.1f}%; from the machine file alone {:+.1f}%", error, unrefreshed_error)});
  lines.add({measured, pretty(run.makespan),
             fmt::format("median of {} untraced repeats, spread {:.1f}%{}", gpu.repeats.size(), spread,
                         outcome.predicted_spread_percent
                             ? fmt::format(" (predicted {:.1f}%)", *outcome.predicted_spread_percent)
                             : "")});
  if (is_traced)
    lines.add(
        {"traced", pretty(run.commands.makespan), fmt::format("tracing stretched it by {:+.1f}%", stretch)});
  lines.add(
      {"link drift", fmt::format("{:.1f}%", gpu.drift_percent),
       fmt::format("its rates' change across a repeat; {} more repeats drifted further and were thrown away",
                   gpu.discarded)});
  if (const auto& memory = outcome.memory) {
    summary.update({{"device_bytes", memory->allocated.count}, {"memory_pauses", memory->pauses}});
    lines.add(
        {"device memory", pretty(memory->allocated),
         "as the driver counts it" +
             (memory->pauses == 0
                  ? ""
                  : fmt::format("; a repeat paused {} times to gather free memory, which is not predicted",
                                memory->pauses))});
  }
  lines.add({"outputs", gpu.verified ? "verified" : "WRONG"});
  return document(lines);
}

}  // namespace

gpu_outcome run_on_gpu(const invocation& call, const problem& input, const policy_choice& chosen) {
  auto [planned, measured] = measure(input.work, input.target, chosen, call.opener(input.target),
                                     call.given().measuring, call.planning());
  if (!measured.why_untraced.empty()) call.note("there is no measured timeline: " + measured.why_untraced);
  const double spread = predicted_spread_percent(planned, measured.predicted_on);
  return {call.record(chosen.name, measured),
          measured.faults,
          std::move(planned.work),
          planned.searched,
          measured.memory,
          spread};
}

report present_gpu_run(const invocation& call, const problem& input, const gpu_outcome& outcome,
                       bool is_recorded) {
  const run_record& run = outcome.run;
  const gpu_record& gpu = run.gpu.value();
  const std::string measured = is_recorded ? "recorded" : "measured";
  const detail::explanation_context known{is_recorded ? nullptr : &outcome.planned, &input.target};
  std::vector shown{detail::with_memory({"predicted", &gpu.predicted}, known)};
  if (!run.commands.entries.empty()) shown.push_back(detail::with_memory({measured, &run.commands}, known));
  call.save(run, input);
  call.save_trace(shown);

  report findings;
  findings.summary["recorded"] = is_recorded;
  const document figures = add_figures(findings.summary, outcome, measured);
  std::vector<detail::titled_timeline> drawn = shown;
  if (drawn.size() > 1) drawn.back().title += ", traced";
  // The bound must come from the rates that the link had during the run.
  const problem refreshed{input.work, parse_machine({"the run's machine", run.machine_json})};
  const detail::explanation_context context{is_recorded ? &input.work : &outcome.planned, &refreshed.target};
  const std::string title = fmt::format("{} on {}", call.short_name(run), detail::printable(gpu.device));
  findings.text =
      subheading(title, title + "\n\n") + call.draw(drawn) +
      call.figure_of(std::array{detail::figure_run{drawn.front(), context},
                                detail::figure_run{.drawn = {measured + ", traced", &run.commands},
                                                   .context = context,
                                                   .marks_divergence = true}}) +
      "\n" + figures;
  if (shown.size() > 1) add_comparison(findings, shown[0], shown[1], std::nullopt, 0);
  add_error_split(findings, shown[0], {"traced", &run.commands});
  add_explanation(findings, call.given(), run, &refreshed, is_recorded ? nullptr : &outcome.planned);
  return findings;
}

std::string gpu_run_answer(const invocation& call, const run_record& run, bool is_recorded) {
  const gpu_record& gpu = run.gpu.value();
  return fmt::format("{} {}, {} took {}, and the model predicted {} ({:+.1f}%).{}",
                     is_recorded ? "In a recorded run on" : "On", gpu.device, call.short_name(run),
                     pretty(run.makespan), pretty(gpu.predicted.makespan),
                     error_percent(gpu.predicted.makespan, run.makespan),
                     gpu.verified ? "" : " The run failed verification, so do not trust its times.");
}

void run_command(const invocation& call) {
  const policy_choice chosen = call.chosen_policy();
  const problem input = call.load(true);
  const gpu_outcome outcome = run_on_gpu(call, input, chosen);
  report findings = present_gpu_run(call, input, outcome, false);
  const detail::service_terms terms = detail::terms_of(input.work);
  report predicted;
  add_service(predicted, detail::service_of(outcome.run.gpu.value().predicted, outcome.planned, terms));
  findings.summary["prediction"] = predicted.summary;
  findings.text += heading("Latency and throughput") + "\nIn the prediction:\n" + predicted.text;
  if (!outcome.run.commands.entries.empty()) {
    findings.text += "\nIn the traced run:\n";
    add_service(findings, detail::service_of(outcome.run.commands, outcome.planned, terms));
  }
  add_plan(findings, plan_input(input.work), outcome.planned, input.target, chosen.name);
  add_search(findings, outcome.searched,
             lower_bound(input.work, parse_machine({"the run's machine", outcome.run.machine_json})));
  findings.text.set_answer(gpu_run_answer(call, outcome.run, false));
  call.print(findings.summary, findings.text, findings.lists);
  fail_on(outcome.faults);
}

}  // namespace dovetail::cli
