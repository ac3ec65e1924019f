#pragma once

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "cli/invocation.hpp"
#include "cli/process/progress.hpp"
#include "dovetail/model/internal/quantity.hpp"

namespace dovetail::cli {

using handler = void (*)(const invocation&);

inline constexpr const char* spec_type = "NAME[:key=value,...]";

/// Reads `0,1` or `0/2`. Throws `value_error`.
[[nodiscard]] gpu_list parse_gpu_list(std::string_view text);

/// Declares one command's options. Each `type` is the word that stands for the value in the help.
class command_builder {
public:
  command_builder(CLI::App& command, settings& given) : command_(&command), given_(&given) {
    flag("--json", given.json, "Print a summary as one JSON object, and nothing else");
    text("--plugin", given.plugins, "FILE.so", "Load the policies of this plug-in; may be repeated");
  }

  CLI::App* operator->() const { return command_; }

  command_builder& flag(const std::string& name, bool& target, const std::string& help) {
    last_ = command_->add_flag(name, target, help);
    return *this;
  }

  /// An option, or without dashes an argument. An option takes one word each time that it is given.
  template <typename Target>
  command_builder& text(const std::string& name, Target& target, const std::string& type,
                        const std::string& help) {
    last_ = command_->add_option(name, target, help)->type_name(type);
    if (name.starts_with('-')) last_->allow_extra_args(false);
    return *this;
  }

  template <typename Set>
  command_builder& parsed(const std::string& name, const std::string& type, const std::string& help,
                          Set set) {
    const auto parse = [name, set](const std::string& word) {
      try {
        set(word);
      } catch (const detail::value_error& error) {
        throw input_error(fmt::format("{}: {}", name, error.what()));
      }
    };
    last_ = command_->add_option_function<std::string>(name, parse, help)->type_name(type);
    return *this;
  }

  /// The help gets the default, unless that lies outside the range.
  template <typename Count>
  command_builder& number(const std::string& name, Count& target, std::int64_t least, std::int64_t most,
                          const std::string& help) {
    return parsed(name, "N",
                  std::cmp_less(target, least) ? help : fmt::format("{} (default {})", help, target),
                  [&target, least, most](const std::string& word) {
                    target = static_cast<Count>(detail::parse_integer(word, least, most));
                  });
  }

  // These two are about the option that was declared last.
  command_builder& required() {
    last_->required();
    return *this;
  }
  command_builder& takes(int least, int most) {
    last_->expected(least, most);
    return *this;
  }

  command_builder& input(const std::string& name, const std::string& help) {
    return text(name, given_->inputs, "FILE", help).required().takes(1, 1);
  }

  command_builder& workload() {
    return input("workload", "A JSON or CSV workload, a DOT graph, a saved run, or gen:NAME[:key=value,...]")
        .rates()
        .machine()
        .devices();
  }

  command_builder& devices() {
    return number("--devices", given_->devices, 1, max_devices, "Give the machine this many devices");
  }

  command_builder& gpus() {
    return parsed(
        "--gpus", "LIST",
        "The cards to use, such as 0,1; or 0/2 for card 0 in two parts (default as the machine says)",
        [given = given_](const std::string& text) { given->gpus = parse_gpu_list(text); });
  }

  command_builder& rates() {
    given_rates& rates = given_->rates;
    return parsed("--gpu-rate", "RATE", "For a DOT graph: the GPU's, such as 10TFLOPS",
                  [&rates](const std::string& word) { rates.gpu = detail::parse_flop_rate(word); })
        .parsed("--cpu-rate", "RATE", "For a DOT graph: one CPU thread's, which permits offload",
                [&rates](const std::string& word) { rates.cpu = detail::parse_flop_rate(word); })
        .parsed("--node-time", "TIME", "For a DOT graph: that of a node without a size, such as 100us",
                [&rates](const std::string& word) { rates.node_time = detail::parse_time(word); });
  }

