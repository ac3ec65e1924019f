#include <algorithm>
#include <filesystem>

#include "cli/commands.hpp"
#include "cli/commands/figure_rows.hpp"
#include "cli/process/progress.hpp"
#include "cli/views/scatter_plot.hpp"
#include "dovetail/analysis/comparison.hpp"
#include "dovetail/analysis/internal/charts.hpp"
#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {
namespace {

namespace fs = std::filesystem;
using detail::printable;

constexpr std::size_t worst_per_class = 3;

/// A class's name may come from a file, and goes into a path and to the terminal, so only small letters pass.
std::string_view plain_name(std::string_view name) {
  const bool is_plain = !name.empty() && name.size() <= 32 &&
                        std::ranges::all_of(name, [](char letter) { return letter >= 'a' && letter <= 'z'; });
  return is_plain ? name : "other";
}

/// Names the option in a refusal of one of its classes.
void check_classes(const std::function<void()>& check) try {
  check();
} catch (const detail::value_error& error) {
  throw input_error(fmt::format("--class: {}", error.what()));
}

validation validate_on_gpu(const invocation& call) {
  validation_options options = call.given().validating;
  options.seed = call.given().seed;
  for (const std::string& name : options.classes)
    check_classes([&] { static_cast<void>(detail::choose("class", name, class_names)); });
  const machine target = call.chosen_machine();
  return validate(target, call.opener(target), options, show_stage, show_count);
}

validation_record read_back(const invocation& call) {
  validation_record record = read_validation(read_file(call.given().inputs.front()));
  if (call.given().is_machine_chosen) record.target = call.chosen_machine();
  check_classes([&] { keep_classes(record, call.given().validating.classes); });
  return record;
}

void add_scores(report& findings, const std::vector<class_score>& scores) {
  figure_rows rows(1);
  json& classes = findings.summary["classes"];
  for (const class_score& each : scores) {
    const auto& rank = each.rank_correlation;
    rows.add(
        {word_figure("", "class", each.name),
         {"count", each.workloads, "workloads", fmt::to_string(each.workloads)},
         {"runs", each.runs.size()},
         percent_figure("median_error_percent", "error", each.error.median),
         percent_figure("p95_error_percent", "p95", each.error.p95),
         error_figure("bias_percent", "bias", each.bias_percent),
         percent_figure("unrefreshed_median_error_percent", "unrefreshed", each.unrefreshed_error.median),
         percent_figure("unrefreshed_p95_error_percent", "p95", each.unrefreshed_error.p95),
         percent_figure("noise_percent", "noise", each.noise_percent),
         percent_figure("predicted_noise_percent", "predicted", each.predicted_noise_percent),
         {"rank_correlation", or_null(rank), "rank", rank ? fmt::format("{:.2f}", *rank) : "-"},
         percent_figure("mean_loss_percent", "loss", each.mean_loss_percent),
         percent_figure("worst_loss_percent", "worst", each.worst_loss_percent)});
    classes[each.name] = rows.objects.back();
  }
  table meanings({}, 2);
  meanings.add(
      {"error, p95", "the median and 95th percentile of the makespan's error; bias is its median with sign"});
  meanings.add({"unrefreshed", "the same from the machine alone, without the link's rates of the moment"});
  meanings.add(
      {"noise",
       "the interquartile range of a run's repeats, at the median, and what the model predicts for it"});
  meanings.add({"rank", "how well the model ranks a workload's policies (1 is perfectly), at the mean"});
  meanings.add({"loss, worst", "the time lost by trusting the model's pick, at the mean and at worst"});
  findings.text += document(rows.lines) + "\n" + document(meanings);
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
  findings.text += heading("Every run") + chart_figure(detail::agreement_chart(dots), "validation") +
                   only_in_terminal(fmt::format("\n{}\n  {}* several; the dots mark a perfect prediction\n",
                                                scatter_plot(points, call.env().style.width), legend));
}

std::string validation_answer(const std::vector<class_score>& scores) {
  if (scores.empty()) return "";
  std::vector<double> errors;
  for (const class_score& each : scores) {
    for (const scored_run& run : each.runs)
      errors.push_back(std::abs(error_percent(run.predicted, run.measured)));
  }
  const class_score& worst =
      *std::ranges::max_element(scores, {}, [](const class_score& each) { return each.error.p95; });
  return fmt::format(
      "Over {} runs, the model is {:.1f}% off at the median. In the class {}, one run in twenty is {:.1f}% "
      "off or more.",
      errors.size(), detail::median(errors), worst.name, worst.error.p95);
}

void add_worst_cases(report& findings, const invocation& call, const std::vector<class_score>& scores,
                     const fs::path& folder, const validation_record& record) {
  make_folder(folder.string());
  figure_rows rows(2);
  for (const class_score& each : scores) {
    for (const scored_run& run : std::span(each.runs).first(std::min(worst_per_class, each.runs.size()))) {
      const trial& drawn = record.trials[run.trial_index];
      const std::string stem = fmt::format("seed{}-{}{}", record.seed, plain_name(each.name), run.number);
      const std::string path = save_under_free_name(folder / (stem + ".json"),
                                                    to_json(workload_of(drawn, drawn.runs[run.run_index])));
      const std::string own_machine = drawn.memory
                                          ? save_under_free_name(folder / (stem + ".machine.json"),
                                                                 to_json(machine_of(drawn, record.target)))
                                          : "";
      rows.add({word_figure("file", "worst cases", path),
                {"policy", run.policy, "policy", call.short_name(run.policy)},
                time_figure("", "predicted", run.predicted),
                time_figure("", "measured", run.measured),
                error_figure("error_percent", "error", error_percent(run.predicted, run.measured)),
                word_figure("machine", "", own_machine)});
    }
  }
  findings.summary["worst"] = rows.objects;
  findings.text +=
      heading("The worst cases", "\n") + document(rows.lines) +
      fmt::format("\nTo see why: {} run FILE --policy POLICY --machine MACHINE\n", call.env().program);
}

}  // namespace

void validate_command(const invocation& call) {
  const bool is_recorded = !call.given().inputs.empty();
  const fs::path folder = call.given().folder.value_or("worst-cases");
  check_folder(folder, "--worst");
  const auto [record, faults] = is_recorded ? validation{read_back(call)} : validate_on_gpu(call);
  if (call.given().output) call.save(to_json(record));
  show_stage("predicting the runs");
  const std::vector<class_score> scores = score(record);

  report findings;
  findings.summary = {{"recorded", is_recorded},
                      {"device", record.device},
                      {"machine", record.target.name},
                      {"seed", record.seed}};
  if (!is_recorded) findings.summary["verified"] = faults.empty();
  findings.text = fmt::format("Machine {} against {} {}, seed {}\n\n", detail::quote(record.target.name),
                              is_recorded ? "a recording of" : "this", printable(record.device), record.seed);
  findings.text.set_answer(validation_answer(scores));
  add_scores(findings, scores);
  add_plot(findings, call, scores);
  add_worst_cases(findings, call, scores, folder, record);
  call.print(findings.summary, findings.text);
  fail_on(faults);
}

}  // namespace dovetail::cli
