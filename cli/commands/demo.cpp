#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/views/ranking_report.hpp"
#include "dovetail/model/errors.hpp"
#include "dovetail/scheduler/internal/specs.hpp"
#include "dovetail/scheduler/schedule.hpp"

namespace dovetail::cli {
namespace {

/// Predicts the same plans for the rates that the link had during `run`, so that the ranking and the run
/// agree.
void refresh_for(ranking& all, const workload& work, const run_record& run) {
  all.target = parse_machine({"the run's machine", run.machine_json});
  all.lower_bound = lower_bound(work, all.target);
  const detail::service_terms terms = detail::terms_of(work);
  for (ranked_policy& each : all.policies) {
    each.predicted = predict(each.planned, all.target);
    each.service = detail::service_of(each.predicted, each.planned.work, terms);
    // A recorded run may have followed another plan than the policy makes today.
    if (detail::name_in_spec(each.policy) == detail::name_in_spec(run.policy))
      each.predicted = run.gpu.value().predicted;
  }
  std::ranges::stable_sort(all.policies, {}, &ranked_policy::makespan);
}

}  // namespace

void demo_command(const invocation& call) {
  const problem input = call.problem_of(parse_workload(shipped_file("workloads/demo.json")),
                                        load_machine(std::string(default_machine), shipped_machines()));
  ranking all = rank(input.work, input.target, call.policies(), rank_options_of(call));
  fail_on(all.faults);

  gpu_outcome outcome;
  std::string second = "2. Prediction against this GPU, live";
  std::string excuse;
  try {
    outcome = run_on_gpu(call, input, call.choose("reorder"));
  } catch (const no_gpu_error& error) {
    call.outputs().expect_no_measurement();
    outcome.run = parse_run(shipped_file("recorded/demo.json"));
    second = "2. Prediction against a RECORDED run, which ships with Dovetail";
    excuse = fmt::format("Nothing was measured just now: {}.\n", error.what());
  }
  const bool is_recorded = !excuse.empty();
  refresh_for(all, input.work, outcome.run);
  const report ranked = ranking_report(call, all);
  report findings = present_gpu_run(call, input, outcome, is_recorded);
  findings.summary["ranking"] = ranked.summary;

  const std::string first = "1. Every policy, predicted";
  document whole =
      heading(first, first + '\n') +
      "Eight tasks each copy in, compute and copy out. The link has the rates of the run below.\n\n" +
      ranked.text + heading(second, '\n' + second + '\n') + excuse + "\n" + findings.text +
      only_in_terminal(
          fmt::format("\nNext, `{} samples` writes samples/workloads/tasks.csv. Describe your own work "
                      "like that, and "
                      "`rank` it.\n{}",
                      call.env().program,
                      call.wants_page() ? "" : "With --report demo.html, all this is a page to explore.\n"));
  whole.set_answer(ranking_answer(call, all) + ' ' + gpu_run_answer(call, outcome.run, is_recorded));
  call.print(findings.summary, whole, findings.lists);
  fail_on(outcome.faults);
}

}  // namespace dovetail::cli
