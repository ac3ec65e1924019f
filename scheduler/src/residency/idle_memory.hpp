#pragma once

#include <list>
#include <optional>
#include <queue>
#include <vector>

#include "dovetail/model/workload.hpp"

namespace dovetail::detail {

/// Device memory that can be used again once some pieces have ended.
struct free_room {
  byte_count bytes;
  double free_at_us = 0;  ///< An estimate, as all times in a staging are.
  std::vector<task_id> after;
  std::optional<memory_holder> last_holder;  ///< Unset for memory that has not been used.
};

/// The device memory that the task being committed does not need: free room, and buffers that could be
/// evicted.
class idle_memory {
public:
  explicit idle_memory(std::size_t buffers) : entries_(buffers) {}

  void add_room(free_room room);

  /// Gives the room that is free first, if it is so by that time.
  [[nodiscard]] std::optional<free_room> take_room(double by_us);

  /// Of the buffers that are idle in time, the one with the greatest `next_use` is evicted first. One that is
  /// there already keeps its age.
  void add_buffer(buffer_id id, double idle_at_us, task_id next_use);
  void remove_buffer(buffer_id id);
  [[nodiscard]] bool has_buffer(buffer_id id) const { return entries_[id].stamp != 0; }

  /// The least recently added first.
  [[nodiscard]] const std::list<buffer_id>& buffers() const { return by_age_; }

  /// Of the buffers that are idle by that time, or by a later one that was asked for before.
  [[nodiscard]] std::optional<buffer_id> used_furthest_ahead(double by_us);

  /// When the next room is free or the next buffer idle.
  [[nodiscard]] double next_release_us() const;

private:
  /// It is out of date, and skipped, unless its stamp is still the buffer's.
  struct queued_buffer {
    double idle_at_us = 0;
    task_id next_use = 0;
    std::uint64_t stamp = 0;
    buffer_id id = 0;
  };
  struct is_idle_later {
    bool operator()(const queued_buffer& a, const queued_buffer& b) const {
      return a.idle_at_us > b.idle_at_us;
    }
  };
  struct is_used_sooner {
    bool operator()(const queued_buffer& a, const queued_buffer& b) const {
      return a.next_use != b.next_use ? a.next_use < b.next_use : a.stamp > b.stamp;
    }
  };
  struct entry {
    std::uint64_t stamp = 0;
    std::list<buffer_id>::iterator place;
  };

  std::vector<free_room> rooms_;  // A heap.
  std::vector<entry> entries_;
  std::list<buffer_id> by_age_;
  std::list<buffer_id> spare_nodes_;
  std::uint64_t stamps_ = 0;
  std::priority_queue<queued_buffer, std::vector<queued_buffer>, is_idle_later> busy_;
  std::priority_queue<queued_buffer, std::vector<queued_buffer>, is_used_sooner> idle_;
};

}  // namespace dovetail::detail
