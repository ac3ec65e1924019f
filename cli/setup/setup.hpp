#pragma once

// What `doctor` and `--version` say of an installation.

#include "cli/commands.hpp"
#include "cli/setup/this_build.hpp"

namespace dovetail::cli {

/// One thing that `doctor` looks for.
struct setup_check {
  std::string_view key;
  std::string_view title;
  bool is_found = false;
  std::string detail;  ///< What was found, or why nothing was.
  std::string advice;  ///< How to get it, unless it was found.

  [[nodiscard]] setup_check found(std::string what) const { return {key, title, true, std::move(what)}; }
  [[nodiscard]] setup_check missing(std::string why, std::string how) const {
    return {key, title, false, std::move(why), std::move(how)};
  }
};

/// Checks for what one use of the program needs.
struct check_group {
  std::string_view purpose;
  std::vector<setup_check> checks;
};

[[nodiscard]] check_group check_measuring(const environment& env);
[[nodiscard]] check_group check_modules();
[[nodiscard]] check_group check_plugin_tools();

/// The folder of the CMake package: beside the program in a build folder, or under its prefix.
[[nodiscard]] std::optional<std::string> find_own_package();

/// The version on the first line, and then what it was built with.
[[nodiscard]] std::string version_text();

}  // namespace dovetail::cli
