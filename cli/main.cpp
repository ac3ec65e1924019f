#include "cli/command_line.hpp"

int main(int argc, char** argv) { return dovetail::cli::run_program(argc, argv, nullptr); }
