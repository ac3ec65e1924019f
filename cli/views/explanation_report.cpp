#include <fmt/format.h>

#include "cli/views/explanation_parts.hpp"
#include "cli/views/report.hpp"
#include "dovetail/analysis/comparison.hpp"
#include "dovetail/analysis/internal/error_split.hpp"
#include "dovetail/experiments/internal/table.hpp"
#include "dovetail/model/internal/quantity.hpp"

namespace dovetail::cli {
namespace {

using detail::pretty;

std::string bound_text(duration makespan, duration bound) {
  if (makespan == bound)
    return fmt::format("The makespan of {} is the lower bound: no policy can do better.\n", pretty(bound));
  if (makespan < bound) {
    return fmt::format(
        "The makespan of {} is below the lower bound of {}, so the run was faster than the machine file "
        "allows.\n",
        pretty(makespan), pretty(bound));
  }
  return fmt::format(
      "The makespan of {} is {:.1f}% above the lower bound of {}: no policy can save more than {}.\n",
      pretty(makespan), error_percent(makespan, bound), pretty(bound), pretty(makespan - bound));
}

std::string signed_time(duration time) { return (time < duration{} ? "" : "+") + pretty(time); }

}  // namespace

path_totals::path_totals(const timeline& run, const detail::explanation& found) {
  for (const detail::path_segment& each : found.critical_path) {
    const bool is_wait = each.command == detail::nobody;
    (is_wait ? waiting : running_for)[static_cast<std::size_t>(each.cause)] += each.length();
    if (is_wait) continue;
    running[static_cast<std::size_t>(run.entries[each.command].kind)] += each.length();
    ++commands;
  }
}

void add_explanation(report& findings, const settings& given, const detail::titled_timeline& shown,
                     detail::explanation_context context, std::optional<duration> bound) {
  constexpr std::size_t most_gaps = 8;
  const timeline& run = *shown.run;
  const detail::explanation found = detail::explain(run, context, given.all ? SIZE_MAX : most_gaps);
  if (given.wants_text()) {
    findings.text += explanation_text(run, found, given.all);
    if (bound) findings.text += bound_text(run.makespan, *bound);
  }
  if (!given.json) return;
  json object;
  object["timeline"] = shown.title;
  object["makespan_us"] = to_us(run.makespan);
  object["lower_bound_us"] = bound ? json(to_us(*bound)) : json();
  object["above_bound_percent"] = bound ? json(error_percent(run.makespan, *bound)) : json();
  add_explanation_json(object, run, found, given.all);
  findings.summary["explanation"] = std::move(object);
}

void add_explanation(report& findings, const settings& given, const run_record& run, const problem* input,
                     const workload* planned) {
  const bool is_untraced = run.gpu && run.commands.entries.empty();
  const bool is_predicted = is_untraced || run.is_prediction();
  const detail::titled_timeline shown{is_predicted ? "predicted" : "measured",
                                      is_untraced ? &run.gpu->predicted : &run.commands};
  findings.text += fmt::format("\nWhy the {} run takes {}:\n",
                               run.gpu && !is_untraced ? "traced" : shown.title, pretty(shown.run->makespan));
  if (input == nullptr) {
    add_explanation(findings, given, shown, {}, std::nullopt);
    return;
  }
  const workload recovered = planned == nullptr ? detail::recover_plan(*shown.run, input->work) : workload{};
  add_explanation(findings, given, shown, {planned == nullptr ? &recovered : planned, &input->target},
                  lower_bound(input->work, input->target));
}

void add_error_split(report& findings, const detail::titled_timeline& a, const detail::titled_timeline& b) {
  const auto refuse = [&](std::string_view reason) {
    findings.summary["error_split"] = {{"refused", reason}};
    findings.text += fmt::format("\nThe error cannot be split into durations, gaps and order: {}.\n", reason);
  };
  if (a.run->entries.empty() || b.run->entries.empty()) {
    refuse("one of the runs has no timeline");
    return;
  }
  const auto result = detail::split_error(*a.run, *b.run);
  if (const auto* obstacle = std::get_if<detail::split_obstacle>(&result)) {
    refuse(*obstacle == detail::split_obstacle::circular
               ? "by the times of the first run, a command waited for itself"
               : "the runs do not have the same commands");
    return;
  }
  const auto& split = std::get<detail::error_split>(result);
  const duration total = a.run->makespan - b.run->makespan;
  findings.summary["error_split"] = {{"total_us", to_us(total)},
                                     {"durations_us", to_us(split.durations)},
                                     {"gaps_us", to_us(split.gaps)},
                                     {"order_us", to_us(split.order)}};
  if (split == detail::error_split{}) {
    findings.text += "\nNeither durations, gaps nor order change the makespan.\n";
    return;
  }
  table lines({}, 2);
  lines.add({"durations", "how long the commands take", signed_time(split.durations)});
  lines.add({"gaps", "pauses, handoffs and the host's delays", signed_time(split.gaps)});
  lines.add({"order", "which command follows which", signed_time(split.order)});
  findings.text += fmt::format("\nThe {} timeline differs from the {} one by {}, which comes from:\n{}",
                               a.title, b.title, signed_time(total), lines.text());
}

}  // namespace dovetail::cli
