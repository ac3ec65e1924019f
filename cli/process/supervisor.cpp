#include "cli/process/supervisor.hpp"

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/process/signals.hpp"
#include "dovetail/experiments/internal/child_report.hpp"

namespace dovetail::cli {
namespace {

/// Holds back the termination signals and SIGCHLD, so that they can be waited for.
class blocked_signals {
public:
  blocked_signals() {
    sigemptyset(&blocked_);
    sigaddset(&blocked_, SIGCHLD);
    for (const int number : termination_signals) sigaddset(&blocked_, number);
    pthread_sigmask(SIG_BLOCK, &blocked_, &before_);
  }
  blocked_signals(const blocked_signals&) = delete;
  blocked_signals& operator=(const blocked_signals&) = delete;
  ~blocked_signals() { release(); }

  [[nodiscard]] int next() const { return sigwaitinfo(&blocked_, nullptr); }
  void release() const { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

private:
  sigset_t blocked_{};
  sigset_t before_{};
};

[[noreturn]] void work_and_exit(const std::function<int()>& work, const experiments::child_report& report,
                                pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  report.attach();
  const int status = work();
  report.set_finished(status);
  std::exit(status);  // NOLINT(concurrency-mt-unsafe): the command's threads have ended.
}

/// Gives the status from `waitpid`.
int fork_and_wait(const std::function<int()>& work, const experiments::child_report& report) {
  const blocked_signals signals;
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (child == 0) {
    signals.release();
    work_and_exit(work, report, parent);
  }
  sigset_t passed_on;
  sigemptyset(&passed_on);
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    const int number = signals.next();
    if (number < 0 || number == SIGCHLD) continue;
    sigaddset(&passed_on, number);
    kill(child, number);
  }
  // It takes effect once the signals are released.
  if (WIFSIGNALED(status) && sigismember(&passed_on, WTERMSIG(status)) == 1)
    static_cast<void>(std::raise(WTERMSIG(status)));
  return status;
}

}  // namespace

supervised_result run_supervised(const std::function<int()>& work) {
  const experiments::child_report report;
  const int wait_status = fork_and_wait(work, report);
  const std::optional<int> status = report.finished_with();
  supervised_result result{.status = status.value_or(0), .has_finished = status.has_value()};
  if (WIFEXITED(wait_status) && status == WEXITSTATUS(wait_status)) return result;
  if (report.ran_out_of_memory() && !report.was_in_plugin()) throw std::bad_alloc();
  const std::string blame = report.blame();
  result.crash = fmt::format("{}{}{}", blame, blame.empty() ? "" : ", ", report.ending(wait_status));
  return result;
}

}  // namespace dovetail::cli
