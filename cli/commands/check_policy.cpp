#include <filesystem>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/process/progress.hpp"
#include "cli/views/report.hpp"
#include "dovetail/experiments/internal/digest.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {
namespace {

/// The files are named by their content, so that no failure replaces another.
void add_failure(report& findings, const invocation& call, const std::string& policy,
                 const failed_case& failure) {
  const contract_case& smallest = failure.smallest;
  const std::string work = to_json(smallest.work);
  const std::string target = to_json(smallest.target);
  const std::filesystem::path folder = call.given().folder.value_or("policy-failures");
  const std::string stem = (folder / fmt::format("{:08x}", digest_of(work + target) >> 32U)).string();

  const std::string verdict =
      fmt::format("{} breaks the rule that a policy {}", call.short_name(policy), failure.broken.rule);
  findings.text =
      only_in_terminal(verdict + ":\n") +
      fmt::format(
          "  {}\n\nThe workload of seed {} had {} tasks. This is enough, on {}{}:\n\n",
          detail::printable(failure.broken.cause), failure.seed, failure.tasks_at_first, smallest.target.name,
          smallest.target.memory < mebibytes(1'024) && smallest.target.memory ? " with little memory" : "") +
      workload_table(smallest.work);
  findings.text.set_answer(verdict + '.');
  json& object = findings.summary["failure"] = {{"rule", failure.broken.rule},
                                                {"cause", failure.broken.cause},
                                                {"seed", failure.seed},
                                                {"tasks", smallest.work.tasks.size()}};
  try {
    make_folder(folder.string());
    const std::string work_file = save_under_free_name(stem + ".json", work);
    const std::string machine_file = save_under_free_name(stem + ".machine.json", target);
    std::string again = fmt::format("{} simulate {} --machine {} --policy {}", call.env().program,
                                    shell_word(work_file), shell_word(machine_file), shell_word(policy));
    if (failure.needs_noise) again += " --samples 2";
    for (const std::string& plugin : call.given().plugins) again += " --plugin " + shell_word(plugin);
    findings.text += "\nTo see it again:\n" + code_lines("  ", again);
    object.update({{"workload", work_file}, {"machine", machine_file}});
  } catch (const input_error& error) {
    call.note(fmt::format("the failure is not saved: {}", error.what()));
  }
}

}  // namespace

void check_policy_command(const invocation& call) {
  const settings& given = call.given();
  if (given.folder) check_folder(*given.folder, "-o");
  const policy_choice chosen = call.chosen_policy();
  check_options options = given.checking;
  options.seed = given.seed;
  show_stage("checking workloads");
  const check_outcome outcome = check_policy(chosen, options, show_count);

  report findings;
  findings.summary = {{"policy", chosen.name},
                      {"passed", outcome.passed},
                      {"declined", outcome.declined},
                      {"failure", nullptr}};
  if (outcome.failure) {
    add_failure(findings, call, chosen.name, *outcome.failure);
  } else {
    const std::string verdict =
        fmt::format("{} keeps the contract on {} workloads.", call.short_name(chosen.name), outcome.passed);
    findings.text = only_in_terminal(verdict + '\n');
    findings.text.set_answer(verdict);
    if (outcome.declined > 0)
      findings.text += fmt::format("It declines {} more, first with: {}\n", outcome.declined,
                                   detail::printable(outcome.why_declined));
  }
  call.print(findings.summary, findings.text);
  if (outcome.failure)
    throw run_error(fmt::format("policy {} breaks the contract", detail::quote(chosen.name)));
  if (outcome.passed == 0) throw run_error("nothing was checked, since the policy declines every workload");
}

}  // namespace dovetail::cli
