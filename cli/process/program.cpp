// Sets up the process for a command: its signals, its standard streams and its progress.

#include <cstdlib>
#include <iostream>

#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/command_line.hpp"
#include "cli/process/progress.hpp"
#include "cli/process/signals.hpp"
#include "cli/process/standard_output.hpp"
#include "dovetail/model/internal/file_io.hpp"
#include "dovetail/model/internal/modules.hpp"

namespace dovetail::cli {
namespace {

detail::drawing_style terminal_style() {
  detail::drawing_style style;
  if (isatty(STDOUT_FILENO) == 0) return style;
  if (winsize size{}; ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
    style.width = size.ws_col;
  const auto setting = [](const char* name) {
    const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): there is one thread so far.
    return std::string_view(value != nullptr ? value : "");
  };
  style.colour = setting("NO_COLOR").empty() && setting("TERM") != "dumb";
  return style;
}

}  // namespace

int run_program(int argc, char** argv, paper_runner reproduce, python_loader load_python) {
  if (reproduce == nullptr && argc > 1 && std::string_view(argv[1]) == "reproduce") {
    // If this fails, the command runs here, and says what is missing.
    for (const auto& program : detail::places_of_module("dovetail-reproduce")) execv(program.c_str(), argv);
  }
  install_process_handlers();
  environment env{.err = &std::cerr,
                  .in = isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0 ? &std::cin : nullptr,
                  .style = terminal_style(),
                  .program = detail::shell_word(argv[0]),
                  .owns_process = true,
                  .reproduce = reproduce,
                  .load_python = std::move(load_python)};
  standard_output results;  // Only now, since the lines above look at the real one.
  std::ostream out(&results);
  env.out = &out;
  std::optional<progress_display> progress;
  if (isatty(STDERR_FILENO) != 0) progress.emplace();
  return run_command_line({argv + 1, argv + argc}, env);
}

}  // namespace dovetail::cli
