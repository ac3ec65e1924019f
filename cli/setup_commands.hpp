#pragma once

#include "cli/command_builder.hpp"
#include "cli/setup/completion.hpp"

namespace dovetail::experiments {

/// Those that help with an installation.
void declare_setup(const command_list& command, settings& given);

/// What has been declared, for completion, which so does without CLI11.
[[nodiscard]] std::vector<command_outline> outline_of(const CLI::App& app);

}  // namespace dovetail::experiments
