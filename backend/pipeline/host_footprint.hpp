#pragma once

// Which host memory tasks read and write. Two tasks conflict if one writes what the other reads or writes.

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "dovetail/backend/detail/driver.hpp"
#include "task_list.hpp"

namespace dovetail::detail {

struct address_range {
  std::uintptr_t first = 0;
  std::uintptr_t end = 0;
};

[[nodiscard]] inline address_range range_of(const std::byte* first, std::size_t bytes) {
  const auto address = reinterpret_cast<std::uintptr_t>(first);
  return {address, address + bytes};
}

struct host_access {
  address_range range;
  bool is_write = false;
  bool is_loan = false;    ///< It is on the device after all: a `device_buffer` or `lazy_vector`.
  std::uint32_t task = 0;  ///< Among those of a window.
};

/// The earlier task must finish before the later one starts.
struct task_edge {
  std::uint32_t to = 0;
  std::uint32_t from = 0;

  friend auto operator<=>(task_edge, task_edge) = default;
};

/// Appends edges that order the conflicts among those accesses that are loans, or among the others. They must
/// come in the order of their tasks.
void add_conflicts(std::span<const host_access> accesses, bool of_loans, std::vector<task_edge>& edges);

/// Lists the host memory that a task uses: that of its copies, and pinned or managed memory that its
/// arguments point to. It lists the arrays that the task has borrowed too.
class access_finder {
public:
  /// Both must outlive it. It remembers what the driver says, so the tasks' memory must outlive it too.
  access_finder(const task_list& list, driver& calls) : list_(&list), driver_(&calls) {}

  /// Good until the next call.
  [[nodiscard]] std::span<const host_access> accesses_of(const queued_task& work);

private:
  const task_list* list_;
  driver* driver_;
  std::vector<memory_region> regions_;  // Of the previous task's pointers, which the next often shares.
  std::vector<host_access> accesses_;
};

/// A set of addresses. It sorts them only once something within its bounds is looked for, which for inputs
/// that lie apart from the outputs is never.
class address_set {
public:
  /// `position` is its place among a task's ranges. It often goes on where the last one in that place ended.
  void add(address_range added, std::size_t position) {
    bounds_ = {std::min(bounds_.first, added.first), std::max(bounds_.end, added.end)};
    if (position >= growing_.size()) growing_.resize(position + 1);
    address_range& last = growing_[position];
    if (last.end == added.first) {
      last.end = added.end;
      return;
    }
    if (last.end != 0) ranges_.push_back(last);
    last = added;
  }
  /// Whether any address was added twice.
  [[nodiscard]] bool has_repeats() const;
  [[nodiscard]] bool overlaps(address_range other) const;
  [[nodiscard]] bool overlaps(const address_set& other) const;
  [[nodiscard]] bool empty() const { return bounds_.end == 0; }

private:
  /// No two of them touch.
  [[nodiscard]] const std::vector<address_range>& sorted() const;
  [[nodiscard]] bool may_overlap(address_range other) const {
    return other.first < bounds_.end && bounds_.first < other.end;
  }

  address_range bounds_{UINTPTR_MAX, 0};
  mutable std::vector<address_range> growing_;  // By position. While it is empty, the others are sorted.
  mutable std::vector<address_range> ranges_;
  mutable bool has_repeats_ = false;
};

/// All host memory that a group of tasks uses.
class host_footprint {
public:
  void add(std::span<const host_access> accesses);
  [[nodiscard]] bool empty() const { return read_.empty() && written_.empty(); }
  [[nodiscard]] bool overlaps(address_range other) const {
    return read_.overlaps(other) || written_.overlaps(other);
  }
  [[nodiscard]] bool conflicts_with(const host_footprint& other) const;
  /// False if no two of its tasks conflict.
  [[nodiscard]] bool may_have_conflicts() const { return written_.has_repeats() || written_.overlaps(read_); }

private:
  address_set read_;
  address_set written_;
};

}  // namespace dovetail::detail
