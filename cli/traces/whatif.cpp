#include "experiments/whatif/whatif.hpp"

#include <fmt/format.h>

#include "cli/traces/cure_report.hpp"
#include "cli/traces/trace_input.hpp"
#include "dovetail/experiments/internal/table.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {
namespace {

program_changes changes_in(const invocation& call, const policy_choice& chosen) {
  const trace_settings& wanted = call.given().tracing;
  return {.target = call.given().is_machine_chosen ? std::optional(call.chosen_machine()) : std::nullopt,
          .policy = call.given().policies.empty() ? std::nullopt : std::optional(chosen),
          .pins = wanted.pins,
          .drops_syncs = wanted.drops_syncs,
          .is_independent = wanted.is_independent,
          .streams = wanted.streams,
          .kernel_speed = wanted.kernel_speed,
          .link_speed = wanted.link_speed,
          .uses_graphs = wanted.uses_graphs,
          .prefetches = wanted.prefetches,
          .batches_copies = wanted.batches_copies,
          .untraced = wanted.untraced};
}

json change_json(const predicted_change& answer) {
  return {{"makespan_us", to_us(answer.changed.run.makespan)},
          {"lower_bound_us", to_us(answer.bound)},
          {"low_us", to_us(answer.range.start)},
          {"high_us", to_us(answer.range.end)},
          {"baseline_us", to_us(answer.as_it_is.run.makespan)},
          {"traced_span_us", to_us(answer.check.traced)},
          {"profiler_us", to_us(answer.profiler_cost)},
          {"speedup", answer.speedup()},
          {"span_error_percent", answer.check.span_error_percent},
          {"too_distorted", !answer.distortions.empty()},
          {"distortions", answer.distortions}};
}

/// Such as "pinned, 3 streams".
std::string change_in_words(const invocation& call, const program_changes& wanted) {
  std::vector<std::string> words;
  if (wanted.pins) words.emplace_back("pinned");
  if (wanted.drops_syncs) words.emplace_back("no syncs");
  if (wanted.is_independent) words.emplace_back("independent");
  if (wanted.streams)
    words.push_back(fmt::format("{} stream{}", *wanted.streams, *wanted.streams == 1 ? "" : "s"));
  if (wanted.uses_graphs) words.emplace_back("graphs");
  if (wanted.prefetches) words.emplace_back("prefetch");
  if (wanted.batches_copies) words.emplace_back("batched copies");
  if (wanted.kernel_speed) words.push_back(fmt::format("kernels {}x as fast", *wanted.kernel_speed));
  if (wanted.link_speed) words.push_back(fmt::format("link {}x as fast", *wanted.link_speed));
  if (wanted.policy) words.push_back("under " + call.short_name(wanted.policy->name));
  if (wanted.target) words.push_back("on " + detail::printable(wanted.target->name));
  return words.empty() ? "unchanged" : fmt::to_string(fmt::join(words, ", "));
}

/// `cures` are those that it chose by itself, whose conditions the user has not vouched for.
std::string change_answer(const std::string& change, const predicted_change& answer,
                          std::span<const cure* const> cures) {
  using detail::pretty;
  std::string conditions;
  for (const cure* each : cures) {
    if (!each->condition.empty())
      conditions += fmt::format(" {} {}", conditions.empty() ? "if" : "and", each->condition);
  }
  return fmt::format("{}: {:.3g}x{}. The program takes {} as it is, and would take {} (likely {} to {}).",
                     change, answer.speedup(), conditions.empty() ? "" : "," + conditions,
                     pretty(answer.as_it_is.run.makespan), pretty(answer.changed.run.makespan),
                     pretty(answer.range.start), pretty(answer.range.end));
}

document change_table(const std::string& change, const predicted_change& answer, bool knows_untraced) {
  using detail::pretty;
  table lines({"program", "time", ""}, 3);
  lines.add({"traced", pretty(answer.check.traced),
             fmt::format("the model repeats it to {:+.1f}%", answer.check.span_error_percent)});
  lines.add({"as it is", pretty(answer.as_it_is.run.makespan),
             knows_untraced
                 ? "as --untraced says"
                 : fmt::format("the profiler adds {} in the model", pretty(answer.profiler_cost))});
  lines.add({change, pretty(answer.changed.run.makespan),
             fmt::format("{:.2f}x as fast; likely {} to {}", answer.speedup(), pretty(answer.range.start),
                         pretty(answer.range.end))});
  lines.add({"lower bound", pretty(answer.bound), "for any schedule of the changed program"});
  return document(lines);
}

}  // namespace

void whatif_command(const invocation& call) {
  const policy_choice chosen = call.chosen_policy();
  const std::vector<detail::trace> sources = load_traces(call);
  const std::vector<detail::device_work> job = detail::job_of(sources, call.given().tracing.device);
  const program_changes wanted = changes_in(call, chosen);
  predicted_change answer = predict_change(job, wanted);
  std::vector<tried_cures> tried;
  if (!wanted.has_any() && !answer.check.misfit()) tried = try_cures(job, wanted.untraced);
  const bool has_cure = !tried.empty() && is_worthwhile(tried.front());
  // A cure may be certain although the program as it is is not, as when graphs take a slow host out.
  if (has_cure) answer.distortions.clear();
  // The timelines and the saved run are those of the best cure, and the summary's own figures those of the
  // program as it is.
  predicted_change& shown_change = has_cure ? tried.front().answer : answer;
  const simulated_program& before = answer.as_it_is;
  const simulated_program& after = shown_change.changed;
  const std::vector<std::string>& reasons = answer.distortions;

  report findings{change_json(answer)};
  if (reasons.empty()) {
    const std::string change = change_in_words(call, has_cure ? tried.front().changes() : wanted);
    const std::array shown{detail::titled_timeline{"as it is", &before.run},
                           detail::titled_timeline{change, &after.run}};
    if (call.given().output) {
      const problem input = call.problem_of(std::move(shown_change.work), after.target);
      call.save(call.record(input, chosen.name, after.run), input);
    }
    call.save_trace(shown);
    findings.text = heading("Both timelines, predicted") + call.draw(shown);
    if (call.wants_page()) {
      findings.text += call.figure_of(std::array{
          detail::figure_run{.drawn = shown[0], .context = before.context(), .labels = before.labels()},
          detail::figure_run{.drawn = shown[1], .context = after.context(), .labels = after.labels()}});
    }
    findings.text += "\n" + change_table(change, shown_change, wanted.untraced.has_value());
    findings.text.set_answer(has_cure           ? change_answer(change, shown_change, tried.front().cures)
                             : wanted.has_any() ? change_answer(change, shown_change, {})
                                                : "None of the usual cures gains 1%.");
    if (!wanted.has_any()) add_cures(findings, tried, sources.front().format.starts_with("PyTorch"));
  } else if (call.given().wants_text()) {
    findings.text.set_answer("The trace is too distorted to answer. The reasons are below its timeline.");
    for (const detail::device_work& each : job)
      findings.text += heading(device_title(*each.source, each.id)) + draw_trace(call, *each.source, each.id);
  }
  for (const std::string& each : reasons)
    findings.text += "\n" + paragraph("", "The trace is too distorted to answer: " + each + '.');
  add_devices(findings, job);
  add_assumptions(findings, detail::assumptions_of(after.programs));
  call.print(findings.summary, findings.text);
  if (reasons.empty()) return;
  throw run_error(call.given().json
                      ? fmt::format("the trace is too distorted to answer: {}", fmt::join(reasons, "; "))
                      : "no prediction from this trace can be trusted");
}

}  // namespace dovetail::cli
