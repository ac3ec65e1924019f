#include <filesystem>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/views/progress_bar.hpp"
#include "cli/views/report.hpp"
#include "dovetail/experiments/internal/digest.hpp"
#include "dovetail/experiments/policy_check.hpp"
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

  findings.text = fmt::format(
      "{} breaks the rule that a policy {}:\n  {}\n\nThe workload of seed {} had {} tasks. This is enough, "
      "on {}{}:\n\n{}",
      detail::printable(policy), failure.broken.rule, detail::printable(failure.broken.cause), failure.seed,
      failure.tasks_at_first, smallest.target.name,
      smallest.target.memory < mebibytes(1'024) && smallest.target.memory ? " with little memory" : "",
      workload_table(smallest.work));
  json object;
  object["rule"] = failure.broken.rule;
  object["cause"] = failure.broken.cause;
  object["seed"] = failure.seed;
  object["tasks"] = smallest.work.tasks.size();
  try {
    make_folder(folder.string());
    const std::string work_file = save_under_free_name(stem + ".json", work);
    const std::string machine_file = save_under_free_name(stem + ".machine.json", target);
    std::string again = fmt::format("dovetail simulate {} --machine {} --policy {}", shell_word(work_file),
                                    shell_word(machine_file), shell_word(policy));
    if (failure.needs_noise) again += " --samples 2";
    for (const std::string& plugin : call.given().plugins) again += " --plugin " + shell_word(plugin);
    findings.text += fmt::format("\nTo see it again:\n  {}\n", again);
    object["workload"] = work_file;
    object["machine"] = machine_file;
  } catch (const input_error& error) {
    call.note(fmt::format("the failure is not saved: {}", error.what()));
  }
  findings.summary["failure"] = std::move(object);
}

}  // namespace

void check_policy_command(const invocation& call) {
  const settings& given = call.given();
  if (given.folder) check_folder(*given.folder, "-o");
  const policy_choice chosen = call.chosen_policy();
  check_options options = given.checking;
  options.seed = given.seed;
  const check_outcome outcome =
      check_policy(chosen, options, progress_bar(call.env(), "workloads").callback());

  report findings;
  findings.summary["policy"] = chosen.name;
  findings.summary["passed"] = outcome.passed;
  findings.summary["declined"] = outcome.declined;
  if (outcome.failure) {
    add_failure(findings, call, chosen.name, *outcome.failure);
  } else {
    findings.summary["failure"] = nullptr;
    findings.text = fmt::format("{} keeps the contract on {} workloads.\n", detail::printable(chosen.name),
                                outcome.passed);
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
