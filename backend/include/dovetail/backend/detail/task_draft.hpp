#pragma once

#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string_view>

#include "dovetail/backend/data_handle.hpp"
#include "dovetail/backend/detail/array_loans.hpp"
#include "dovetail/backend/gpu.hpp"
#include "dovetail/backend/launch_shape.hpp"
#include "dovetail/backend/task_buffer.hpp"
#include "dovetail/model/buffer.hpp"

namespace dovetail {

/// What `pipeline::begin` takes beside the id.
struct task_options {
  std::string_view name = "task";  ///< With the id, for errors, profilers and recordings.
  int priority = 0;                ///< For policies that heed it.

  /// It may share its launches with tasks that do the same steps. Its buffers are then aligned
  /// only for their elements, and a shared launch or copy that fails fails them all.
  bool mergeable = false;

  /// Its `call` steps share nothing with other tasks' calls, such as a library's plan or work area, and may
  /// run beside them. Otherwise the GPU's work for one call ends before that for the next begins.
  bool independent_calls = false;

  /// If not 0, the task consists of so many equal, independent parts, such as elements or rows, and a policy
  /// may cut it into tiles of whole parts. A tile has its share of each buffer, of each copy, and of each
  /// launch's blocks along x.
  std::size_t divisible_into = 0;

  /// In a pipeline of several GPUs: the one that must run it, counted in their list.
  std::optional<std::size_t> device;

  /// The pointers that it passes and its `call` steps work on every one of those GPUs. Otherwise a task that
  /// has any runs on the first, unless all are parts of one card.
  bool portable = false;
};

namespace detail {
class task_draft;
}

/// Names a task that has ended, so that others can wait for it. One that is default-constructed names none.
class task_handle {
private:
  friend class detail::task_draft;

  static constexpr std::uint64_t cancelled = UINT64_MAX;

  std::uint64_t pipeline_ = 0;
  std::uint64_t position_ = 0;
};

namespace detail {

struct pipeline_core;
struct queued_task;
struct task_list;

using address_finder = std::function<std::byte*(const buffer_place&)>;
using stream_call = std::function<void(stream_ref, const address_finder&)>;

/// A task while its producer writes it: all of `pipeline_task` that needs no types.
class task_draft {
public:
  task_draft(pipeline_core& core, std::uint64_t id, const task_options& options);
  task_draft(task_draft&& other) noexcept;
  ~task_draft();

  [[nodiscard]] buffer_place add_buffer(std::size_t count, std::size_t each, std::size_t alignment);
  [[nodiscard]] buffer_place add_handle(const std::shared_ptr<data_owner>& data, access_mode mode);
  void add_copy(bool is_output, const buffer_place& device, std::size_t device_bytes, const void* host,
                std::size_t host_bytes);

  /// Its arguments follow.
  void add_launch(const void* entry, const void* merged_entry, const launch_shape& shape);
  void add_argument(const void* value, std::size_t size, std::size_t alignment);
  /// A pointer to so many bytes at this place, or with `elements` a `device_span`.
  void add_buffer_argument(const buffer_place& place, std::size_t bytes, std::optional<std::size_t> elements);

  /// The task's GPU work may use this memory. With no `bytes`, it may use all of its allocation.
  void add_pointer(const volatile void* address, std::size_t bytes, bool is_written);

  /// The same for whatever in this object looks like an address, since a struct does not say what it holds.
  void add_possible_pointers(const void* object, std::size_t bytes);

  /// The task uses all of a `device_buffer` or `lazy_vector`.
  void add_loan(const void* address, std::size_t bytes, bool is_written, std::shared_ptr<array_loans> loans);

  void add_input(task_handle earlier);
  void add_wait(stream_ref stream);
  void add_wait(event_ref event);

  /// Calls of one `kind` are timed together.
  void add_call(const void* kind, stream_call call);
  void check_owner(const buffer_place& place);

  [[nodiscard]] const gpu& card() const;

  task_handle end();
  [[nodiscard]] std::future<void> end_with_future();
  task_handle end_before(stream_ref stream);
  void cancel();

private:
  task_list& list();
  queued_task& own_task();
  void check_parts_fit();
  void check_untracked(const void* address, std::size_t bytes, bool is_written);
  void check_undivided(std::string_view what);
  void keep_on_first_card(std::string_view action);
  [[noreturn]] void refuse(std::string_view cause);

  pipeline_core* core_;
  task_handle ended_;
  std::unique_ptr<task_list> list_;  // Null once it has ended.
  std::uint64_t owner_;
  int exceptions_before_;
  bool is_cancelled_ = false;
};

}  // namespace detail
}  // namespace dovetail
