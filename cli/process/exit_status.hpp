#pragma once

// Turns the way in which a command ended into a message and an exit status.

#include <cstdint>
#include <functional>

#include "cli/command_line.hpp"

namespace dovetail::cli {

enum exit_status : std::uint8_t { done = 0, check_failed = 1, bad_input = 2, no_gpu = 3 };

/// Gives the status of `work`, or that of the exception it throws, whose message goes to standard error.
[[nodiscard]] int status_of(const std::function<int()>& work, const environment& env);

struct command_mode {
  bool prints_json = false;
  bool has_plugins = false;
};

/// Runs a command in the environment that it is given. One that prints JSON prints exactly one object under
/// status 0 or 1: its summary, or else `{"error": ...}`. One with plug-ins runs in a process of its own, if
/// the environment allows that.
[[nodiscard]] int run_to_status(const std::function<void(const environment&)>& command, command_mode mode,
                                const environment& env);

}  // namespace dovetail::cli
