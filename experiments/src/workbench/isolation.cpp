#include "dovetail/experiments/internal/isolation.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <list>
#include <system_error>
#include <utility>
#include <vector>

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "dovetail/experiments/internal/child_process.hpp"
#include "dovetail/model/internal/interruption.hpp"
#include "dovetail/model/internal/quantity.hpp"

namespace dovetail::experiments {
namespace {

using steady = std::chrono::steady_clock;

constexpr std::chrono::milliseconds longest_sleep{100};

/// Ends a whole answer, which a process that calls `exit` on the way would not give.
constexpr char end_of_answer = '\0';

/// The answer's first byte says how the work ended.
std::string answer_of(const std::function<std::string()>& work) try {
  return static_cast<char>(isolated_result::ending::returned) + work();
} catch (const input_error& error) {
  return static_cast<char>(isolated_result::ending::refused) + std::string(error.what());
} catch (const std::exception& error) {
  return static_cast<char>(isolated_result::ending::failed) + std::string(error.what());
}

[[noreturn]] void answer_and_exit(int pipe, const std::function<std::string()>& work) noexcept {
  // A signal for the whole job is for the parent. Dying of it here would look like a crash.
  for (const int each : termination_signals) static_cast<void>(std::signal(each, SIG_IGN));
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  write_all(pipe, answer_of(work) + end_of_answer);
  static_cast<void>(std::fflush(stdout));
  _exit(0);
}

using pipe_end = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

class child_process {
public:
  child_process(std::size_t index, const std::function<std::string()>& work) : index_(index) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0)
      throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
    pipe_.reset(fdopen(ends[0], "r"));
    const pipe_end childs_end(fdopen(ends[1], "w"), std::fclose);
    id_ = fork_child(*report_);
    if (id_ == 0) answer_and_exit(ends[1], work);
  }
  child_process(const child_process&) = delete;
  child_process& operator=(const child_process&) = delete;
  ~child_process() {
    if (id_ > 0) reap();
  }

  [[nodiscard]] std::size_t index() const { return index_; }
  [[nodiscard]] int pipe() const { return fileno(pipe_.get()); }
  [[nodiscard]] duration age() const { return age_; }

  /// A long leap of the clock means that the whole job was suspended, which is not the child's time.
  void update_age() {
    const steady::time_point now = steady::now();
    age_ += std::min<duration>(now - std::exchange(seen_at_, now), 2 * longest_sleep);
    if (report_->restarts_timeout.exchange(false)) age_ = {};
  }

  /// Returns false at the end of the pipe.
  bool read_more() {
    std::array<char, 4'096> block{};
    const ssize_t count = read(pipe(), block.data(), block.size());
    if (count > 0) answer_.append(block.data(), static_cast<std::size_t>(count));
    return count > 0 || (count < 0 && errno == EINTR);
  }

  isolated_result finish(bool is_late, duration timeout) {
    using enum isolated_result::ending;
    const int status = reap();
    if (answer_.size() > 1 && answer_.ends_with(end_of_answer))
      return {static_cast<isolated_result::ending>(answer_.front()), answer_.substr(1, answer_.size() - 2),
              age_};
    if (!is_late) return {crashed, report_->ending(status), age_, report_->blame()};
    return {hung, fmt::format("it did not end within {}", detail::pretty(timeout)), age_, report_->blame()};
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
  std::shared_ptr<child_report> report_ = share_with_children<child_report>();
  steady::time_point seen_at_ = steady::now();
  duration age_{};
  pid_t id_ = 0;
  pipe_end pipe_{nullptr, std::fclose};
  std::string answer_;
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

    detail::allow_interruption();
    pipes.clear();
    for (const child_process& each : running) pipes.push_back({.fd = each.pipe(), .events = POLLIN});
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(limits.timeout - running.front().age());
    poll(pipes.data(), pipes.size(),
         static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, longest_sleep.count())));

    auto each = running.begin();
    for (const pollfd& pipe : pipes) {
      each->update_age();
      const bool is_over = pipe.revents != 0 && !each->read_more();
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
