#pragma once

#include <functional>
#include <iosfwd>
#include <string>
#include <vector>

#include "dovetail/analysis/detail/pictures.hpp"
#include "dovetail/experiments/testbed.hpp"

namespace dovetail::experiments {

struct laboratory;
struct reproduction;

/// Takes a position in `paper_names`.
using paper_runner = reproduction (*)(std::size_t paper, const laboratory& lab);

/// All that a command takes from the world outside its arguments.
struct surroundings {
  std::ostream* out = nullptr;
  std::ostream* err = nullptr;
  std::istream* in = nullptr;  ///< Null unless someone is there to answer.
  detail::drawing_style style;
  bool is_watched = false;    ///< Standard error is a terminal.
  bool owns_process = false;  ///< The command is all that this process does, so it may go on in a copy.
  paper_runner reproduce = nullptr;  ///< Null in a program that is linked without the papers.
  policy_registry policies = built_in_policies();
  std::function<std::unique_ptr<testbed>(std::uint64_t seed)> open_testbed = open_gpu;
};

/// Gives the exit status: 0 done, 1 a check failed, 2 bad usage or input, 3 no usable GPU.
int run_command_line(std::vector<std::string> arguments, const surroundings& world);

}  // namespace dovetail::experiments
