#pragma once

// Forks a copy of this process, and tells how it ended and which plug-in is to blame.

#include <array>
#include <atomic>
#include <csignal>
#include <memory>
#include <optional>
#include <string>

#include <sys/mman.h>

#include "dovetail/scheduler/internal/plugin_checks.hpp"

namespace dovetail::experiments {

/// Those by which a user, a terminal or a batch system ends a job.
inline constexpr std::array termination_signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};

inline constexpr std::string_view out_of_memory_message =
    "out of memory: this needs more than the computer, or a limit such as `ulimit -v`, allows. Try a smaller "
    "input, or fewer outputs";

/// Ends the process with status 2, from any thread and without allocating. It leaves no unfinished file. A
/// child of `fork_child` tells its parent, and any other process tells standard error.
[[noreturn]] void exit_out_of_memory() noexcept;

/// Whether the exception means that memory, or room for a thread or a process, ran out.
[[nodiscard]] bool means_out_of_memory(const std::exception& error);

/// Writes all of the text to a descriptor, without allocating. If it returns false, `errno` has the cause.
bool write_all(int descriptor, std::string_view text) noexcept;

/// Makes plain data that this process shares with the children that it forks afterwards.
template <typename Data>
[[nodiscard]] std::shared_ptr<Data> share_with_children() {
  void* memory = mmap(nullptr, sizeof(Data), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  return {new (memory) Data{}, [](Data* data) { munmap(data, sizeof(Data)); }};
}

/// What a child writes into shared memory, so that its parent can read it whatever becomes of the child.
struct child_report {
  detail::plugin_activity activity;
  std::optional<int> status;  ///< Set once its work is done, and it is about to exit with this status.
  bool is_out_of_memory = false;
  std::atomic<bool> restarts_timeout = false;

  /// Such as `it crashed: Segmentation fault`, for a status from `waitpid`.
  [[nodiscard]] std::string ending(int wait_status) const;

  /// Such as `while policy "mine" of mine.so ran`. Empty if no plug-in ran at all.
  [[nodiscard]] std::string blame() const;
};

/// As `fork`, for a child that keeps the report up to date and dies with its parent. Throws if it fails.
[[nodiscard]] pid_t fork_child(child_report& report);

/// In a child of `run_isolated`, lets the timeout count from now. Elsewhere it does nothing.
void restart_timeout();

}  // namespace dovetail::experiments
