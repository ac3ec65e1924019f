#include "dovetail/experiments/internal/child_process.hpp"

#include <cstdlib>
#include <cstring>
#include <new>
#include <system_error>

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "dovetail/model/internal/file_io.hpp"

namespace dovetail::experiments {
namespace {

child_report* report_to_parent = nullptr;

}  // namespace

bool write_all(int descriptor, std::string_view text) noexcept {
  while (!text.empty()) {
    const ssize_t written = write(descriptor, text.data(), text.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) text.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

void exit_out_of_memory() noexcept {
  detail::remove_unfinished_file();
  if (report_to_parent != nullptr) {
    report_to_parent->is_out_of_memory = true;
    _exit(2);
  }
  for (const std::string_view part : {std::string_view("dovetail: "), out_of_memory_message, {"\n"}})
    write_all(STDERR_FILENO, part);
  std::quick_exit(2);
}

bool means_out_of_memory(const std::exception& error) {
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) return true;
  const auto* failure = dynamic_cast<const std::system_error*>(&error);
  return failure != nullptr && (failure->code() == std::errc::not_enough_memory ||
                                failure->code() == std::errc::resource_unavailable_try_again);
}

pid_t fork_child(child_report& report) {
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (child > 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  report_to_parent = &report;
  detail::record_plugin_activity(report.activity);
  std::set_new_handler(exit_out_of_memory);
  return 0;
}

void restart_timeout() {
  if (report_to_parent != nullptr) report_to_parent->restarts_timeout = true;
}

std::string child_report::ending(int wait_status) const {
  if (is_out_of_memory) return "it ran out of memory";
  if (WIFEXITED(wait_status))
    return fmt::format("it ended the program, with status {}", WEXITSTATUS(wait_status));
  const char* name = sigdescr_np(WTERMSIG(wait_status));
  return fmt::format("it crashed: {}", name != nullptr ? name : "an unknown signal");
}

std::string child_report::blame() const {
  const std::string_view title(activity.title.data(), strnlen(activity.title.data(), activity.title.size()));
  if (title.empty()) return "";
  return activity.is_running ? fmt::format("while {} ran", title) : fmt::format("after {} had run", title);
}

}  // namespace dovetail::experiments
