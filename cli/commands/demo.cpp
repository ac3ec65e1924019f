#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/views/report.hpp"
#include "dovetail/model/errors.hpp"

namespace dovetail::cli {

void demo_command(const invocation& call) {
  const problem input = call.problem_of(parse_workload(shipped_file("workloads/demo.json")),
                                        load_machine(std::string(default_machine), shipped_machines()));
  const report ranked = predicted_ranking(call, input);

  gpu_outcome outcome;
  std::string heading = "2. Prediction against this GPU, live";
  bool is_recorded = false;
  try {
    outcome = run_on_gpu(call, input, call.choose("reorder"));
  } catch (const no_gpu_error& error) {
    call.outputs().expect_no_measurement();
    outcome.run = parse_run(shipped_file("recorded/demo.json"));
    is_recorded = true;
    heading = fmt::format(
        "2. Prediction against a RECORDED run, which ships with Dovetail\n   Nothing was measured just now: "
        "{}.",
        error.what());
  }
  report findings = present_gpu_run(call, input, outcome, is_recorded);
  findings.summary["ranking"] = ranked.summary;
  call.print(
      findings.summary,
      fmt::format("1. Every policy, predicted: {}\n{}\n\n{}\nNext, `dovetail samples` writes "
                  "samples/workloads/tasks.csv. Describe your own work like that, and `rank` it.\n{}",
                  ranked.text, heading, findings.text,
                  call.page().is_wanted() ? "" : "With --report demo.html, all this is a page to explore.\n"),
      findings.lists);
  fail_on(outcome.faults);
}

}  // namespace dovetail::cli
