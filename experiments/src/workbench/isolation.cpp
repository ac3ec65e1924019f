#include "dovetail/experiments/internal/isolation.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <list>
#include <system_error>
#include <utility>
#include <vector>

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "dovetail/experiments/internal/child_report.hpp"
#include "dovetail/model/internal/quantity.hpp"

namespace dovetail::experiments {
namespace {

using steady = std::chrono::steady_clock;

constexpr std::chrono::milliseconds longest_sleep{100};

/// Ends a whole answer, which a process that calls `exit` on the way would not give.
constexpr char end_of_answer = '\0';

[[noreturn]] void answer_and_exit(int pipe, pid_t parent, const std::function<std::string()>& work) noexcept {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  // A signal for the whole job is for the parent. Dying of it here would look like a crash.
  for (const int each : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) static_cast<void>(std::signal(each, SIG_IGN));
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  dup2(STDERR_FILENO, STDOUT_FILENO);

  const std::string answer = work() + end_of_answer;
  for (std::string_view rest = answer; !rest.empty();) {
    const ssize_t written = write(pipe, rest.data(), rest.size());
    if (written < 0 && errno != EINTR) _exit(1);
    rest.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
  }
  static_cast<void>(std::fflush(stdout));
  _exit(0);
}

class child_process {
public:
  child_process(std::size_t index, const std::function<std::string()>& work) : index_(index) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0)
      throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
    const pid_t parent = getpid();
    id_ = fork();
    const int cause = errno;
    if (id_ == 0) {
      report_.attach();
      answer_and_exit(ends[1], parent, work);
    }
    close(ends[1]);
    pipe_ = ends[0];
    if (id_ > 0) return;
    close(pipe_);
    throw std::system_error(cause, std::generic_category(), "cannot start a process");
  }
  child_process(const child_process&) = delete;
  child_process& operator=(const child_process&) = delete;
  ~child_process() {
    if (id_ > 0) reap();
    close(pipe_);
  }

  [[nodiscard]] std::size_t index() const { return index_; }
  [[nodiscard]] int pipe() const { return pipe_; }
  [[nodiscard]] duration age() const { return age_; }

  /// A long leap of the clock means that the whole job was suspended, which is not the child's time.
  void grow_older() {
    const steady::time_point now = steady::now();
    age_ += std::min<duration>(now - std::exchange(seen_at_, now), 2 * longest_sleep);
  }

  /// False once it has nothing more to say.
  bool listen() {
    std::array<char, 4'096> block{};
    const ssize_t count = read(pipe_, block.data(), block.size());
    if (count > 0) said_.append(block.data(), static_cast<std::size_t>(count));
    return count > 0 || (count < 0 && errno == EINTR);
  }

  isolated_result finish(bool is_late, duration timeout) {
    using enum isolated_result::ending;
    const duration took = age();
    const int status = reap();
    if (said_.ends_with(end_of_answer)) return {returned, said_.substr(0, said_.size() - 1), took};
    if (is_late) return {hung, fmt::format("it did not end within {}", detail::pretty(timeout)), took};
    return {crashed, report_.ending(status), took, report_.blame()};
  }

private:
  /// A process that is on its way out already keeps its own status.
  int reap() {
    kill(id_, SIGKILL);
    int status = 0;
    while (waitpid(id_, &status, 0) < 0 && errno == EINTR) {
    }
    id_ = 0;
    return status;
  }

  std::size_t index_;
  child_report report_;
  steady::time_point seen_at_ = steady::now();
  duration age_{};
  pid_t id_ = 0;
  int pipe_ = -1;
  std::string said_;
};

}  // namespace

std::size_t usable_cores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? static_cast<std::size_t>(CPU_COUNT(&allowed))
                                                             : 1;
}

void run_isolated(std::size_t count, isolation_limits limits,
                  const std::function<std::string(std::size_t)>& work,
                  const std::function<bool(std::size_t, const isolated_result&)>& done) {
  static_cast<void>(std::fflush(nullptr));  // Or each copy could write what is buffered again.
  std::list<child_process> running;
  std::vector<pollfd> pipes;
  for (std::size_t next = 0; next < count || !running.empty();) {
    for (; next < count && running.size() < limits.at_once; ++next)
      running.emplace_back(next, [&] { return work(next); });

    pipes.clear();
    for (const child_process& each : running) pipes.push_back({.fd = each.pipe(), .events = POLLIN});
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(limits.timeout - running.front().age());
    poll(pipes.data(), pipes.size(),
         static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, longest_sleep.count())));

    auto each = running.begin();
    for (const pollfd& pipe : pipes) {
      each->grow_older();
      const bool is_over = pipe.revents != 0 && !each->listen();
      const bool is_late = pipe.revents == 0 && each->age() >= limits.timeout;
      if (!is_over && !is_late) {
        ++each;
        continue;
      }
      if (!done(each->index(), each->finish(is_late, limits.timeout))) next = count;
      each = running.erase(each);
    }
  }
}

isolated_result run_isolated(duration timeout, const std::function<std::string()>& work) {
  isolated_result only;
  run_isolated(
      1, {.timeout = timeout}, [&](std::size_t) { return work(); },
      [&](std::size_t, const isolated_result& result) {
        only = result;
        return true;
      });
  return only;
}

}  // namespace dovetail::experiments
