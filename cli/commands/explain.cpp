#include <algorithm>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/commands/saved_run.hpp"
#include "cli/views/report.hpp"
#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/text.hpp"
#include "dovetail/scheduler/schedule.hpp"

namespace dovetail::cli {
namespace {

/// Empty if none is known.
std::string recovered_misses(const timeline& run, const workload& resolved) {
  const detail::task_service service = detail::recover_service(run, resolved);
  if (service.missed_deadlines == 0) return "";
  const bool writes_back = std::ranges::any_of(run.entries, [&](const timeline_entry& each) {
    return each.kind == command_kind::d2h && run.buffer_copied_by(each) != no_buffer;
  });
  return (writes_back ? "at least " : "") + misses_in_words(service);
}

}  // namespace

void explain_command(const invocation& call) {
  const std::string& path = call.given().inputs.front();
  const run_record run = load_run(path);
  const bool is_untraced = run.commands.entries.empty();
  const timeline& shown = is_untraced && run.gpu ? run.gpu->predicted : run.commands;
  if (shown.entries.empty())
    throw input_error(fmt::format("{}: the run has no commands to explain", detail::printable(path)));
  if (is_untraced) call.note("the run was not traced, so this explains its prediction");
  const std::optional<problem> input = problem_in(call, run, path);

  report findings;
  findings.summary["policy"] = run.policy;
  findings.summary["source"] = run.source;
  const std::string title = run.policy.empty() ? detail::printable(path) : call.short_name(run);
  const bool needs_context = call.wants_page() || !shown.residency.empty();
  const recovered_context context(shown, needs_context ? input : std::nullopt);
  const std::array drawn{detail::with_memory({title, &shown}, context.get())};
  add_verification(findings, run, path);
  const bool is_predicted = is_untraced || run.is_prediction();
  findings.text += heading(is_predicted ? "Predicted" : "Measured") + call.draw(drawn) +
                   call.figure_of(std::array{detail::figure_run{drawn[0], context.get()}});
  if (call.wants_page()) {
    const auto bound = input ? std::optional(lower_bound(input->work, input->target)) : std::nullopt;
    findings.text.set_answer(
        run_answer(title, shown, is_predicted, input ? recovered_misses(shown, input->work) : "", bound));
  }
  add_explanation(findings, call.given(), run, input ? &*input : nullptr, nullptr);
  call.print(findings.summary, findings.text, findings.lists);
}

}  // namespace dovetail::cli
