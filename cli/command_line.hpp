#pragma once

#include <functional>
#include <iosfwd>
#include <string>
#include <vector>

#include "dovetail/analysis/internal/pictures.hpp"
#include "dovetail/experiments/testbed.hpp"

namespace dovetail::experiments {
struct measure_options;
struct paper_context;
struct reproduction;
}  // namespace dovetail::experiments

namespace dovetail::cli {

using namespace experiments;

/// The type of `reproduce_paper`.
using paper_runner = reproduction (*)(std::size_t paper, paper_context context, measure_options measuring);

/// Adds the policies of a Python file. For a sweep, it returns the path of a file whose content changes
/// whenever they do, also by what they import. Otherwise it returns `path`.
using python_loader =
    std::function<std::string(policy_registry& policies, const std::string& path, bool is_for_sweep)>;

/// All that a command takes from outside its arguments.
struct environment {
  std::ostream* out = nullptr;
  std::ostream* err = nullptr;
  std::istream* in = nullptr;  ///< Null unless someone is there to answer.
  detail::drawing_style style;
  std::string program = "dovetail";  ///< As it was started, for the commands that it suggests.
  bool owns_process = false;         ///< The command is all that this process does, so it may fork.
  paper_runner reproduce = nullptr;  ///< Null in a program that is linked without the papers.
  python_loader load_python;         ///< Empty outside Python.
  policy_registry policies = built_in_policies();
  std::function<std::unique_ptr<testbed>(std::uint64_t seed, const gpu_list& wanted)> open_testbed =
      open_gpus;
};

/// Gives the exit status: 0 done, 1 a check failed, 2 bad usage or input, 3 no usable GPU.
int run_command_line(std::vector<std::string> arguments, const environment& env);

/// The same on this process's standard streams, for `main`.
int run_program(int argc, char** argv, paper_runner reproduce, python_loader load_python = {});

}  // namespace dovetail::cli
