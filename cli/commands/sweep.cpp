#include <filesystem>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/process/progress.hpp"
#include "cli/views/report.hpp"
#include "cli/views/sweep_report.hpp"
#include "dovetail/experiments/internal/results_folder.hpp"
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
    examples += fmt::format("  case {}, {}, {}: {}\n", number,
                            detail::printable(spec.shortened(*spec[number].policy).spec()),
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
  if (options.shards == 0) {
    findings.text += sweep_report(spec, results, call.wants_page());
  } else {
    findings.text.set_answer("This is one shard of the sweep. Its tables and plots come with --merge.");
  }
  add_files(findings, options, folder.write(results));
  call.print(findings.summary, findings.text);
  fail_on_cases(spec, options, results);
}

}  // namespace dovetail::cli
