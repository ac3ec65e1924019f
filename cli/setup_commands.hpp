#pragma once

#include "cli/command_builder.hpp"
#include "cli/setup/completion.hpp"

namespace dovetail::cli {

/// Declares the commands that help with an installation.
void declare_setup(const command_list& command, settings& given);

/// Copies the declared commands and options, so that completion need not include CLI11.
[[nodiscard]] std::vector<command_outline> outline_of(const CLI::App& app);

}  // namespace dovetail::cli
