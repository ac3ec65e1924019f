#pragma once

#include <algorithm>
#include <cstdint>
#include <future>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <variant>
#include <vector>

#include "dovetail/backend/detail/task_draft.hpp"
#include "dovetail/backend/internal/binding.hpp"

namespace dovetail::detail {

struct device_room;
struct handle_state;

/// Part of one of a list's arrays.
struct index_range {
  std::uint32_t first = 0;
  std::uint32_t count = 0;

  template <typename T>
  [[nodiscard]] std::span<const T> in(const std::vector<T>& all) const {
    return std::span(all).subspan(first, count);
  }
  template <typename T>
  [[nodiscard]] std::span<T> in(std::vector<T>& all) const {
    return std::span(all).subspan(first, count);
  }
};

struct queued_buffer {
  std::size_t bytes = 0;
  handle_state* handle = nullptr;  ///< Null for a buffer of the task's own.
  access_mode mode = access_mode::read;
  device_room* room = nullptr;  ///< The scheduler sets where the handle's data will be.
};

struct copy_step {
  bool is_output = false;
  bool is_from_peer = false;  ///< It comes from the task's next buffer, which lies on another device.
  std::uint32_t buffer = 0;
  std::size_t offset = 0;
  std::size_t bytes = 0;
  std::byte* host = nullptr;  ///< Null for an input of zeros.
  std::size_t rows = 1;       ///< On the host, into which its bytes are divided.
  std::size_t pitch = 0;
};

/// Its ranges count from the task's own first argument and byte.
struct launch_step {
  const void* entry = nullptr;
  const void* merged_entry = nullptr;  ///< Only for a functor.
  launch_shape shape;
  index_range arguments;
  index_range bytes;
};

struct call_step {
  const void* kind = nullptr;
  std::uint32_t call = 0;
};

using queued_step = std::variant<copy_step, launch_step, call_step, event_operation>;

struct queued_argument {
  static constexpr std::uint32_t no_buffer = UINT32_MAX;

  std::uint32_t position = 0;        ///< Among its launch's bytes.
  std::uint32_t buffer = no_buffer;  ///< If it has one, it begins with an offset into that.
  bool is_span = false;              ///< A count of elements follows that offset.
};

/// An argument that points to memory which is not one of the task's buffers.
struct queued_pointer {
  const std::byte* address = nullptr;
  std::size_t bytes = 0;  ///< 0 if that is not known.
  bool is_written = false;
  bool is_loan = false;  ///< It is all of a `device_buffer` or `lazy_vector`.
};

/// What few tasks have.
struct task_extras {
  std::optional<std::promise<void>> completion;
  std::vector<stream_call> calls;
  std::vector<owned_event> awaited;
  std::vector<std::shared_ptr<array_loans>> loans;
  std::thread::id borrower;               ///< That took those.
  std::shared_ptr<handle_state> subject;  ///< Of a request.
};

/// Beside tasks, the queue takes requests for the data of handles, which are answered in their turn.
enum class entry_kind : std::uint8_t {
  task,
  hand_back,  ///< All tracked memory is to be the program's again.
  read,
  edit,
  release,  ///< The last handle has gone.
};

/// For hashes of 64 bits, which stand for what they were made of.
[[nodiscard]] constexpr std::uint64_t mixed(std::uint64_t hash, std::uint64_t value) {
  hash = (hash ^ value) * 0x9E3779B97F4A7C15U + 1;
  return hash ^ (hash >> 29U);
}

struct queued_task {
  std::uint64_t id = 0;
  std::uint64_t producer = 0;
  std::string name;
  int priority = 0;
  entry_kind kind = entry_kind::task;
  bool may_share_copies = true;
  bool may_share_launches = false;
  bool has_independent_calls = false;
  bool is_portable = false;
  std::optional<device_id> device;
  bool only_launches = true;     ///< It has no other step, and no buffer of its own.
  std::size_t parts = 0;         ///< 0 unless it is divisible.
  std::size_t device_bytes = 0;  ///< Of its own buffers, if it runs alone.
  std::size_t handle_bytes = 0;
  std::uint64_t form = 0;   ///< A hash of what must be equal for tasks to share their steps.
  std::uint64_t sizes = 0;  ///< A hash of the rest that a policy sees, but for its id.
  index_range buffers;
  index_range steps;
  index_range arguments;
  index_range bytes;
  index_range pointers;
  index_range inputs;
  std::unique_ptr<task_extras> extras;
  std::uint64_t position = 0;  ///< In the order in which the pipeline's entries ended.

