#include <algorithm>
#include <filesystem>
#include <set>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/views/report.hpp"
#include "cli/views/scatter_plot.hpp"
#include "dovetail/analysis/comparison.hpp"
#include "dovetail/analysis/internal/charts.hpp"
#include "dovetail/experiments/internal/table.hpp"
#include "dovetail/experiments/validation.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {
namespace {

namespace fs = std::filesystem;
using detail::printable;

constexpr std::size_t worst_per_class = 3;

/// Those of `known` that the command line asks for.
std::vector<std::string_view> wanted_classes(const invocation& call,
                                             std::span<const std::string_view> known) {
  std::vector<std::string_view> wanted;
  for (const std::string& name : call.given().validating.classes) {
    try {
      wanted.push_back(known[detail::choose("class", name, known)]);
    } catch (const detail::value_error& error) {
      throw input_error(fmt::format("--class: {}", error.what()));
    }
  }
  return wanted.empty() ? std::vector(known.begin(), known.end()) : wanted;
}

/// A class's name may come from a file, and goes into a path and to the terminal, so only small letters pass.
std::string_view plain_name(std::string_view name) {
  const bool is_plain = !name.empty() && name.size() <= 32 &&
                        std::ranges::all_of(name, [](char letter) { return letter >= 'a' && letter <= 'z'; });
  return is_plain ? name : "other";
}

validation validate_on_gpu(const invocation& call) {
  static_cast<void>(wanted_classes(call, class_names));  // Its refusal names the option.
  validation_options options = call.given().validating;
  options.seed = call.given().seed;
  const machine target = call.chosen_machine();
  return validate(target, call.opener(target), options, [&](std::string_view step) { call.tell(step); });
}

validation_record read_back(const invocation& call) {
  validation_record record = read_validation(read_file(call.given().inputs.front()));
  std::set<std::string> names;
  for (const trial& drawn : record.trials) names.insert(drawn.class_name);
  if (call.given().is_machine_chosen) record.target = call.chosen_machine();
  const auto classes = wanted_classes(call, std::vector<std::string_view>(names.begin(), names.end()));
  std::erase_if(record.trials,
                [&](const auto& drawn) { return std::ranges::count(classes, drawn.class_name) == 0; });
  return record;
}

void add_scores(report& findings, const std::vector<class_score>& scores) {
  const auto percent = [](double value) { return fmt::format("{:.1f}%", value); };
  table lines(
      {"class", "workloads", "error", "p95", "bias", "unrefreshed", "p95", "noise", "rank", "loss", "worst"},
      1);
  json classes;
  for (const class_score& each : scores) {
    const auto& rank = each.rank_correlation;
    lines.add({each.name, fmt::to_string(each.workloads), percent(each.error.median), percent(each.error.p95),
               fmt::format("{:+.1f}%", each.bias_percent), percent(each.unrefreshed_error.median),
               percent(each.unrefreshed_error.p95), percent(each.noise_percent),
               rank ? fmt::format("{:.2f}", *rank) : "-", percent(each.mean_loss_percent),
               percent(each.worst_loss_percent)});
    classes[each.name] = {{"count", each.workloads},
                          {"runs", each.runs.size()},
                          {"median_error_percent", each.error.median},
                          {"p95_error_percent", each.error.p95},
                          {"bias_percent", each.bias_percent},
                          {"unrefreshed_median_error_percent", each.unrefreshed_error.median},
                          {"unrefreshed_p95_error_percent", each.unrefreshed_error.p95},
                          {"noise_percent", each.noise_percent},
                          {"rank_correlation", or_null(rank)},
                          {"mean_loss_percent", each.mean_loss_percent},
                          {"worst_loss_percent", each.worst_loss_percent}};
  }
  findings.summary["classes"] = std::move(classes);
  findings.text +=
      lines.text() +
      "\n  error, p95   the median and 95th percentile of the makespan's error; bias is its median with sign"
      "\n  unrefreshed  the same from the machine alone, without the link's rates of the moment"
      "\n  noise        the interquartile range of a run's repeats, at the median"
      "\n  rank         how well the model ranks a workload's policies (1 is perfectly), at the mean"
      "\n  loss, worst  the time lost by trusting the model's pick, at the mean and at worst\n";
}

void add_plot(report& findings, const invocation& call, const std::vector<class_score>& scores) {
  detail::chart_panel dots{fmt::format("Predicted (up) against {} (across), in us",
                                       call.given().inputs.empty() ? "measured" : "recorded")};
  std::vector<plotted_run> points;
  std::string legend;
  json rows = json::array();
  for (const class_score& each : scores) {
    const char mark = plain_name(each.name).front();
    legend += fmt::format("{} {}, ", mark, printable(each.name));
    dots.series.push_back({each.name});
    for (const scored_run& run : each.runs) {
      dots.series.back().points.push_back({to_us(run.measured), {to_us(run.predicted)}});
      points.push_back({run.measured, run.predicted, mark});
      rows.push_back({{"class", each.name},
                      {"number", run.number},
                      {"policy", run.policy},
                      {"predicted_us", to_us(run.predicted)},
                      {"measured_us", to_us(run.measured)}});
    }
  }
  findings.summary["runs"] = std::move(rows);
  call.page().add_chart(detail::agreement_chart(dots));
  findings.text +=
      call.page().without(fmt::format("\n{}\n  {}* several; the dots mark a perfect prediction\n",
                                      scatter_plot(points, call.env().style.width), legend));
}

void add_worst_cases(report& findings, const std::vector<class_score>& scores, const fs::path& folder,
                     const validation_record& record) {
  make_folder(folder.string());
  table lines({"worst cases", "policy", "predicted", "measured", "error"}, 2);
  json rows = json::array();
  for (const class_score& each : scores) {
    for (const scored_run& run : std::span(each.runs).first(std::min(worst_per_class, each.runs.size()))) {
      const trial& drawn = record.trials[run.trial_index];
      const std::string path = save_under_free_name(
          folder / fmt::format("seed{}-{}{}.json", record.seed, plain_name(each.name), run.number),
          to_json(workload_of(drawn, drawn.runs[run.run_index])));
      const double error = error_percent(run.predicted, run.measured);
      lines.add({path, run.policy, detail::pretty(run.predicted), detail::pretty(run.measured),
                 fmt::format("{:+.1f}%", error)});
      rows.push_back({{"file", path}, {"policy", run.policy}, {"error_percent", error}});
    }
  }
  findings.summary["worst"] = std::move(rows);
  findings.text +=
      fmt::format("\n{}\nTo see why: dovetail run FILE --policy POLICY --machine MACHINE\n", lines.text());
}

}  // namespace

void validate_command(const invocation& call) {
  const bool is_recorded = !call.given().inputs.empty();
  const fs::path folder = call.given().folder.value_or("worst-cases");
  check_folder(folder, "--worst");
  const auto [record, faults] = is_recorded ? validation{read_back(call)} : validate_on_gpu(call);
  if (call.given().output) call.save(to_json(record));
  const std::vector<class_score> scores = score(record);

  report findings;
  findings.summary["recorded"] = is_recorded;
  findings.summary["device"] = record.device;
  findings.summary["machine"] = record.target.name;
  findings.summary["seed"] = record.seed;
  if (!is_recorded) findings.summary["verified"] = faults.empty();
  findings.text = fmt::format("Machine {} against {} {}, seed {}\n\n", detail::quote(record.target.name),
                              is_recorded ? "a recording of" : "this", printable(record.device), record.seed);
  add_scores(findings, scores);
  add_plot(findings, call, scores);
  add_worst_cases(findings, scores, folder, record);
  call.print(findings.summary, findings.text);
  fail_on(faults);
}

}  // namespace dovetail::cli