  command_builder& machine(std::string_view unset = default_machine) {
    std::string names;
    for (const auto& shipped : shipped_machines()) names += shipped.first + ", ";
    text("--machine", given_->machine, "NAME|FILE",
         fmt::format("{}or a machine file (default {})", names, unset));
    last_->each([given = given_](const std::string&) { given->is_machine_chosen = true; });
    return seed();
  }

  command_builder& seed() {
    return number("--seed", given_->seed, 0, std::int64_t{1} << 53,
                  "Seeds searches, the input data on a GPU, and any workloads or samples that are drawn");
  }

  command_builder& policy() {
    return text("--policy", given_->policies, spec_type, "See `dovetail policies` (default in-order)")
        .takes(1, 1);
  }

  command_builder& one_policy() {
    return policy()
        .flag("--replay", given_->replay,
              "Freeze each engine's predicted order into lanes, and use that program")
        .text("--emulate", given_->emulate, "NAME|FILE",
              "Make the card obey this machine's strict queues, such as those of ideal-one-queue");
  }

  command_builder& saves(const std::string& what) {
    return text("-o,--output", given_->output, "FILE", "Save " + what).replaces();
  }

  command_builder& replaces() {
    if (command_->get_option_no_throw("--force") != nullptr) return *this;
    return flag("--force", given_->force,
                "Replace files that this command did not write, or that were edited");
  }

  command_builder& traces() {
    return text("--trace", given_->trace, "FILE", "Save the timelines for ui.perfetto.dev").reports();
  }

  command_builder& reports() {
    return text("--report", given_->report, "FILE.html", "Save the results as one page, which works offline")
        .replaces();
  }

  command_builder& explains() {
    return flag("--all", given_->all, "List the whole critical path and every idle gap");
  }

  command_builder& timeout(duration& limit, std::string_view of_what) {
    return parsed("--timeout", "TIME", fmt::format("For {} (default {}s)", of_what, to_us(limit) / 1e6),
                  [&limit](const std::string& word) {
                    limit = detail::parse_time(word);
                    if (limit == duration{}) throw detail::value_error("it must be above 0");
                  });
  }

  command_builder& measures() {
    measure_options& how = given_->measuring;
    how.on_repeat = [](std::size_t done, std::size_t total) {
      if (done == 0) show_stage("measuring on the GPU");
      show_count(done, total);
    };
    command_->add_flag_callback(
        "--no-refresh", [&how] { how.refresh = false; },
        "Predict from the machine as it is, without the link's and the CPU's rates of the moment");
    if (command_->get_option_no_throw("--trace") != nullptr)
      number("--traced-repeats", how.traced_repeats, 0, 1'000, "Traced repeats, which give the timeline");
    return repeats(how);
  }

  command_builder& repeats(measure_options& how) {
    return number("--repeats", how.repeats, 1, 100'000, "Untraced repeats, which give the makespan")
        .number("--attempts", how.attempts, 1, 100,
                "While the link drifts, run up to this many times the repeats");
  }

private:
  CLI::App* command_;
  settings* given_;
  CLI::Option* last_ = nullptr;
};

/// Declares a command. If the command line names it, parsing fills in the settings and chooses its handler.
using command_list = std::function<command_builder(const std::string& name, handler run,
                                                   const std::string& summary, const std::string& example)>;

/// Declares all commands, in the order of the help.
void declare_commands(const command_list& command, settings& given);

/// Declares the commands that read a profiler's trace.
void declare_trace_commands(const command_list& command, settings& given);

/// Takes the words after the program's name, up to the cursor. Gives either the line `:files` or `:folders`,
/// or a line for each candidate, with a tab before its description.
[[nodiscard]] std::string complete(std::span<const std::string> words, const CLI::App& app,
                                   const policy_registry& policies);

/// Returns the option of the command that a word such as `-o` or `--seed=3` names, or else null.
[[nodiscard]] inline const CLI::Option* option_in(const CLI::App& command, const std::string& word) {
  return word.starts_with('-') ? command.get_option_no_throw(word.substr(0, word.find('='))) : nullptr;
}

}  // namespace dovetail::cli
