#pragma once

// What commands do on a real GPU. The testbed and the pipeline both lay their buffers out in `memory_area`s,
// bind each command to an operation on those, and leave the driver's calls to this file.

#include <cstdint>
#include <functional>
#include <variant>
#include <vector>

#include "dovetail/backend/detail/driver.hpp"
#include "dovetail/backend/internal/layout.hpp"

namespace dovetail::detail {

struct copy_operation {
  deferred_address to;
  deferred_address from;
  std::size_t bytes = 0;  ///< Of each row.
  copy_rows rows;
};

/// A copy that a kernel makes from a list of pieces. The list and the pieces are pinned or on the device.
struct scatter_operation {
  deferred_address list;
  std::size_t pieces = 0;
  std::function<void(copy_piece*)> write_list;
};

/// The same by the copy engines, for large pieces. Its list is written as it is issued.
struct batch_operation {
  std::size_t pieces = 0;
  std::function<void(copy_piece*)> write_list;
};

struct zero_operation {
  deferred_address memory;
  std::size_t bytes = 0;
};

/// Its arguments are written as row 0: when it is launched, unless `binding::write_arguments` has done that.
struct launch_operation {
  const void* entry = nullptr;
  launch_shape shape;
  std::vector<std::uint32_t> argument_offsets;
  std::size_t argument_bytes = 0;
  argument_writer write_arguments;
  std::vector<std::byte> written;
};

/// Made by `binding::merge`.
struct merged_operation {
  const void* entry = nullptr;
  launch_shape shape;  ///< Its blocks come from the jobs.
  merged_jobs jobs;
  argument_writer write_arguments;
  deferred_address table;
};

/// Code that puts work of its own on the stream, as a library does.
using call_operation = std::function<void(stream_ref)>;

/// The stream waits for an event, or else records it.
struct event_operation {
  event_ref event = nullptr;
  bool is_wait = true;
};

struct cpu_operation {
  std::function<void()> run;
};

/// A command of the issuing thread is bound to nothing.
using bound_operation =
    std::variant<std::monostate, copy_operation, scatter_operation, batch_operation, zero_operation,
                 launch_operation, merged_operation, call_operation, event_operation, cpu_operation>;

/// Puts it on the stream, and gives how many copies or launches that took.
std::size_t enqueue(const bound_operation& what, driver& calls, stream_ref stream);

/// Operations in the order of their commands, with the job tables that they need and the checks of their
/// results. First `add` them and `place_tables`, then give the areas their memory, and then `write_tables`.
class binding {
public:
  /// `check` throws `run_error` if the results up to this operation are wrong.
  void add(bound_operation next, std::function<void()> check = {});

  /// One operation for all these jobs. `entry` is a kernel that takes their `job_table`.
  [[nodiscard]] merged_operation merge(const void* entry, const launch_shape& shape, merged_jobs jobs,
                                       argument_writer write_arguments);

  /// Takes room for the tables of all that was merged. Gives their upload, which must run before any of it.
  [[nodiscard]] copy_operation place_tables(memory_area& pinned, memory_area& device);

  /// Writes all that holds addresses. It must be called again when an area has moved.
  void write_tables();

  /// Writes those of all launches now, so that issuing one costs little more than the driver's call.
  void write_arguments();

  /// For an operation whose buffers get their addresses only as it is issued. If it is a merged launch, its
  /// table is written now, and the launch reads it from pinned memory.
  void write_table_late(std::size_t number);

  [[nodiscard]] const bound_operation& operator[](std::size_t number) const { return operations_[number]; }

  /// What a worker thread is to run for a `cpu_operation`.
  [[nodiscard]] std::function<void()> cpu_job(std::size_t number) const {
    return [own = &std::get<cpu_operation>(operations_[number])] { own->run(); };
  }

  void check_results() const;

private:
  std::vector<bound_operation> operations_;
  std::vector<std::function<void()>> checks_;
  memory_area tables_;  // On the device. They have the same offsets on the host.
  copy_operation upload_;
};

}  // namespace dovetail::detail