  // The scheduler's.
  std::uint64_t first_item = 0;  ///< The numbers of its work items lie from here up to `end_item`.
  std::uint64_t end_item = 0;
  std::uint32_t items_left = 0;
  std::unique_ptr<std::string> failure;  ///< From then on its steps do nothing.

  void fail(const std::string& cause) {
    if (!failure) failure = std::make_unique<std::string>(cause);
  }

  task_extras& with_extras() { return *(extras ? extras : extras = std::make_unique<task_extras>()); }

  [[nodiscard]] bool has_future() const { return extras && extras->completion; }

  /// Such as `frame#7`.
  [[nodiscard]] std::string label() const {
    return kind == entry_kind::task ? name + '#' + std::to_string(id) : name;
  }
};

/// The arrays of a list pass from one core to another, so each cache line is asked for before it is needed.
template <typename T>
[[gnu::always_inline]] inline void prefetch(const T* first, std::size_t count) {
  constexpr std::size_t cache_line = 64;
  for (std::size_t at = 0; at < count * sizeof(T); at += cache_line)
    __builtin_prefetch(reinterpret_cast<const std::byte*>(first) + at);
}

/// Tasks in a few flat arrays, so that handing one over allocates nothing.
struct task_list {
  std::vector<queued_task> tasks;
  std::vector<queued_buffer> buffers;
  std::vector<queued_step> steps;
  std::vector<queued_argument> arguments;
  std::vector<std::byte> bytes;
  std::vector<queued_pointer> pointers;
  std::vector<std::uint64_t> inputs;  ///< The positions of tasks that must finish first.

  /// Only in a draft. A handle that is dropped is released behind the tasks that use it.
  std::vector<std::shared_ptr<data_owner>> handles;

  [[nodiscard]] std::span<const queued_argument> arguments_of(const queued_task& owner,
                                                              const launch_step& launch) const {
    return owner.arguments.in(arguments).subspan(launch.arguments.first, launch.arguments.count);
  }

  /// Moves in the one task of a draft.
  void append(task_list& draft) {
    const auto add = [](auto& all, const auto& more) {
      const index_range added{static_cast<std::uint32_t>(all.size()),
                              static_cast<std::uint32_t>(more.size())};
      all.insert(all.end(), more.begin(), more.end());
      prefetch(all.data() + all.size(), std::min(more.size(), all.capacity() - all.size()));
      return added;
    };
    queued_task& next = draft.tasks.front();
    next.buffers = add(buffers, draft.buffers);
    next.steps = add(steps, draft.steps);
    next.arguments = add(arguments, draft.arguments);
    next.bytes = add(bytes, draft.bytes);
    next.pointers = add(pointers, draft.pointers);
    next.inputs = add(inputs, draft.inputs);
    tasks.push_back(std::move(next));
    prefetch(tasks.data() + tasks.size(), std::min<std::size_t>(1, tasks.capacity() - tasks.size()));
  }

  [[gnu::always_inline]] void prefetch_task(std::size_t at) const {
    if (at >= tasks.size()) return;
    const queued_task& next = tasks[at];
    prefetch(steps.data() + next.steps.first, next.steps.count);
    prefetch(buffers.data() + next.buffers.first, next.buffers.count);
    prefetch(arguments.data() + next.arguments.first, next.arguments.count);
    prefetch(bytes.data() + next.bytes.first, next.bytes.count);
  }

  void clear() {
    tasks.clear();
    buffers.clear();
    steps.clear();
    arguments.clear();
    bytes.clear();
    pointers.clear();
    inputs.clear();
    handles.clear();
  }
};

}  // namespace dovetail::detail
