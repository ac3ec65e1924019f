#pragma once

// A task may reach a buffer through any pointer, also one inside a functor. So a buffer that is dropped is
// freed only when every task that had begun by then, in any pipeline, has finished.

#include <cstddef>
#include <functional>
#include <memory>

namespace dovetail::detail {

/// What runs tasks that may use any buffer. While it lives, it is asked to keep every buffer that is dropped.
struct memory_user {
  memory_user(std::function<void(const std::shared_ptr<void>&)> keeper, std::function<bool()> releases);
  memory_user(const memory_user&) = delete;
  memory_user& operator=(const memory_user&) = delete;
  ~memory_user();

  /// Holds a copy of the memory until the tasks that have begun so far have finished.
  std::function<void(const std::shared_ptr<void>&)> keep;

  /// Whether it holds memory that it will let go of if the calling thread waits.
  std::function<bool()> will_release;
};

/// Owns `memory`. `release` is called, on any thread, once the last owner has gone and no user keeps it.
[[nodiscard]] std::shared_ptr<std::byte> with_deferred_release(std::byte* memory,
                                                               std::function<void(std::byte*)> release);

/// Waits until the users have let go of all that they can, for an allocation that found no room.
void await_deferred_releases();

}  // namespace dovetail::detail
