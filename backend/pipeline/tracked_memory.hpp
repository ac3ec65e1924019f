#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "handle_state.hpp"

namespace dovetail::detail {

/// The host memory that belongs to handles. Any thread may use it.
class tracked_memory {
public:
  /// Gives the name of a handle that it conflicts with, and then does not add it.
  [[nodiscard]] std::optional<std::string> try_add(const handle_state& added);
  void remove(const handle_state& gone);

  /// The name of a handle that overlaps this memory, where one of the two may be written.
  [[nodiscard]] std::optional<std::string> conflict_with(const host_rows& memory, bool is_written) const;

  [[nodiscard]] bool empty() const { return count_ == 0; }

private:
  [[nodiscard]] const handle_state* find(const host_rows& memory, bool is_written) const;

  mutable std::mutex mutex_;
  std::atomic<std::size_t> count_{0};
  // By the power of two above their extents, which says how far below an address to look, and then by
  // address.
  std::map<std::size_t, std::multimap<std::uintptr_t, const handle_state*>> by_extent_;
};

}  // namespace dovetail::detail
