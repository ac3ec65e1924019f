#include <algorithm>

#include <fmt/format.h>

#include "cli/views/report.hpp"
#include "dovetail/analysis/comparison.hpp"
#include "dovetail/analysis/internal/error_split.hpp"
#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/analysis/internal/wording.hpp"
#include "dovetail/experiments/internal/table.hpp"
#include "dovetail/model/internal/quantity.hpp"

namespace dovetail::cli {
namespace {

using detail::name_in;
using detail::pretty;
using detail::titled_timeline;

/// A command that both timelines have.
struct matched_command {
  const timeline_entry* a = nullptr;
  const timeline_entry* b = nullptr;

  [[nodiscard]] duration start_error() const { return a->start - b->start; }
  [[nodiscard]] duration length_error() const { return a->length() - b->length(); }
  [[nodiscard]] double length_error_percent() const { return error_percent(a->length(), b->length()); }
};

void add_divergence(report& findings, const std::optional<divergence>& found, const titled_timeline& a,
                    const titled_timeline& b, duration tolerance) {
  if (!found) {
    findings.summary["first_divergence"] = nullptr;
    findings.text += fmt::format(
        "They never part ways: the order is the same, and all times agree within the tolerance of {}.\n",
        pretty(tolerance));
    return;
  }
  static constexpr std::array causes{"missing", "order", "start", "length", "device"};
  const timeline& run = found->command.a ? *a.run : *b.run;
  const std::size_t position = found->command.a.value_or(found->command.b.value_or(0));
  json& first = findings.summary["first_divergence"] = identity_json(run, run.entries[position]);
  first["cause"] = causes.at(static_cast<std::size_t>(found->cause));
  first["at_us"] = to_us(run.entries[position].start);
  findings.text += fmt::format("They first part ways (in order, or by over {}) at {}:\n  it {}.\n",
                               pretty(tolerance), name_in(run, position), cause_of(*found, a, b));
}

std::string unmatched_text(const comparison& result, const titled_timeline& a, const titled_timeline& b,
                           std::size_t count) {
  std::string text = fmt::format("{} commands are in only one of the two:\n", count);
  std::size_t room = 12;
  for (const command_pair& each : result.commands) {
    if (each.a && each.b) continue;
    if (room-- == 0) return text + "  ...\n";
    const titled_timeline& owner = each.a ? a : b;
    const std::size_t at = each.a.value_or(each.b.value_or(0));
    text += fmt::format("  {}: {}, {} to {}\n", owner.title, name_in(*owner.run, at),
                        pretty(owner.run->entries[at].start), pretty(owner.run->entries[at].end));
  }
  return text;
}

void add_listing(report& findings, std::vector<matched_command> commands, const titled_timeline& a,
                 const titled_timeline& b, std::size_t most_listed) {
  json rows = json::array();
  for (const matched_command& each : commands) {
    json& row = rows.emplace_back(identity_json(*a.run, *each.a));
    row["start_error_us"] = to_us(each.start_error());
    row["length_error_us"] = to_us(each.length_error());
    row["length_error_percent"] = each.length_error_percent();
  }
  findings.summary["commands"] = std::move(rows);

  if (commands.size() > most_listed) {
    findings.text +=
        fmt::format("\nThe {} of {} commands whose lengths differ most (--all lists every one):", most_listed,
                    commands.size());
    std::ranges::stable_sort(commands, {},
                             [](const matched_command& each) { return -abs(each.length_error()); });
    commands.resize(most_listed);
  }
  table lines({"task", "kind", a.title + " start", b.title + " start", "error", a.title + " length",
               b.title + " length", "error"},
              2);
  for (const matched_command& each : commands) {
    lines.add({a.run->tasks[each.a->ref.task], std::string(name_of(each.a->kind)), pretty(each.a->start),
               pretty(each.b->start), fmt::format("{:+.1f} us", to_us(each.start_error())),
               pretty(each.a->length()), pretty(each.b->length()),
               fmt::format("{:+.1f}%", each.length_error_percent())});
  }
  findings.text += "\n" + document(std::move(lines));
}

std::string signed_time(duration time) { return (time < duration{} ? "" : "+") + pretty(time); }

}  // namespace

json identity_json(const timeline& run, const timeline_entry& entry) {
  return {{"task", run.tasks[entry.ref.task]}, {"index", entry.ref.index}, {"kind", name_of(entry.kind)}};
}

void add_comparison(report& findings, const titled_timeline& a, const titled_timeline& b,
                    std::optional<duration> tolerance, std::size_t most_listed) {
  const duration allowed = tolerance.value_or(detail::usual_tolerance(*b.run));
  const comparison result = compare(*a.run, *b.run, allowed);
  std::vector<matched_command> commands;
  std::vector<double> start_errors;
  std::vector<double> length_errors;
  for (const command_pair& each : result.commands) {
    if (!each.a || !each.b) continue;
    const matched_command& both =
        commands.emplace_back(matched_command{&a.run->entries[*each.a], &b.run->entries[*each.b]});
    start_errors.push_back(std::abs(to_us(both.start_error())));
    length_errors.push_back(std::abs(both.length_error_percent()));
  }
  findings.text += heading("Command by command");
  if (most_listed > 0 && !commands.empty()) add_listing(findings, commands, a, b, most_listed);

  const std::size_t unmatched = result.commands.size() - commands.size();
  findings.summary["unmatched_commands"] = unmatched;
  findings.text += "\n";
  if (!commands.empty()) {
    const double start_error = detail::median(std::move(start_errors));
    const double length_error = detail::median(std::move(length_errors));
    findings.summary["median_start_error_us"] = start_error;
    findings.summary["median_length_error_percent"] = length_error;
    findings.text +=
        fmt::format("Over {} commands, the median error is {:.1f} us in start and {:.1f}% in length.\n",
                    commands.size(), start_error, length_error);
  }
  if (unmatched > 0) findings.text += unmatched_text(result, a, b, unmatched);
  add_divergence(findings, result.first_divergence, a, b, allowed);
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
  findings.text += fmt::format("\nThe {} timeline differs from the {} one by {}, which comes from:\n",
                               a.title, b.title, signed_time(total)) +
                   document(lines);
}

}  // namespace dovetail::cli
