#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/views/ranking_report.hpp"
#include "dovetail/experiments/internal/collect.hpp"
#include "dovetail/model/internal/text.hpp"
#include "dovetail/scheduler/internal/specs.hpp"

namespace dovetail::cli {
namespace {

/// At first it shows the winner, beside its measurement or else beside plain streams.
std::vector<detail::figure_run> timelines_in(const invocation& call, const ranking& all) {
  std::vector<detail::figure_run> runs;
  for (const ranked_policy& each : all.policies) {
    const detail::explanation_context context{&each.planned.work, &all.target};
    const bool is_shown = runs.empty() || (!each.measured && detail::name_in_spec(each.policy) == "in-order");
    runs.push_back({.drawn = {call.short_name(each.policy) + " predicted", &each.predicted},
                    .context = context,
                    .is_shown = is_shown});
    if (!each.measured) continue;
    runs.push_back({.drawn = {call.short_name(each.policy) + " measured", &each.measured->traced},
                    .context = context,
                    .marks_divergence = true,
                    .is_shown = is_shown});
  }
  return runs;
}

}  // namespace

void rank_command(const invocation& call) {
  const problem input = call.load(call.given().gpu);
  const rank_options options = rank_options_of(call);
  const ranking all = call.given().gpu
                          ? rank_on_gpu(input.work, input.target, call.policies(), call.opener(input.target),
                                        options, call.given().measuring)
                          : rank(input.work, input.target, call.policies(), options);
  const report ranked = ranking_report(call, all);

  const std::vector<detail::figure_run> runs = timelines_in(call, all);
  const std::vector<detail::titled_timeline> shown = collect(runs, &detail::figure_run::drawn);
  document findings = only_in_terminal(fmt::format("{} on {}\n\n", detail::printable(input.work.origin),
                                                   detail::printable(place_of(all)))) +
                      heading("Every policy") + ranked.text + service_table(call, all);
  for (const auto& [policy, cause] : all.refused)
    findings += fmt::format("\n{} cannot run it: {}\n", call.short_name(policy), cause);
  findings += heading("Timelines") + call.figure_of(runs);
  findings.set_answer(ranking_answer(call, all));
  const ranked_policy& best = all.policies.front();
  if (call.given().output)
    call.save(best.measured ? call.record(best.policy, *best.measured)
                            : call.record(input, best.policy, best.predicted),
              input);
  call.save_trace(shown);
  call.print(ranked.summary, findings);
  fail_on(all.faults);
}

}  // namespace dovetail::cli
