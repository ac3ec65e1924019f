#pragma once

#include <cstdint>
#include <future>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "dovetail/backend/detail/task_draft.hpp"
#include "dovetail/backend/internal/layout.hpp"

namespace dovetail::detail {

/// Part of one of a list's arrays.
struct index_range {
  std::uint32_t first = 0;
  std::uint32_t count = 0;

  template <typename T>
  [[nodiscard]] std::span<const T> in(const std::vector<T>& all) const {
    return std::span(all).subspan(first, count);
  }
};

struct queued_buffer {
  std::size_t bytes = 0;
  std::size_t alignment = 1;
};

struct copy_step {
  bool is_output = false;
  std::uint32_t buffer = 0;
  std::size_t offset = 0;
  std::size_t bytes = 0;
  std::byte* host = nullptr;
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

using queued_step = std::variant<copy_step, launch_step, call_step>;

struct queued_argument {
  static constexpr std::uint32_t no_buffer = UINT32_MAX;

  std::uint32_t position = 0;        ///< Among its launch's bytes.
  std::uint32_t buffer = no_buffer;  ///< If it has one, it begins with an offset into that.
};

/// An argument that points to memory which is not one of the task's buffers.
struct queued_pointer {
  const std::byte* address = nullptr;
  std::size_t bytes = 0;  ///< 0 if that is not known.
  bool is_written = false;
};

/// What few tasks have.
struct task_extras {
  std::optional<std::promise<void>> completion;
  std::vector<stream_call> calls;
};

struct queued_task {
  std::uint64_t id = 0;
  std::uint64_t producer = 0;
  std::string name;
  int priority = 0;
  bool is_mergeable = false;
  bool has_independent_calls = false;
  std::size_t device_bytes = 0;  ///< If it runs alone.
  index_range buffers;
  index_range steps;
  index_range arguments;
  index_range bytes;
  index_range pointers;
  std::unique_ptr<task_extras> extras;

  [[nodiscard]] bool has_future() const { return extras && extras->completion; }

  /// Such as `frame#7`.
  [[nodiscard]] std::string label() const { return name + '#' + std::to_string(id); }
};

/// Tasks in a few flat arrays, so that handing one over allocates nothing.
struct task_list {
  std::vector<queued_task> tasks;
  std::vector<queued_buffer> buffers;
  std::vector<queued_step> steps;
  std::vector<queued_argument> arguments;
  std::vector<std::byte> bytes;
  std::vector<queued_pointer> pointers;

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
      return added;
    };
    queued_task& next = draft.tasks.front();
    next.buffers = add(buffers, draft.buffers);
    next.steps = add(steps, draft.steps);
    next.arguments = add(arguments, draft.arguments);
    next.bytes = add(bytes, draft.bytes);
    next.pointers = add(pointers, draft.pointers);
    tasks.push_back(std::move(next));
  }

  void clear() {
    tasks.clear();
    buffers.clear();
    steps.clear();
    arguments.clear();
    bytes.clear();
    pointers.clear();
  }
};

}  // namespace dovetail::detail
