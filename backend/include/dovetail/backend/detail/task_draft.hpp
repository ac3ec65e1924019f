#pragma once

#include <functional>
#include <future>
#include <memory>
#include <string_view>

#include "dovetail/backend/launch_shape.hpp"
#include "dovetail/backend/task_buffer.hpp"

namespace dovetail {

/// What `pipeline::begin` takes beside the id.
struct task_options {
  std::string_view name = "task";  ///< With the id, for errors, profilers and recordings.
  int priority = 0;                ///< For policies that heed it.

  /// It may share its copies and launches with tasks that do the same steps. Its buffers are then aligned
  /// only for their elements, and it fails when any of those fails.
  bool mergeable = false;

  /// Its `call` steps share nothing with other tasks' calls, such as a library's plan or work area, and may
  /// run beside them. Otherwise the GPU's work for one call ends before that for the next begins.
  bool independent_calls = false;
};

namespace detail {

class task_queue;
struct task_list;

using address_finder = std::function<std::byte*(const buffer_place&)>;
using stream_call = std::function<void(stream_ref, const address_finder&)>;

/// A task while its producer writes it: all of `pipeline_task` that needs no types.
class task_draft {
public:
  task_draft(task_queue& queue, std::uint64_t id, const task_options& options);
  task_draft(task_draft&& other) noexcept;
  ~task_draft();

  [[nodiscard]] buffer_place add_buffer(std::size_t count, std::size_t each, std::size_t alignment);
  void add_copy(bool is_output, const buffer_place& device, std::size_t device_bytes, const void* host,
                std::size_t host_bytes);

  /// Its arguments follow.
  void add_launch(const void* entry, const void* merged_entry, const launch_shape& shape);
  /// With a place, the value begins with a pointer that is to point there.
  void add_argument(const void* value, std::size_t size, std::size_t alignment, const buffer_place* place);

  /// The task's GPU work may use this memory. With no `bytes`, it may use all of its allocation.
  void add_pointer(const volatile void* address, std::size_t bytes, bool is_written);

  /// The same for whatever in this object looks like an address, since a struct does not say what it holds.
  void add_possible_pointers(const void* object, std::size_t bytes);

  /// Calls of one `kind` are timed together.
  void add_call(const void* kind, stream_call call);
  void check_owner(const buffer_place& place);

  void end();
  [[nodiscard]] std::future<void> end_with_future();
  void cancel();

private:
  task_list& list();
  [[noreturn]] void refuse(std::string_view cause);

  task_queue* queue_;
  std::unique_ptr<task_list> list_;  // Null once it has ended.
  std::uint64_t owner_;
  int exceptions_before_;
  bool is_cancelled_ = false;
};

}  // namespace detail
}  // namespace dovetail
