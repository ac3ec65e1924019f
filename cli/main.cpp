#include <string_view>

#include <unistd.h>

#include "cli/command_line.hpp"
#include "dovetail/model/internal/modules.hpp"

int main(int argc, char** argv) {
  if (argc > 1 && std::string_view(argv[1]) == "reproduce") {
    // If this fails, the command runs here, and says what is missing.
    for (const auto& program : dovetail::detail::places_of_module("dovetail-reproduce"))
      execv(program.c_str(), argv);
  }
  return dovetail::cli::run_program(argc, argv, nullptr);
}
