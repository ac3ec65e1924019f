#pragma once

// A task may reach a buffer through any pointer, also one inside a functor. So a buffer that is dropped is
// freed only when every task that had begun by then, in any pipeline, has finished.

#include <cstddef>
#include <functional>
#include <memory>

namespace dovetail::detail {

/// What runs tasks that may use any buffer.
class memory_user {
public:
  memory_user() = default;
  memory_user(const memory_user&) = delete;
  memory_user& operator=(const memory_user&) = delete;

  /// Holds a copy of `memory` until the tasks that have begun so far have finished.
  virtual void keep(const std::shared_ptr<void>& memory) = 0;

  /// Whether it holds memory that it will let go of if the calling thread waits.
  [[nodiscard]] virtual bool will_release() = 0;

protected:
  ~memory_user() = default;
};

/// While this lives, the user is asked to keep every buffer that is dropped.
class memory_user_registration {
public:
  explicit memory_user_registration(memory_user& user);
  memory_user_registration(const memory_user_registration&) = delete;
  memory_user_registration& operator=(const memory_user_registration&) = delete;
  ~memory_user_registration();

private:
  memory_user* user_;
};

/// Owns `memory`. `release` is called, on any thread, once the last owner has gone and no user keeps it.
[[nodiscard]] std::shared_ptr<std::byte> with_deferred_release(std::byte* memory,
                                                               std::function<void(std::byte*)> release);

/// Waits until the users have let go of all that they can, for an allocation that found no room.
void await_deferred_releases();

}  // namespace dovetail::detail
