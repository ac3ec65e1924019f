#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "host_footprint.hpp"

namespace dovetail::detail {

/// Host memory that failed tasks were to write. A task that reads it must not run, since it would succeed on
/// stale data. That holds until another task writes the memory, or until the program can have heard of the
/// failure and filled the memory itself. Tasks are known here by their positions in the order in which they
/// ended.
class missing_outputs {
public:
  struct failed_task {
    std::string label;
    std::uint64_t number = 0;  ///< How many tasks failed before it.
    std::uint64_t heard_at =
        UINT64_MAX;  ///< The position of the first task that ended after it was heard of.
  };

  [[nodiscard]] bool empty() const { return ranges_.empty(); }

  void add(const address_set& unwritten, failed_task failure);
  void remove(const address_set& written);

  /// The first so many `failures` had been heard of when the task at `position` ended.
  void note_heard(std::uint64_t failures, std::uint64_t position);

  /// Forgets what only the tasks before `position` could miss.
  void forget_before(std::uint64_t position);

  /// The task whose output the one at `position` lacks, or null.
  [[nodiscard]] const failed_task* find(const address_set& read, std::uint64_t position) const;

private:
  struct missing_range {
    std::uintptr_t first = 0;
    std::shared_ptr<failed_task> cause;
  };

  std::map<std::uintptr_t, missing_range> ranges_;  // By their ends. None overlaps another.
};

}  // namespace dovetail::detail
