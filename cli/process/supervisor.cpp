#include "cli/process/supervisor.hpp"

#include <cstdlib>

#include <sys/wait.h>

namespace dovetail::cli {
namespace {

/// Holds back the termination signals and SIGCHLD, so that they can be waited for.
class blocked_signals {
public:
  blocked_signals() {
    sigemptyset(&blocked_);
    sigaddset(&blocked_, SIGCHLD);
    for (const int number : experiments::termination_signals) sigaddset(&blocked_, number);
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

}  // namespace

int fork_and_wait(const std::function<int()>& work, experiments::child_report& report) {
  const blocked_signals signals;
  const pid_t child = fork_child(report);
  if (child == 0) {
    signals.release();
    report.status = work();
    std::exit(*report.status);  // NOLINT(concurrency-mt-unsafe): the command's threads have ended.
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

}  // namespace dovetail::cli
