#pragma once

// Runs a program's tasks under any policy; docs/pipeline.md is the manual.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dovetail/backend/gpu.hpp"
#include "dovetail/backend/pipeline_task.hpp"
#include "dovetail/scheduler/registry.hpp"

namespace dovetail {

namespace detail {
class runtime;
}

/// How a pipeline schedules, and how much it may hold.
struct pipeline_options {
  std::string policy = "reorder:method=quick,lanes=3";  ///< As `NAME[:key=value,...]`.
  policy_registry policies = built_in_policies();       ///< Those that `policy` may name.
  std::optional<byte_count> memory;  ///< The most that it takes of the device's; by default half of the free.
  std::size_t slots = 16;            ///< Tasks that are planned together, and that hold memory together.
  std::size_t queue = 4096;          ///< With this many unfinished tasks, ending one more waits.
  std::optional<machine> target;     ///< What the policy plans on; by default it learns the link as it goes.
  bool record = false;               ///< Times every command and keeps every task, for `recorded`.
  std::vector<std::string> plugins;  ///< Files whose policies join `policies`.
};

/// What a pipeline has done so far.
struct pipeline_statistics {
  std::uint64_t finished = 0;  ///< Tasks, the failed ones among them.
  std::uint64_t failed = 0;
  std::uint64_t copies = 0;  ///< As issued: one that tasks share counts once.
  std::uint64_t launches = 0;
  byte_count device_memory;  ///< The most that it has held.
  byte_count pinned_memory;
};

/// A task did not finish. The message names it and the cause.
struct task_error : run_error {
  task_error(std::uint64_t task, const std::string& message) : run_error(message), id(task) {}
  std::uint64_t id;
};

/// Any number of threads may use one. Its tasks finish in any order, unless they share host memory.
class pipeline {
public:
  /// Throws `input_error` for options that make no sense.
  explicit pipeline(const gpu& card = gpu(), const pipeline_options& options = {});
  pipeline(const pipeline&) = delete;
  pipeline& operator=(const pipeline&) = delete;

  /// Waits for all tasks. If one without a future has failed and `synchronize` has not thrown that, it prints
  /// the failure and aborts the program, unless an exception is already on its way.
  ~pipeline();

  /// Opens a task. The id names it in errors, and need not be unique. The task must end before the pipeline
  /// does.
  [[nodiscard]] pipeline_task begin(std::uint64_t id, const task_options& options = {});

  /// Waits for every task that has ended so far. Then throws a `task_error` if one of this thread's tasks has
  /// failed since its last call, or another's that no thread has heard of. The other tasks keep their
  /// results, and the pipeline goes on. Throws `input_error` if this thread has a task open.
  void synchronize();

  [[nodiscard]] pipeline_statistics statistics() const;

  /// The tasks that have finished well so far. Throws `input_error` without the option `record`.
  [[nodiscard]] recording recorded() const;

private:
  std::unique_ptr<detail::runtime> runtime_;
};

}  // namespace dovetail
