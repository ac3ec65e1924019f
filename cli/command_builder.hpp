#pragma once

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "cli/invocation.hpp"
#include "dovetail/model/internal/quantity.hpp"

namespace dovetail::cli {

using handler = void (*)(const invocation&);

/// Declares one command's options.
class command_builder {
public:
  command_builder(CLI::App& command, settings& given) : command_(&command), given_(&given) {
    command.add_flag("--json", given.json, "Print a summary as one JSON object, and nothing else");
    command.add_option("--plugin", given.plugins, "Load the policies of this plug-in; may be repeated")
        ->allow_extra_args(false)
        ->type_name("FILE.so");
  }

  CLI::App* operator->() const { return command_; }

  command_builder& workload() {
    command_
        ->add_option("workload", given_->inputs,
                     "A JSON or CSV workload, a DOT graph, a saved run, or gen:NAME[:key=value,...]")
        ->required()
        ->expected(1)
        ->type_name("FILE");
    return rates().machine();
  }

  command_builder& rates() {
    given_rates& rates = given_->rates;
    return parsed("--gpu-rate", "RATE", "For a DOT graph: the GPU's, such as 10TFLOPS",
                  [&rates](const std::string& text) { rates.gpu = detail::parse_flop_rate(text); })
        .parsed("--cpu-rate", "RATE", "For a DOT graph: one CPU thread's, which permits offload",
                [&rates](const std::string& text) { rates.cpu = detail::parse_flop_rate(text); })
        .parsed("--node-time", "TIME", "For a DOT graph: that of a node without a size, such as 100us",
                [&rates](const std::string& text) { rates.node_time = detail::parse_time(text); });
  }

  command_builder& machine(std::string_view unset = default_machine) {
    command_
        ->add_option(
            "--machine", given_->machine,
            fmt::format("{}, or a machine file (default {})", fmt::join(machine_names(), ", "), unset))
        ->type_name("NAME|FILE")
        ->each([given = given_](const std::string&) { given->is_machine_chosen = true; });
    return seed();
  }

  command_builder& seed() {
    return number("--seed", given_->seed, 0, std::int64_t{1} << 53,
                  "Seeds searches, the input data on a GPU, and any workloads or samples that are drawn");
  }

  command_builder& policy() {
    command_->add_option("--policy", given_->policies, "See `dovetail policies` (default in-order)")
        ->expected(1)
        ->allow_extra_args(false)
        ->type_name("NAME[:key=value,...]");
    return *this;
  }

  command_builder& one_policy() {
    policy();
    command_->add_flag("--replay", given_->replay,
                       "Freeze each engine's predicted order into lanes, and use that program");
    command_
        ->add_option("--emulate", given_->emulate,
                     "Make the card obey this machine's strict queues, such as those of ideal-one-queue")
        ->type_name("NAME|FILE");
    return *this;
  }

  command_builder& saves(const std::string& what) {
    command_->add_option("-o,--output", given_->output, "Save " + what)->type_name("FILE");
    return replaces();
  }

  command_builder& replaces() {
    if (command_->get_option_no_throw("--force") == nullptr)
      command_->add_flag("--force", given_->force,
                         "Replace files that this command did not write, or that were edited");
    return *this;
  }

  command_builder& traces() {
    command_->add_option("--trace", given_->trace, "Save the timelines for ui.perfetto.dev")
        ->type_name("FILE");
    return reports();
  }

  command_builder& reports() {
    command_->add_option("--report", given_->report, "Save the results as one page, which works offline")
        ->type_name("FILE.html");
    return replaces();
  }

  command_builder& explains() {
    command_->add_flag("--all", given_->all, "List the whole critical path and every idle gap");
    return *this;
  }

  command_builder& measures() {
    measure_options& how = given_->measuring;
    command_->add_flag_callback(
        "--no-refresh", [&how] { how.refresh = false; },
        "Predict from the machine as it is, without the link's and the CPU's rates of the moment");
    if (command_->get_option_no_throw("--trace") != nullptr) {
      number("--traced-repeats", how.traced_repeats, 0, 1'000, "Traced repeats, which give the timeline");
    }
    return repeats(how);
  }

  command_builder& repeats(measure_options& how) {
    return number("--repeats", how.repeats, 1, 100'000, "Untraced repeats, which give the makespan")
        .number("--attempts", how.attempts, 1, 100,
                "While the link drifts, run up to this many times the repeats");
  }

  template <typename Set>
  command_builder& parsed(const std::string& name, const std::string& type, const std::string& help,
                          Set set) {
    const auto parse = [name, set](const std::string& text) {
      try {
        set(text);
      } catch (const detail::value_error& error) {
        throw input_error(fmt::format("{}: {}", name, error.what()));
      }
    };
    command_->add_option_function<std::string>(name, parse, help)->type_name(type);
    return *this;
  }

  template <typename Count>
  command_builder& number(const std::string& name, Count& target, std::int64_t least, std::int64_t most,
                          const std::string& help) {
    return parsed(name, "N", fmt::format("{} (default {})", help, target),
                  [&target, least, most](const std::string& text) {
                    target = static_cast<Count>(detail::parse_integer(text, least, most));
                  });
  }

private:
  static std::vector<std::string> machine_names() {
    std::vector<std::string> names;
    for (const auto& [name, text] : shipped_machines()) names.push_back(name);
    return names;
  }

  CLI::App* command_;
  settings* given_;
};

/// Declares commands. Parsing fills in the settings, and says which was chosen.
class command_list {
public:
  command_list(CLI::App& app, settings& given, handler& chosen)
      : app_(&app), given_(&given), chosen_(&chosen) {}

  command_builder operator()(const std::string& name, handler run, const std::string& summary,
                             const std::string& example) const {
    CLI::App* added = app_->add_subcommand(name, summary)->footer("Example:\n  dovetail " + example);
    added->callback([chosen = chosen_, given = given_, run, name] {
      *chosen = run;
      given->command = name;
    });
    return {*added, *given_};
  }

private:
  CLI::App* app_;
  settings* given_;
  handler* chosen_;
};

/// Declares the commands for learners, and for authors of policies and of experiments.
void declare_workbench(const command_list& command, settings& given);

/// Declares the commands that read a profiler's trace.
void declare_trace_commands(const command_list& command, settings& given);

}  // namespace dovetail::cli
