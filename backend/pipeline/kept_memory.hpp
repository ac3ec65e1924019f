#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <optional>

namespace dovetail::detail {

/// Buffers that were dropped while tasks were open or unfinished, oldest first.
class kept_memory {
public:
  /// Tasks are numbered twice: in the order in which they begin, and in the order in which they end.
  struct task_counts {
    std::uint64_t begun = 0;
    std::uint64_t first_open =
        0;  ///< By the first order, the earliest task that is open; `begun` if none is.
    std::uint64_t ended = 0;
    std::uint64_t finished = 0;  ///< By the second order, the earliest task that has not finished.
  };

  struct entry {
    std::shared_ptr<void> memory;
    std::uint64_t begun = 0;  ///< How many tasks had begun when it was dropped. Only those can use it.
    std::optional<std::uint64_t> ended;  ///< How many had ended when the last of those did; unset until then.
  };

  void add(const std::shared_ptr<void>& memory, const task_counts& now) {
    if (now.first_open == now.begun && now.finished == now.ended) return;
    entries_.push_back({memory, now.begun});
    if (now.first_open == now.begun) entries_.back().ended = now.ended;
  }

  /// Whether the oldest waits only for tasks that have ended, which finish without their producers.
  [[nodiscard]] bool will_expire() const { return !entries_.empty() && entries_.front().ended; }

  /// Takes out those that only the first so many tasks to end could use. It allocates nothing.
  [[nodiscard]] std::list<entry> take_expired(std::uint64_t finished) {
    std::list<entry> expired;
    while (will_expire() && *entries_.front().ended <= finished)
      expired.splice(expired.end(), entries_, entries_.begin());
    return expired;
  }

  /// To be called as a task ceases to be open, so that no entry waits for tasks that end later.
  void note_ends(const task_counts& now) {
    for (auto each = entries_.rbegin(); each != entries_.rend() && !each->ended; ++each) {
      if (each->begun <= now.first_open) each->ended = now.ended;
    }
  }

private:
  std::list<entry> entries_;
};

}  // namespace dovetail::detail
