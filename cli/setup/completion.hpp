#pragma once

// The shells' scripts know nothing of the commands. At each Tab they run `dovetail __complete WORDS...`.

#include <span>
#include <string>
#include <vector>

#include "dovetail/scheduler/registry.hpp"

namespace dovetail::cli {

struct option_outline {
  std::string name;        ///< The long one with its dashes, or a positional argument's.
  std::string short_name;  ///< With its dash, if it has one.
  std::string type;        ///< As the help gives it, such as FILE.
  std::string help;
  std::size_t values = 0;  ///< The most that it takes.
};

struct command_outline {
  std::string name;
  std::string help;
  std::vector<option_outline> options;
};

/// Takes the words after the program's name, up to the cursor. Gives either the line `:files` or `:folders`,
/// or a line for each candidate, with a tab before its description.
[[nodiscard]] std::string complete(std::span<const std::string> words,
                                   std::span<const command_outline> commands,
                                   const policy_registry& policies);

}  // namespace dovetail::cli
