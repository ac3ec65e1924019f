// The command line with the papers linked in. `dovetail reproduce` replaces itself with this program.

#include "cli/command_line.hpp"
#include "experiments/papers/papers.hpp"

int main(int argc, char** argv) {
  return dovetail::cli::run_program(argc, argv, dovetail::experiments::reproduce_paper);
}
