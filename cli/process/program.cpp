// Sets up the process for a command: its signals, its standard streams and its progress.

#include <cerrno>
#include <cstdlib>
#include <iostream>

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command_line.hpp"
#include "cli/process/progress.hpp"
#include "dovetail/experiments/internal/child_process.hpp"
#include "dovetail/model/internal/file_io.hpp"

namespace dovetail::cli {
namespace {

std::terminate_handler usual_terminate = nullptr;
pid_t first_process = 0;

/// A child's end is not the command's, so the progress goes on after it.
void before_sudden_exit() {
  if (getpid() == first_process) hide_progress();
}

/// The handler was reset on entry, so the signal then ends the process as it would have.
void clean_up_and_end(int number) {
  if (number == SIGABRT && errno == ENOMEM) exit_out_of_memory();  // C libraries abort where malloc fails.
  detail::remove_unfinished_file();
  before_sudden_exit();
  static_cast<void>(std::raise(number));
}

/// Leaves the signal alone if the parent had it ignored, as `nohup` does.
void handle(int number, void (*handler)(int), unsigned flags) {
  struct sigaction action{};
  if (sigaction(number, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) return;
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(flags);
  sigaction(number, &action, nullptr);
}

[[noreturn]] void on_terminate() {
  try {
    if (const std::exception_ptr cause = std::current_exception()) std::rethrow_exception(cause);
  } catch (const std::exception& error) {
    if (means_out_of_memory(error)) exit_out_of_memory();
  } catch (...) {  // NOLINT(bugprone-empty-catch): the usual handler reports it.
  }
  usual_terminate();
  std::abort();
}

/// From here on, no signal that can be caught leaves an unfinished file, a closed pipe does not end the
/// process, and running out of memory on any thread ends it with a message and status 2.
void install_process_handlers() {
  first_process = getpid();
  for (const int number : termination_signals) handle(number, clean_up_and_end, SA_RESETHAND);
  for (const int number : {SIGABRT, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU})
    handle(number, clean_up_and_end, SA_RESETHAND);
  // The write fails instead. Unlike an ignored signal, a handled one is not passed on to other programs.
  for (const int number : {SIGPIPE, SIGXFSZ}) handle(number, [](int) {}, SA_RESTART);
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));  // If it were ignored, children's statuses would be lost.
  static_cast<void>(std::at_quick_exit(before_sudden_exit));
  std::set_new_handler(exit_out_of_memory);
  usual_terminate = std::set_terminate(on_terminate);
}

/// Takes the process's standard output for a command's results. Whatever else prints there from then on, such
/// as a plug-in or a library, reaches standard error instead. It has no buffer. Once the reader of a pipe has
/// left, it drops the rest without failing, so that the command still writes its files.
class standard_output final : public std::streambuf {
public:
  standard_output() {
    struct stat status{};
    is_file_ = fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode);
    if (dup2(STDERR_FILENO, STDOUT_FILENO) < 0) {  // Standard error is closed.
      const int nowhere = open("/dev/null", O_WRONLY);
      dup2(nowhere, STDOUT_FILENO);
      dup2(nowhere, STDERR_FILENO);
    }
    // What a plug-in printed before it crashed must not be left in a buffer.
    static_cast<void>(std::setvbuf(stdout, nullptr, _IONBF, 0));
  }

protected:
  std::streamsize xsputn(const char* text, std::streamsize count) override {
    if (count > 0 && !is_file_) hide_progress();  // A pager or a filter may show them on the same terminal.
    return write_all(descriptor_, {text, static_cast<std::size_t>(count)}) || errno == EPIPE ? count : 0;
  }

  int_type overflow(int_type letter) override {
    if (traits_type::eq_int_type(letter, traits_type::eof())) return traits_type::not_eof(letter);
    const char text = traits_type::to_char_type(letter);
    return xsputn(&text, 1) == 1 ? letter : traits_type::eof();
  }

private:
  int descriptor_ = private_copy_of(STDOUT_FILENO);
  bool is_file_ = false;
};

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

int run_program(int argc, char** argv, paper_runner reproduce) {
  install_process_handlers();
  environment env{.err = &std::cerr,
                  .in = isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0 ? &std::cin : nullptr,
                  .style = terminal_style(),
                  .owns_process = true,
                  .reproduce = reproduce};
  standard_output results;  // Only now, since the lines above look at the real one.
  std::ostream out(&results);
  env.out = &out;
  std::optional<progress_display> progress;
  if (isatty(STDERR_FILENO) != 0) progress.emplace();
  return run_command_line({argv + 1, argv + argc}, env);
}

}  // namespace dovetail::cli
