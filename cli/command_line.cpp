#include "cli/command_line.hpp"

#include <algorithm>
#include <filesystem>
#include <ostream>

#include "cli/command_builder.hpp"
#include "cli/process/exit_status.hpp"
#include "cli/setup/setup.hpp"
#include "dovetail/experiments/internal/collect.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {
namespace {

constexpr const char* first_steps = R"(Examples:
  dovetail demo
  dovetail samples
  dovetail rank samples/workloads/tasks.csv
  dovetail simulate samples/workloads/tasks.csv --policy reorder --machine ideal
  dovetail doctor

`dovetail COMMAND --help` gives a command's options, and an example.)";

[[noreturn]] void refuse_option(const CLI::App& command, const std::string& word) {
  std::vector<std::string> options;
  for (const CLI::Option* each : command.get_options()) {
    for (const std::string& name : each->get_lnames()) options.push_back("--" + name);
  }
  const std::vector<std::string_view> names(options.begin(), options.end());
  throw input_error(detail::unknown("option", word.substr(0, word.find('=')), names));
}

void check_option_words(const CLI::App& command, std::span<const std::string> words) {
  for (std::size_t at = 0; at < words.size() && words[at] != "--"; ++at) {
    const std::string& word = words[at];
    const CLI::Option* option = option_in(command, word);
    if (option == nullptr) {
      const bool lacks_a_dash = word.starts_with('-') && option_in(command, '-' + word) != nullptr;
      if (lacks_a_dash || word.starts_with("--")) refuse_option(command, word);
      continue;
    }
    const bool takes_next = option->get_items_expected_min() > 0 && word.find('=') == std::string::npos;
    if (takes_next && at + 1 < words.size() && option_in(command, words[at + 1]) != nullptr) {
      throw input_error(fmt::format("{} needs a value ({}) before {}", word, option->get_type_name(),
                                    detail::printable(words[at + 1])));
    }
  }
}

/// Refuses the slips that CLI11 would misread or explain badly: an unknown command or option, a long option
/// with one dash, and an option in the place of a value.
void check_words(const CLI::App& app, std::span<const std::string> words) {
  if (!words.front().starts_with('-')) {
    const std::vector<const CLI::App*> commands = app.get_subcommands({});
    const auto names =
        collect(commands, [](const CLI::App* each) { return std::string_view(each->get_name()); });
    check_option_words(*commands[detail::choose("command", words.front(), names)], words.subspan(1));
  } else if (option_in(app, words.front()) == nullptr) {
    refuse_option(app, words.front());
  }
}

/// Refuses options that do nothing without --gpu, since the user has probably forgotten that.
void check_gpu_options(const CLI::App& command, const settings& given) {
  if (given.gpu || command.get_option_no_throw("--gpu") == nullptr) return;
  for (const char* name : {"--repeats", "--traced-repeats", "--attempts", "--no-refresh", "--gpus"}) {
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
  const auto add_command = [&](const std::string& name, handler run, const std::string& summary,
                               const std::string& example) {
    CLI::App* added = app.add_subcommand(name, summary)->footer("Example:\n  dovetail " + example);
    added->callback([&chosen, &given, run, name] { std::tie(chosen, given.command) = std::pair(run, name); });
    return command_builder(*added, given);
  };
  declare_commands(add_command, given);
  if (arguments.empty()) {
    *env.err << app.help();
    return bad_input;
  }
  if (arguments.front() == "__complete") {
    *env.out << complete(std::span(arguments).subspan(1), app, env.policies);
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
  for (const std::string& input : given.inputs) {
    if (std::error_code ignored; std::filesystem::is_character_file(input, ignored))
      hide_progress();  // It may be typed.
  }
  return run_to_status([&](const environment& around) { chosen(invocation(given, around)); },
                       {.prints_json = given.json, .has_plugins = !given.plugins.empty()}, env);
}

}  // namespace

int run_command_line(std::vector<std::string> arguments, const environment& env) {
  return status_of([&] { return parse_and_run(std::move(arguments), env); }, env);
}

}  // namespace dovetail::cli
