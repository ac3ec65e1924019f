#include "cli/process/signals.hpp"

#include <cerrno>
#include <cstdlib>

#include <unistd.h>

#include "cli/process/progress.hpp"
#include "dovetail/experiments/internal/child_process.hpp"
#include "dovetail/model/internal/file_io.hpp"

namespace dovetail::cli {
namespace {

using namespace experiments;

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

}  // namespace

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

}  // namespace dovetail::cli
