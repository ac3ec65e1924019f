#include <utility>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/process/progress.hpp"
#include "cli/views/report.hpp"
#include "dovetail/analysis/validity.hpp"
#include "dovetail/backend/internal/simgrid.hpp"
#include "dovetail/model/internal/text.hpp"
#include "dovetail/scheduler/internal/execution.hpp"
#include "dovetail/scheduler/internal/plugin_checks.hpp"
#include "dovetail/scheduler/internal/prediction.hpp"

namespace dovetail::cli {

void simulate_command(const invocation& call) {
  const policy_choice chosen = call.chosen_policy();
  const detail::clock_source clocks =
      call.given().engine == engine_choice::simgrid ? detail::load_simgrid() : detail::clock_source{};
  problem input = call.load(false);
  const duration bound = lower_bound(input.work, input.target);
  const plan_input given(input.work);
  const detail::service_terms terms = detail::terms_of(input.work);
  const schedule planned = plan_run(std::move(input.work), input.target, chosen, call.planning());
  report findings;
  findings.summary["policy"] = chosen.name;
  findings.summary["machine"] = input.target.name;
  findings.summary["tasks"] = terms.tasks.size();
  add_plan(findings, given, planned.work, input.target, chosen.name);
  add_search(findings, planned.searched, bound);
  const document pieces = std::exchange(findings.text, {});

  show_stage("simulating");
  const run_record run = call.record(input, chosen.name, detail::predict_on(clocks, planned, input.target));
  detail::check_lower_bound(chosen, planned.work, input.target, run.commands, bound);
  const detail::explanation_context context{&planned.work, &detail::machine_seen(planned, input.target)};
  const std::array shown{detail::with_memory({"predicted", &run.commands}, context)};
  call.save(run, input);
  call.save_trace(shown);

  show_stage("explaining");
  findings.summary["engine"] = run.source;
  findings.summary["commands"] = run.commands.entries.size();
  findings.summary["makespan_us"] = to_us(run.makespan);
  findings.summary["lower_bound_us"] = to_us(bound);
  const std::string title =
      fmt::format("{} on {}", call.short_name(run), detail::printable(input.target.name));
  findings.text = heading(title, title + "\n\n") + call.draw(shown) +
                  call.figure_of(std::array{detail::figure_run{shown[0], context}}) + "\n";
  const detail::service_figures service = detail::service_of(run.commands, planned.work, terms);
  findings.text.set_answer(run_answer(title, run.commands, true,
                                      service.missed_deadlines > 0 ? misses_in_words(service) : "", bound));
  add_service(findings, service);
  findings.text += heading("Why it takes that long");
  add_explanation(findings, call.given(), shown[0], context, bound);
  if (const std::size_t count = call.given().samples; count > 0) {
    show_stage("simulating the samples");
    add_samples(findings, detail::sample_makespans(clocks, planned, input.target, count, call.given().seed),
                input.target);
  }
  call.print(findings.summary, findings.text + pieces, findings.lists);
  fail_on(find_violations(run.commands, planned.work, detail::machine_seen(planned, input.target)));
}

}  // namespace dovetail::cli
