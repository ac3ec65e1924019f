#pragma once

// Runs a program's tasks under any policy; docs/pipeline.md is the manual.

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dovetail/backend/gpu.hpp"
#include "dovetail/backend/pipeline_task.hpp"
#include "dovetail/scheduler/registry.hpp"

namespace dovetail {

namespace detail {
class runtime;

/// Elements in rows. Without a first one, they are only on the device.
struct data_layout {
  const void* first = nullptr;
  std::size_t element_bytes = 1;
  std::size_t width = 0;
  std::size_t rows = 1;
  std::size_t pitch = 0;
  bool is_on_host = true;
  bool is_read_only = false;
};

}  // namespace detail

/// How a pipeline schedules, and how much it may hold.
struct pipeline_options {
  std::string policy = "quick";                    ///< As `NAME[:key=value,...]`.
  policy_registry policies = built_in_policies();  ///< Those that `policy` may name.
  std::optional<byte_count> memory;  ///< The most that it takes of each GPU's; by default half of the free.
  std::size_t slots = 16;         ///< Tasks that are planned together and hold memory together, for each GPU.
  std::size_t queue = 4096;       ///< With this many unfinished tasks, ending one more waits.
  std::optional<machine> target;  ///< What the policy plans on; by default it learns the link as it goes.
  bool record = false;            ///< Times every command and keeps every task, for `recorded`.
  std::vector<std::string> plugins;  ///< Files whose policies join `policies`.
};

/// What a pipeline has done so far.
struct pipeline_statistics {
  std::uint64_t finished = 0;  ///< Tasks, the failed ones among them.
  std::uint64_t failed = 0;
  std::uint64_t copies = 0;  ///< As issued: one that tasks share counts once.
  std::uint64_t launches = 0;
  byte_count device_memory;  ///< The most that it has held on one GPU.
  byte_count pinned_memory;
  byte_count fetched;  ///< Of the data of handles.
  byte_count written_back;
  std::uint64_t plans = 0;  ///< That the policy made. A sequence of tasks that comes again reuses its plan.
  std::uint64_t graph_launches = 0;  ///< Each stands for several of `launches`.
  byte_count moved_between_gpus;     ///< Of the data of handles.
};

/// A task did not finish. The message names it and the cause.
struct task_error : run_error {
  task_error(std::uint64_t task, const std::string& message) : run_error(message), id(task) {}
  std::uint64_t id;
};

/// Any number of threads may use one. Its tasks finish in any order, unless they share data or wait for each
/// other.
class pipeline {
public:
  /// Throws `input_error` for options that make no sense.
  explicit pipeline(const gpu& card = gpu(), const pipeline_options& options = {});

  /// Spreads its tasks over these GPUs. The streams, events and arrays that tasks are given belong to the
  /// first.
  explicit pipeline(std::span<const gpu> cards, const pipeline_options& options = {});
  pipeline(const pipeline&) = delete;
  pipeline& operator=(const pipeline&) = delete;

  /// Waits for all tasks. If one without a future has failed and `synchronize` has not thrown that, it prints
  /// the failure and aborts the program, unless an exception is already on its way.
  ~pipeline();

  /// Opens a task. The id names it in errors, and need not be unique. The task must end before the pipeline
  /// does.
  [[nodiscard]] pipeline_task begin(std::uint64_t id, const task_options& options = {});

  /// Makes a handle for the program's own memory, pinned or pageable, which must outlast the handle. From the
  /// end of a task that uses it until `synchronize`, the program may touch that memory only through the
  /// handle. Throws `input_error` if it is empty, or overlaps that of another handle and either can be
  /// written.
  template <detail::lasting_array Range>
  [[nodiscard]] auto track(Range&& elements, const data_options& options = {}) {
    const std::size_t size = std::ranges::size(elements);
    return track_tile(std::ranges::data(elements), size, 1, size, options);
  }

  /// The same for a tile of a matrix: `rows` runs of `width` elements, each `pitch` elements behind the one
  /// before. On the device they lie end to end. In a matrix that is stored by columns, the runs are the
  /// tile's columns.
  template <typename T>
  [[nodiscard]] data_handle<T> track_tile(T* first, std::size_t width, std::size_t rows, std::size_t pitch,
                                          const data_options& options = {}) {
    static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= 256);
    return {add_data({first, sizeof(T), width, rows, pitch, true, std::is_const_v<T>}, options), width * rows,
            (rows - 1) * pitch + width};
  }

  /// Makes a handle for data of its own, which begins as zero bytes. It goes to the host only if its room is
  /// needed, or for `read` and `edit`.
  template <typename T>
  [[nodiscard]] data_handle<T> create(std::size_t size, const data_options& options = {}) {
    static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= 256);
    return {add_data({nullptr, sizeof(T), size, 1, size, false}, options), size, size};
  }

  /// Waits for every task that has ended so far, and brings the data of tracked memory to the host. Then
  /// throws a `task_error` if one of this thread's tasks has failed since its last call, or another's that no
  /// thread has heard of. The other tasks keep their results, and the pipeline goes on. Throws `input_error`
  /// if this thread has a task open.
  void synchronize();

  [[nodiscard]] pipeline_statistics statistics() const;

  /// The tasks that have finished well so far. Throws `input_error` without the option `record`.
  [[nodiscard]] recording recorded() const;

private:
  [[nodiscard]] std::shared_ptr<detail::data_owner> add_data(const detail::data_layout& layout,
                                                             const data_options& options);

  std::unique_ptr<detail::runtime> runtime_;
};

}  // namespace dovetail
