#pragma once

// How a forked copy of this process ended, and which plug-in is to blame.

#include <exception>
#include <optional>
#include <string>
#include <string_view>

namespace dovetail::experiments {

inline constexpr std::string_view out_of_memory_message =
    "out of memory: this needs more than the computer, or a limit such as `ulimit -v`, allows. Try a smaller "
    "input, or fewer outputs";

/// Ends the process with status 2, from any thread and without allocating. It leaves no unfinished file, and
/// tells the parent if a `child_report` is attached, or else standard error.
[[noreturn]] void exit_out_of_memory() noexcept;

/// Whether the exception means that memory, or room for a thread or a process, ran out.
[[nodiscard]] bool means_out_of_memory(const std::exception& error);

/// Memory that a parent shares with one child, and so can read whatever becomes of the child.
class child_report {
public:
  /// To be made before the fork.
  child_report();
  child_report(const child_report&) = delete;
  child_report& operator=(const child_report&) = delete;
  ~child_report();

  /// In the child: from now on, plug-ins' activity and a lack of memory are recorded here.
  void attach() const;

  /// In the child: its work is done, and it is about to exit with this status.
  void set_finished(int status) const;

  [[nodiscard]] std::optional<int> finished_with() const;
  [[nodiscard]] bool ran_out_of_memory() const;
  [[nodiscard]] bool was_in_plugin() const;

  /// Such as `it crashed: Segmentation fault`, for a status from `waitpid`.
  [[nodiscard]] std::string ending(int wait_status) const;

  /// Such as `while policy "mine" of mine.so ran`. Empty if no plug-in ran at all.
  [[nodiscard]] std::string blame() const;

  struct shared_state;

private:
  shared_state* state_;
};

}  // namespace dovetail::experiments
