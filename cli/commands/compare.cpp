#include <set>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/commands/saved_run.hpp"
#include "cli/views/report.hpp"
#include "cli/views/run_differences.hpp"
#include "dovetail/analysis/comparison.hpp"
#include "dovetail/experiments/internal/table.hpp"
#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {
namespace {

run_record prediction_in(const run_record& measured, const std::string& path) {
  if (!measured.gpu) {
    throw input_error(
        fmt::format("{}: not a GPU run, so it holds no prediction; give a second run to compare it with",
                    detail::printable(path)));
  }
  return {.source = "native",
          .policy = measured.policy,
          .replay = measured.replay,
          .seed = measured.seed,
          .machine_json = measured.machine_json,
          .emulated_json = measured.emulated_json,
          .makespan = measured.gpu->predicted.makespan,
          .commands = measured.gpu->predicted};
}

std::set<std::string_view> pieces_in(const timeline& run) {
  std::set<std::string_view> names;
  for (const auto& [id, sources] : run.sources) names.insert(run.tasks[id]);
  return names;
}

std::string origin_of(const run_record& run) {
  if (run.gpu)
    return fmt::format("measured on {}, median of {} untraced repeats", run.gpu->device,
                       run.gpu->repeats.size());
  return std::string(source_in_words(run));
}

std::string faster_side(const run_record& a, const run_record& b) {
  if (a.commands.rejected.size() != b.commands.rejected.size()) {
    return fmt::format("but they did not do the same work: A rejected {} of the tasks and B {}",
                       a.commands.rejected.size(), b.commands.rejected.size());
  }
  const auto [least, most] = std::minmax(a.makespan, b.makespan);
  if (least == most) return "so neither is faster";
  return fmt::format("so {} is {}", a.makespan == least ? "A" : "B",
                     least == duration{} ? "faster" : fmt::format("{:.3f}x as fast", ratio(most, least)));
}

/// The side's letter, its policy, and its machine if the other side has another.
detail::titled_timeline titled(const invocation& call, detail::titled_timeline shown, const run_record& run,
                               const run_record& other) {
  if (!run.policy.empty()) shown.title += ", " + call.short_name(run);
  if (const std::string name = name_of_machine(run); !name.empty() && name != name_of_machine(other))
    shown.title += " on " + name;
  return shown;
}

document both_timelines(const invocation& call, const std::array<detail::titled_timeline, 2>& shown,
                        const run_record& a, const run_record& b, bool plans_differ) {
  const std::vector<std::string>& paths = call.given().inputs;
  const std::optional<problem> input = problem_in(call, b, paths.back());
  const recovered_context upper(a.commands, paths.size() == 2 ? problem_in(call, a, paths.front()) : input);
  const recovered_context lower(b.commands, input);
  return heading(fmt::format("Timelines: {} above {}", shown[0].title, shown[1].title)) +
         only_on_page(plans_differ ? "The plans differ, so no one command is marked as the first divergence."
                                   : "") +
         call.figure_of(std::array{detail::figure_run{titled(call, shown[0], a, b), upper.get()},
                                   detail::figure_run{titled(call, shown[1], b, a), lower.get(),
                                                      !plans_differ, call.given().tolerance}});
}

}  // namespace

void compare_command(const invocation& call) {
  constexpr std::size_t most_listed = 48;
  const std::vector<std::string>& paths = call.given().inputs;
  const run_record b = load_run(paths.back());
  const run_record a = paths.size() == 2 ? load_run(paths.front()) : prediction_in(b, paths.back());
  const bool is_prediction = a.is_prediction() && b.source == "cuda";
  const std::array shown{detail::titled_timeline{is_prediction ? "predicted" : "A", &a.commands},
                         detail::titled_timeline{is_prediction ? "measured" : "B", &b.commands}};
  call.save_trace(shown);

  report findings;
  const double error = error_percent(a.makespan, b.makespan);
  findings.summary = {{"a_us", to_us(a.makespan)}, {"b_us", to_us(b.makespan)}, {"error_percent", error}};
  table sources({"", "file", "policy", "makespan", "source"}, 5);
  sources.add({"A", paths.front(), call.short_name(a), detail::pretty(a.makespan), origin_of(a)});
  sources.add({"B", paths.back(), call.short_name(b), detail::pretty(b.makespan), origin_of(b)});
  const std::string differences = differences_between(call, a, b);
  findings.text =
      document(sources) + only_in_terminal(fmt::format(
                              "\n{}\nThe makespan error of A against B is {:+.2f}%.\n", differences, error));
  findings.text.set_answer(
      is_prediction ? fmt::format("The prediction of {} is {:+.1f}% off the measured {}. {}",
                                  detail::pretty(a.makespan), error, detail::pretty(b.makespan), differences)
                    : fmt::format("A takes {} and B {}, {}. {}", detail::pretty(a.makespan),
                                  detail::pretty(b.makespan), faster_side(a, b), differences));
  for (const auto& [side, run] : {std::pair("A", &a), {"B", &b}}) {
    if (const std::size_t count = run->commands.rejected.size(); count > 0)
      findings.text += fmt::format("{} rejected {} of the tasks, which did not run.\n", side, count);
  }
  add_verification(findings, a, paths.front());
  add_verification(findings, b, paths.back());

  if (a.commands.entries.empty() || b.commands.entries.empty()) {
    findings.text += "One of them was not traced, so there are no commands to compare.\n";
  } else {
    if (a.gpu || b.gpu)
      findings.text += "A measured timeline is one traced repeat, which has a makespan of its own.\n";
    findings.text += "\n" + call.draw(shown);
    const std::size_t listed = call.given().all ? SIZE_MAX : most_listed;
    const bool plans_differ = pieces_in(a.commands) != pieces_in(b.commands);
    if (call.wants_page()) findings.text += both_timelines(call, shown, a, b, plans_differ);
    findings.summary["by_source"] = plans_differ;
    if (plans_differ) {
      findings.text +=
          "\nThe plans differ, so each task's commands of one kind are taken together, from first start to "
          "last end.\n";
      const std::array whole{by_source(a.commands), by_source(b.commands)};
      add_comparison(findings, {shown[0].title, whole.data()}, {shown[1].title, &whole[1]},
                     call.given().tolerance, listed);
    } else {
      add_comparison(findings, shown[0], shown[1], call.given().tolerance, listed);
    }
  }
  add_error_split(findings, shown[0], shown[1]);
  call.print(findings.summary, findings.text);
}

}  // namespace dovetail::cli
