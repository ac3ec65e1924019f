#pragma once

// The commands that help with an installation.

#include "cli/invocation.hpp"

namespace dovetail::cli {

void completion_command(const invocation& call);
void doctor_command(const invocation& call);
void samples_command(const invocation& call);

inline constexpr std::array<std::string_view, 3> shell_names{"bash", "zsh", "fish"};

/// The folder of the CMake package: beside the program in a build folder, or under its prefix.
[[nodiscard]] std::optional<std::string> find_own_package();

/// The version on the first line, and then what it was built with.
[[nodiscard]] std::string version_text();
[[nodiscard]] json version_json();

}  // namespace dovetail::cli
