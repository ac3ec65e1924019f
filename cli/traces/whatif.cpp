#include <fmt/format.h>

#include "cli/traces/trace_input.hpp"
#include "cli/traces/trace_labels.hpp"
#include "cli/traces/trace_trust.hpp"
#include "cli/views/wrapping.hpp"
#include "dovetail/experiments/internal/table.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "dovetail/scheduler/internal/specs.hpp"

namespace dovetail::cli {
namespace {

using detail::guess_set;

struct scenario {
  problem input;
  timeline run;
  std::vector<std::string> assumptions;
  std::map<std::size_t, detail::command_label> labels;  ///< Only for a report.
  bool is_link_unknown = false;

  [[nodiscard]] detail::figure_run figure(detail::titled_timeline drawn) const {
    return {.drawn = std::move(drawn), .context = {{&input.work, &input.target}}, .labels = labels};
  }
};

scenario simulate_program(const invocation& call, detail::traced_program program,
                          detail::workload_options options, const policy_choice& chosen) {
  detail::imported_program imported = detail::to_workload(program, options);
  scenario result{
      call.problem_of(std::move(imported.work), program.target), {}, std::move(program.assumptions)};
  result.is_link_unknown = program.pinned_rate_guess && program.pinned_rate_guess->link.empty() &&
                           std::ranges::any_of(program.steps, [](const detail::program_step& step) {
                             return is_copy(step.what.kind);
                           });
  result.run = predict(make_schedule(result.input.work, program.target, chosen), program.target);
  if (call.page().is_wanted()) result.labels = traced_labels(result.run, imported.traced, program);
  return result;
}

detail::traced_program without_profiler(const detail::device_work& work, guess_set view,
                                        double earlier_speed = 1) {
  detail::traced_program program = detail::program_of(work, view, earlier_speed);
  detail::take_out_profiler(program, view);
  return program;
}

scenario simulate_changed(const invocation& call, const detail::device_work& work,
                          const policy_choice& chosen, const std::optional<machine>& other, guess_set view) {
  const trace_settings& wanted = call.given().tracing;
  detail::traced_program program =
      without_profiler(work, view, view == guess_set::optimistic ? 1 : wanted.kernel_speed.value_or(1));
  if (other) detail::take_link_and_engines(program, *other);
  if (wanted.pins) detail::pin_memory(program, view);
  if (wanted.link_speed) detail::speed_up_link(program, *wanted.link_speed);
  if (wanted.kernel_speed) detail::speed_up_kernels(program, *wanted.kernel_speed);
  if (wanted.streams || wanted.is_independent) {
    detail::free_iterations(program);
  } else if (!call.given().policies.empty()) {
    program.assumptions.emplace_back(
        "The traced order is kept, so a policy has little to choose; --independent frees the iterations");
  }
  if (wanted.streams && detail::name_in_spec(chosen.name) != "in-order") {
    program.assumptions.push_back(
        fmt::format("{} chooses streams itself, so --streams only says that the iterations are independent",
                    chosen.name));
  }
  if (wanted.drops_syncs) detail::drop_syncs(program);
  return simulate_program(call, std::move(program), {.streams = wanted.streams}, chosen);
}

bool asks_for_a_change(const settings& given) {
  const trace_settings& wanted = given.tracing;
  return given.is_machine_chosen || !given.policies.empty() || wanted.pins || wanted.drops_syncs ||
         wanted.is_independent || wanted.streams || wanted.link_speed || wanted.kernel_speed;
}

}  // namespace

void whatif_command(const invocation& call) {
  const policy_choice chosen = call.chosen_policy();
  const detail::trace source = load_trace(call);
  const detail::device_work work = one_device(call, source);
  if (!asks_for_a_change(call.given()))
    call.note("no change was asked for; try --pinned, --streams 3 or --faster-kernels 2");
  const auto target = call.given().is_machine_chosen ? std::optional(call.chosen_machine()) : std::nullopt;
  const scenario changed = simulate_changed(call, work, chosen, target, guess_set::usual);
  const duration makespan = changed.run.makespan;
  detail::interval range{makespan, makespan};
  for (const guess_set view : {guess_set::optimistic, guess_set::pessimistic}) {
    const duration other = simulate_changed(call, work, chosen, target, view).run.makespan;
    range = {std::min(range.start, other), std::max(range.end, other)};
  }
  const policy_choice plain = built_in_policies().choose("in-order");
  const scenario as_it_is = simulate_program(call, without_profiler(work, guess_set::usual), {}, plain);
  const timeline& unchanged = as_it_is.run;
  const timeline with_profiler = replay_of(detail::program_of(work)).run;
  const duration profiled = with_profiler.makespan;
  const replay_check check = check_replay(work, with_profiler);
  const std::vector<std::string> reasons = distortions(work, check,
                                                       {.range = range,
                                                        .profiled = profiled,
                                                        .baseline = unchanged.makespan,
                                                        .pins = call.given().tracing.pins,
                                                        .is_link_unknown = changed.is_link_unknown});
  const duration bound = lower_bound(changed.input.work, changed.input.target);
  const double speedup = to_us(unchanged.makespan) / to_us(std::max(makespan, duration{1}));

  const std::array shown{detail::titled_timeline{"as it is", &unchanged},
                         detail::titled_timeline{"changed", &changed.run}};
  if (reasons.empty()) {
    call.save(call.record(changed.input, chosen.name, changed.run), changed.input);
    call.save_trace(shown);
  }

  report findings;
  for (const auto& [key, time] : {std::pair("makespan_us", makespan),
                                  {"lower_bound_us", bound},
                                  {"low_us", range.start},
                                  {"high_us", range.end},
                                  {"baseline_us", unchanged.makespan},
                                  {"traced_span_us", check.traced},
                                  {"profiler_us", profiled - unchanged.makespan}})
    findings.summary[std::string(key)] = to_us(time);
  findings.summary["speedup"] = speedup;
  findings.summary["span_error_percent"] = check.span_error_percent;
  findings.summary["too_distorted"] = !reasons.empty();

  if (reasons.empty()) {
    call.page().add_timelines("Both predicted",
                              std::array{as_it_is.figure(shown[0]), changed.figure(shown[1])});
    table lines({}, 3);
    lines.add({"traced", detail::pretty(check.traced),
               fmt::format("the model repeats it to {:+.1f}%", check.span_error_percent)});
    lines.add({"as it is", detail::pretty(unchanged.makespan),
               fmt::format("without {} of the profiler's", detail::pretty(profiled - unchanged.makespan))});
    lines.add({"changed", detail::pretty(makespan),
               fmt::format("{:.2f}x as fast; {} to {} under other guesses", speedup,
                           detail::pretty(range.start), detail::pretty(range.end))});
    lines.add({"lower bound", detail::pretty(bound), "for any schedule of the changed program"});
    findings.text = fmt::format("{}\n{}", call.draw(shown), lines.text());
  } else if (call.given().wants_text()) {
    findings.text = draw_trace(call, source, work.id);
  }
  for (const std::string& each : reasons) {
    findings.text += '\n' + wrapped("", "The trace is too distorted to answer: " + each + '.');
  }
  findings.summary["distortions"] = reasons;
  add_assumptions(findings, changed.assumptions);
  call.print(findings.summary, findings.text);
  if (reasons.empty()) return;
  throw run_error(call.given().json
                      ? fmt::format("the trace is too distorted to answer: {}", fmt::join(reasons, "; "))
                      : "no prediction from this trace can be trusted");
}

}  // namespace dovetail::cli
