#include "dovetail/backend/detail/deferred_release.hpp"

#include <algorithm>
#include <mutex>
#include <thread>
#include <vector>

namespace dovetail::detail {
namespace {

struct user_list {
  std::mutex mutex;
  std::vector<memory_user*> all;
};

/// Never destroyed, since buffers with static storage may be dropped after it would be.
user_list& users() {
  static auto* const list = new user_list;
  return *list;
}

bool any_will_release() {
  const std::scoped_lock lock(users().mutex);
  return std::ranges::any_of(users().all, [](const memory_user* each) { return each->will_release(); });
}

}  // namespace

memory_user::memory_user(std::function<void(const std::shared_ptr<void>&)> keeper,
                         std::function<bool()> releases)
    : keep(std::move(keeper)), will_release(std::move(releases)) {
  const std::scoped_lock lock(users().mutex);
  users().all.push_back(this);
}

memory_user::~memory_user() {
  const std::scoped_lock lock(users().mutex);
  std::erase(users().all, this);
}

std::shared_ptr<std::byte> with_deferred_release(std::byte* memory, std::function<void(std::byte*)> release) {
  using owner = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;
  return {memory, [shared = std::make_shared<owner>(owner(memory, std::move(release)))](std::byte*) mutable {
            try {
              const std::scoped_lock lock(users().mutex);
              for (memory_user* each : users().all) each->keep(shared);
            } catch (const std::bad_alloc&) {
              [[maybe_unused]] const std::byte* leaked = shared->release();  // A task may still be using it.
            }
            shared.reset();
          }};
}

void await_deferred_releases() {
  while (any_will_release()) std::this_thread::sleep_for(std::chrono::microseconds{100});
}

}  // namespace dovetail::detail
