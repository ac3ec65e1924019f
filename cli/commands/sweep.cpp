#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/views/progress_bar.hpp"
#include "cli/views/report.hpp"
#include "dovetail/experiments/internal/results_folder.hpp"
#include "dovetail/experiments/internal/table.hpp"
#include "dovetail/experiments/sweep_views.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {
namespace {

std::vector<std::string> sweep_file_names(const sweep_spec& spec, const sweep_options& options) {
  if (options.shards > 0) return {options.stem() + ".csv"};
  std::vector<std::string> names = plot_names(spec);
  names.insert(names.begin(), {options.stem() + ".csv", "summary.csv"});
  return names;
}

void check_sweep_outputs(const invocation& call, const sweep_spec& spec, const results_folder& folder) {
  const std::vector<std::string> paths = folder.paths();
  for (const std::string& path : paths) {
    if (std::ranges::any_of(spec.files_read,
                            [&](const std::string& read) { return is_same_file(path, read); }))
      throw input_error(fmt::format("{}: the sweep reads that file; choose another folder with -o",
                                    detail::printable(path)));
  }
  call.refuse_to_overwrite(spec.files_read);
  call.outputs().refuse_any_of(paths, "writes its results there");
  folder.check_replaceable();
}

void check_mergeable(const sweep_spec& spec, const sweep_options& options, const sweep_results& results) {
  if (results.size() == spec.size()) return;
  std::size_t first = 0;
  while (results.contains(first)) ++first;
  throw input_error(fmt::format(
      "{}: {} of {} cases have no result, the first being case {}. Every shard's journal "
      "must be there, from the same spec, files and plug-ins; without --merge, the rest runs here",
      detail::printable(options.folder.string()), spec.size() - results.size(), spec.size(), first));
}

/// Returns how many cases it ran.
std::size_t run_pending(const invocation& call, const sweep_spec& spec, const sweep_options& options,
                        sweep_results& results) {
  const std::size_t all = cases_in(spec, options).size();
  const std::size_t pending = pending_cases(spec, options, results).size();
  if (pending > 0 && pending < all)
    call.note(fmt::format("{} of {} cases are done already", all - pending, all));
  progress_bar bar(call.env(), "cases");
  results = run_sweep(spec, call.policies(), options, std::move(results), bar.callback());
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
  findings.summary["cases"] = results.size();
  findings.summary["ran"] = ran;
  findings.text += fmt::format("{} cases, of which {} ran now", results.size(), ran);
  for (std::size_t status = 0; status < counts.size(); ++status) {
    findings.summary[std::string(case_status_names.at(status))] = counts.at(status);
    if (counts.at(status) > 0)
      findings.text += fmt::format("; {} {}", counts.at(status), case_status_names.at(status));
  }
  findings.text += ".\n" + examples;
}

std::string group_table(const sweep_spec& spec, std::span<const sweep_group> groups) {
  constexpr std::size_t most_listed = 48;
  if (groups.size() > most_listed) return "";
  table lines({"workload", "machine", "policy", "mean makespan", "95% interval"}, 3);
  for (const sweep_group& group : groups) {
    const sweep_case first = spec[group.first_case];
    std::vector cells{first.work->name.spec(), first.place->name.base, label_of(group, spec)};
    if (group.ok > 0) cells.push_back(detail::pretty(from_us(group.figures[0].mean)));
    if (group.ok > 1) cells.push_back("±" + detail::pretty(from_us(group.figures[0].margin.value())));
    lines.add(std::move(cells));
  }
  return '\n' + lines.text();
}

/// Returns the plots and summary.csv by name, and adds the groups to the text and the plots to the page.
std::map<std::string, std::string> add_groups(report& findings, const invocation& call,
                                              const sweep_spec& spec, const sweep_results& results) {
  const std::vector<sweep_group> groups = groups_of(spec, results);
  std::map<std::string, std::string> files = plots_of(spec, groups);
  for (const std::string_view figure_name : figure_names) {
    for (const auto& [name, svg] : files) {
      if (name.starts_with(figure_name)) call.page().add_chart(svg);
    }
  }
  files["summary.csv"] = summary_csv(spec, groups);
  findings.text += group_table(spec, groups);
  return files;
}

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

void fail_on_cases(const sweep_spec& spec, const sweep_options& options, const sweep_results& results) {
  const auto is_fault = [](const auto& each) { return each.second.is_fault(); };
  if (const auto first = std::ranges::find_if(results, is_fault); first != results.end()) {
    throw run_error(fmt::format(
        "{} of the cases failed, crashed or hung, the first under policy {}: {}; --retry runs them again",
        std::ranges::count_if(results, is_fault), detail::quote(spec[first->first].policy->spec()),
        detail::printable(first->second.message)));
  }
  const auto is_ok = [](const auto& each) { return each.second.status == case_status::ok; };
  if (options.shards == 0 && std::ranges::none_of(results, is_ok)) throw run_error("every case was refused");
}

}  // namespace

void sweep_command(const invocation& call) {
  const settings& given = call.given();
  const sweep_spec spec = read_sweep(given.inputs.front(), call.policies(), call.plugins());
  sweep_options options = given.sweeping;
  options.folder =
      given.folder.value_or(std::filesystem::path(given.inputs.front()).stem().string() + "-results");
  const results_folder folder(options.folder, options.stem(), sweep_file_names(spec, options), given.force);
  sweep_results results = saved_results(spec, options);
  check_sweep_outputs(call, spec, folder);
  for (const std::string& each : spec.notes) call.note(each);
  if (given.merge) check_mergeable(spec, options, results);
  const std::size_t ran = given.merge ? 0 : run_pending(call, spec, options, results);

  report findings;
  add_counts(findings, spec, results, ran);
  std::map<std::string, std::string> files;
  if (options.shards == 0) files = add_groups(findings, call, spec, results);
  files[options.stem() + ".csv"] = results_csv(spec, results);
  folder.write(files);
  add_files(findings, options, files);
  call.print(findings.summary, findings.text);
  fail_on_cases(spec, options, results);
}

}  // namespace dovetail::cli
