#include "cli/setup_commands.hpp"

#include "cli/setup/setup.hpp"

namespace dovetail::cli {

void declare_setup(const command_list& command, settings& given) {
  command("samples", samples_command, "Write sample workloads, machines, traces and sweeps to a folder",
          "samples")
      .replaces()
      ->add_option("folder", given.folder,
                   "A file there that differs stays, unless --force (default samples)")
      ->type_name("FOLDER");
  command("doctor", doctor_command, "What this installation has, what it lacks, and how to get that",
          "doctor --json");
  command("completion", completion_command, "Print the script that completes commands in a shell",
          "completion bash > ~/.local/share/bash-completion/completions/dovetail")
      ->add_option("shell", given.name, "The script's first lines say how to load it")
      ->required()
      ->type_name(fmt::format("{}", fmt::join(shell_names, "|")));
}

std::vector<command_outline> outline_of(const CLI::App& app) {
  std::vector<command_outline> commands;
  for (const CLI::App* command : app.get_subcommands({})) {
    commands.push_back({command->get_name(), command->get_description()});
    for (const CLI::Option* option : command->get_options()) {
      commands.back().options.push_back(
          {.name = option->get_name(),
           .short_name = option->get_snames().empty() ? "" : '-' + option->get_snames().front(),
           .type = option->get_type_name(),
           .help = option->get_description(),
           .values = static_cast<std::size_t>(option->get_items_expected_max())});
    }
  }
  return commands;
}

}  // namespace dovetail::cli
