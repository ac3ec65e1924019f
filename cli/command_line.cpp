#include "cli/command_line.hpp"

#include <algorithm>
#include <ostream>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "cli/command_builder.hpp"
#include "cli/command_words.hpp"
#include "cli/commands.hpp"
#include "cli/process/exit_status.hpp"
#include "cli/setup/setup.hpp"
#include "cli/setup_commands.hpp"
#include "dovetail/experiments/validation.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "experiments/papers/papers.hpp"

namespace dovetail::cli {
namespace {

constexpr const char* first_steps = R"(Examples:
  dovetail demo
  dovetail samples
  dovetail rank samples/workloads/tasks.csv
  dovetail simulate samples/workloads/tasks.csv --policy reorder --machine ideal
  dovetail doctor

`dovetail COMMAND --help` gives a command's options, and an example.)";

void declare_validate(command_builder validate, settings& given) {
  validation_options& wanted = given.validating;
  validate.machine().reports().saves("the workloads and all that was measured").repeats(wanted.measuring);
  validate.number("--count", wanted.count, 1, 100'000, "Workloads in each class");
  validate.parsed("--class", "NAME,...", fmt::format("Only some of {}", fmt::join(class_names, ", ")),
                  [&wanted](const std::string& text) {
                    for (const std::string_view name : detail::split(text, ','))
                      wanted.classes.emplace_back(detail::trim(name));
                  });
  validate->add_option("--worst", given.folder, "Save the worst cases here (default worst-cases)")
      ->type_name("FOLDER");
  validate->add_option("--recorded", given.inputs, "Predict a saved validation again, without a GPU")
      ->expected(1)
      ->type_name("FILE")
      ->excludes("--seed", "--count", "--repeats", "--attempts");
}

void declare_commands(const command_list& command, settings& given) {
  command("demo", demo_command, "Rank the policies on a sample, and compare a prediction with a GPU",
          "demo --trace demo.trace.json")
      .saves("the run")
      .traces()
      .explains();
  command("simulate", simulate_command, "Predict a timeline",
          "simulate tasks.csv --policy reorder --machine ideal")
      .workload()
      .one_policy()
      .saves("the run")
      .traces()
      .explains()
      .parsed("--engine", "NAME", "The simulator's clock: native or simgrid (default native)",
              [&given](const std::string& text) {
                given.engine = static_cast<engine_choice>(detail::choose("engine", text, engine_names));
              })
      .parsed("--samples", "N", "Also predict N runs with the machine's noise, and give their interval",
              [&given](const std::string& text) {
                given.samples = static_cast<std::size_t>(detail::parse_integer(text, 2, 1'000'000));
              });
  command("run", run_command, "Predict, then run on the GPU, verify the outputs and compare",
          "run tasks.csv --policy reorder --machine mine.json -o run.json")
      .workload()
      .one_policy()
      .saves("the run, with its prediction")
      .traces()
      .explains()
      .measures();

  auto rank = command("rank", rank_command, "Every policy side by side, with the lower bound",
                      "rank tasks.csv --policy in-order:streams=8");
  rank.workload().saves("the winner's run").traces().measures();
  rank->add_flag("--gpu", given.gpu, "Measure them too, interleaved");
  rank->add_option("--policy", given.policies, "Rank this variant too; may be repeated")
      ->allow_extra_args(false)
      ->type_name("NAME[:key=value,...]");

  auto compare = command("compare", compare_command, "Two saved runs, command by command",
                         "compare predicted.json measured.json");
  compare->add_option("runs", given.inputs, "A and B; or one GPU run, to compare with its own prediction")
      ->required()
      ->expected(1, 2)
      ->type_name("FILE");
  compare->add_flag("--all", given.all, "List every command, however many there are");
  compare.traces().parsed(
      "--tolerance", "TIME",
      "How far apart a command's times may be before the runs part ways (default 1% of B)",
      [&given](const std::string& text) { given.tolerance = detail::parse_time(text); });

  command("explain", explain_command, "Why a saved run took as long as it did", "explain run.json --all")
      .reports()
      .explains()
      ->add_option("run", given.inputs, "A saved run")
      ->required()
      ->expected(1)
      ->type_name("FILE");

  auto reproduce = command("reproduce", reproduce_command, "A paper's figures beside the model's and a GPU's",
                           "reproduce raju --gpu --machine mine.json");
  reproduce->add_option("name", given.name, fmt::format("{}", fmt::join(paper_names, ", ")))
      ->required()
      ->type_name("NAME");
  reproduce->add_flag("--gpu", given.gpu, "Measure them too");
  reproduce.machine().measures().reports();

  command("calibrate", calibrate_command, "Measure this GPU and fit a machine", "calibrate -o mine.json")
      .saves("the machine")
      .reports()
      ->get_option("--output")
      ->required();
  declare_validate(
      command("validate", validate_command, "The model against the GPU, on freshly drawn workloads",
              "validate --machine mine.json --seed 7 -o validation.json"),
      given);
}

/// Refuses options that do nothing without --gpu, since the user has probably forgotten that.
void check_gpu_options(const CLI::App& command, const settings& given) {
  if (given.gpu || command.get_option_no_throw("--gpu") == nullptr) return;
  for (const char* name : {"--repeats", "--traced-repeats", "--attempts", "--no-refresh"}) {
    const CLI::Option* option = command.get_option_no_throw(name);
    if (option != nullptr && option->count() > 0) throw input_error(fmt::format("{} needs --gpu", name));
  }
}

int parse_and_run(std::vector<std::string> arguments, const environment& env) {
  CLI::App app("Schedules GPU copies and kernels on a model and on a real GPU, and compares the two.",
               "dovetail");
  app.set_version_flag("--version", std::string(detail::trim(version_text())),
                       "Print the version and what it was built with");
  app.require_subcommand(1)->footer(first_steps);
  settings given;
  handler chosen = nullptr;
  const command_list commands(app, given, chosen);
  declare_commands(commands, given);
  declare_trace_commands(commands, given);
  declare_workbench(commands, given);
  declare_setup(commands, given);
  if (arguments.empty()) {
    *env.err << app.help();
    return bad_input;
  }
  if (arguments.front() == "__complete") {
    *env.out << complete(std::span(arguments).subspan(1), outline_of(app), env.policies);
    return done;
  }
  if (arguments.front() == "help") {
    arguments.erase(arguments.begin());
    arguments.emplace_back("--help");
  }
  check_words(app, arguments);
  const std::string help = arguments.front().starts_with('-') ? "--help" : arguments.front() + " --help";
  try {
    std::ranges::reverse(arguments);
    app.parse(arguments);
  } catch (const CLI::Success& request) {
    return app.exit(request, *env.out, *env.err);
  } catch (const CLI::ParseError& error) {
    throw input_error(fmt::format("{}; see `dovetail {}`", detail::printable(error.what()), help));
  }
  check_gpu_options(*app.get_subcommands().front(), given);
  return run_to_status([&](const environment& around) { chosen(invocation(given, around)); },
                       {.prints_json = given.json, .has_plugins = !given.plugins.empty()}, env);
}

}  // namespace

int run_command_line(std::vector<std::string> arguments, const environment& env) {
  return status_of([&] { return parse_and_run(std::move(arguments), env); }, env);
}

}  // namespace dovetail::cli
