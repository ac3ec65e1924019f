#include <filesystem>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/process/progress.hpp"
#include "cli/views/report.hpp"
#include "dovetail/experiments/internal/collect.hpp"
#include "dovetail/experiments/internal/results_folder.hpp"
#include "dovetail/experiments/internal/sweep_charts.hpp"
#include "dovetail/experiments/internal/table.hpp"
#include "dovetail/experiments/sweep_views.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {
namespace {

/// Returns how many cases it ran.
std::size_t run_pending(const invocation& call, const sweep_spec& spec, const sweep_options& options,
                        sweep_results& results) {
  const std::size_t all = cases_in(spec, options).size();
  const std::size_t pending = pending_cases(spec, options, results).size();
  if (pending > 0 && pending < all)
    call.note(fmt::format("{} of {} cases are done already", all - pending, all));
  const scoped_stage running("running cases");
  results = run_sweep(spec, call.policies(), options, std::move(results), show_count);
  return pending;
}

void add_counts(report& findings, const sweep_spec& spec, const sweep_results& results, std::size_t ran) {
  std::array<std::size_t, case_status_names.size()> counts{};
  std::string examples;
  for (const auto& [number, result] : results) {
    const auto status = static_cast<std::size_t>(result.status);
    if (counts.at(status)++ > 0 || result.status == case_status::ok) continue;
    examples += fmt::format("  case {}, {}, {}: {}\n", number, detail::printable(spec[number].policy->spec()),
                            case_status_names.at(status), detail::printable(result.message));
  }
  findings.summary = {{"cases", results.size()}, {"ran", ran}};
  findings.text += fmt::format("{} cases, of which {} ran now", results.size(), ran);
  for (std::size_t status = 0; status < counts.size(); ++status) {
    findings.summary[std::string(case_status_names.at(status))] = counts.at(status);
    if (counts.at(status) > 0)
      findings.text += fmt::format("; {} {}", counts.at(status), case_status_names.at(status));
  }
  findings.text += ".\n" + examples;
}

document group_table(const sweep_spec& spec, std::span<const sweep_group> groups) {
  constexpr std::size_t most_listed = 48;
  table lines({"workload", "machine", "policy", "mean makespan", "95% interval"}, 3);
  for (const sweep_group& group : groups) {
    const sweep_case first = spec[group.first_case];
    std::vector cells{first.work->name.spec(), first.place->name.spec(), label_of(group, spec)};
    if (group.ok > 0) cells.push_back(detail::pretty(from_us(group.figures[0].mean)));
    if (group.ok > 1) cells.push_back("±" + detail::pretty(from_us(group.figures[0].margin.value())));
    lines.add(std::move(cells));
  }
  return groups.size() > most_listed ? either("", document(std::move(lines)))
                                     : "\n" + document(std::move(lines));
}

/// Names the policy that is fastest in the most settings, where a setting is a workload on a machine.
std::string sweep_answer(const sweep_spec& spec, std::span<const sweep_group> groups) {
  std::map<std::pair<const void*, const void*>, std::vector<const sweep_group*>> settings;
  for (const sweep_group& group : groups) {
    const sweep_case first = spec[group.first_case];
    if (group.ok == spec.seeds.size()) settings[{first.work, first.place}].push_back(&group);
  }
  if (settings.empty()) return "No policy has a result for every seed.";
  const auto makespan_of = [](const sweep_group* group) { return group->figures[0].mean; };
  std::map<std::string, std::size_t> wins;
  for (const auto& [setting, rivals] : settings) {
    const double best = makespan_of(std::ranges::min(rivals, {}, makespan_of));
    for (const sweep_group* each : rivals) wins[label_of(*each, spec)] += makespan_of(each) == best ? 1 : 0;
  }
  const auto& [winner, count] =
      *std::ranges::max_element(wins, {}, [](const auto& each) { return each.second; });
  const auto ties =
      std::ranges::count_if(wins, [most = count](const auto& each) { return each.second == most; }) - 1;
  return fmt::format(
      "{} has the lowest mean makespan for {} of {} pair{} of a workload and a machine.{}", winner, count,
      settings.size(), settings.size() == 1 ? "" : "s",
      ties == 0 ? "" : fmt::format(" So {} {} more of the policies.", ties == 1 ? "does" : "do", ties));
}

/// A list of links, and then a section for each figure.
document chart_sections(std::vector<sweep_chart> charts) {
  return {"", [charts = std::move(charts)](detail::report_page& page) {
            std::vector<std::string> figures = collect(charts, &sweep_chart::figure);
            figures.erase(std::ranges::unique(figures).begin(), figures.end());
            page.add_contents(figures);
            for (std::size_t number = 0; const sweep_chart& each : charts) {
              if (each.parameter.empty()) {
                page.add_heading(each.figure, std::to_string(++number));
              } else {
                page.add_subheading(fmt::format("{} against {}", each.figure, each.parameter));
              }
              page.add_chart(each.drawn, std::filesystem::path(each.file_name).stem().string());
            }
          }};
}

void add_views(report& findings, const invocation& call, const sweep_spec& spec, const sweep_options& options,
               const sweep_results& results) {
  if (options.shards != 0) {
    findings.text.set_answer("This is one shard of the sweep. Its tables and plots come with --merge.");
    return;
  }
  const std::vector<sweep_group> groups = groups_of(spec, results);
  findings.text.set_answer(sweep_answer(spec, groups));
  if (call.wants_page()) findings.text += chart_sections(charts_of(spec, groups));
  findings.text += heading("Every mean makespan") + group_table(spec, groups);
}

/// Names the files that were written.
void add_files(report& findings, const sweep_options& options,
               const std::map<std::string, std::string>& files) {
  json written = json::array();
  for (const auto& [name, text] : files) written.push_back((options.folder / name).string());
  findings.summary["files"] = std::move(written);
  findings.text += fmt::format("\n{} has each case.",
                               detail::printable((options.folder / (options.stem() + ".csv")).string()));
  findings.text += options.shards == 0
                       ? fmt::format(" Beside it are summary.csv and {} plots.\n", files.size() - 2)
                       : " Once all shards' journals are in one folder, --merge joins them.\n";
}

}  // namespace

void sweep_command(const invocation& call) {
  const settings& given = call.given();
  const sweep_spec spec = read_sweep(given.inputs.front(), call.policies(), call.plugins());
  sweep_options options = given.sweeping;
  options.folder =
      given.folder.value_or(std::filesystem::path(given.inputs.front()).stem().string() + "-results");
  sweep_results results = saved_results(spec, options);
  const results_folder folder(spec, options, given.force);
  call.refuse_to_overwrite(spec.files_read);
  call.outputs().refuse_any_of(folder.paths(), "writes its results there");
  folder.check_replaceable();
  for (const std::string& each : spec.notes) call.note(each);
  if (given.merge) check_complete(spec, options, results);
  const std::size_t ran = given.merge ? 0 : run_pending(call, spec, options, results);

  report findings;
  add_counts(findings, spec, results, ran);
  add_views(findings, call, spec, options, results);
  add_files(findings, options, folder.write(results));
  call.print(findings.summary, findings.text);
  fail_on_cases(spec, options, results);
}

}  // namespace dovetail::cli
