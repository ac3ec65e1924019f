#pragma once

// The line of progress on a terminal. A process of its own draws it, so the command has no second thread, no
// timer and no clock to read. Unless a `progress_display` is open, the functions here do nothing.

#include <string>

#include <sys/types.h>

#include "dovetail/experiments/progress.hpp"

namespace dovetail::cli {

/// Shows the stage, the count and the time on standard error once the command has run for a second. Whatever
/// this process and its children print to descriptors 1 and 2 passes through it, so it can erase its line
/// first. If it cannot start, the command runs without it.
class progress_display {
public:
  progress_display();
  progress_display(const progress_display&) = delete;
  progress_display& operator=(const progress_display&) = delete;
  ~progress_display();

private:
  pid_t process_ = -1;
  int terminal_ = -1;
};

/// Names what the command does from now on, such as "simulating", and returns what it did before.
std::string show_stage(std::string_view name);

/// Says how much of the stage is done. It only writes to memory, and works in child processes too.
void show_count(std::size_t done, std::size_t total);

/// Ends the progress for good, and returns once the line is erased and all that was printed is on the
/// terminal. It is safe in a signal handler.
void hide_progress() noexcept;

/// A stage that lasts as long as this object, after which the one before goes on.
class scoped_stage {
public:
  explicit scoped_stage(std::string_view name) : before_(show_stage(name)) {}
  scoped_stage(const scoped_stage&) = delete;
  scoped_stage& operator=(const scoped_stage&) = delete;
  ~scoped_stage() { show_stage(before_); }

private:
  std::string before_;
};

/// Returns a copy of the descriptor with a number that shell scripts do not name, and that `exec` closes.
[[nodiscard]] int private_copy_of(int descriptor);

}  // namespace dovetail::cli
